"""Ways to teach a student that were tried, each beside the plain one.

    python benchmarks/distillation_choices.py PART... [CORPUS...] [SEED...] [OPTION...]

The parts are default, soft, consistent, budget, variants, weights, domains and
confidences. The corpora are CoNLL-2003 and EWT, and the seeds 0, 1 and 2. A seed
chooses the 200 tagged sentences, and seeds the teacher and the student. No score is on
a test set.

The student is `FastTagger` with roberta-base's vectors or, with ``crf``, the far
quicker `CRFTagger`. With ``twice``, a score is the mean of two students' seeds.
The teachers are those of ``teachers.py``. With ``retag``, they also tag the made-up
variants, which takes a minute for each row.
"""

import sys
from collections import Counter, defaultdict
from functools import cache, cached_property, partial
from heapq import heapify, heappop, heappush
from itertools import groupby, product

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from teachers import ROBERTA, corpus, few_labels, teacher

from skfort import (
    CRFTagger,
    DistilledTagger,
    DomainRobustTagger,
    FastTagger,
    SideData,
    datasets,
)
from skfort._utils import factorize
from skfort.corpus import (
    Labels,
    document_of,
    find_spans,
    flatten,
    offsets_of,
    permitted_transitions,
    unflatten,
)
from skfort.inference import decode, transition_table
from skfort.taggers import CalibratedTagger, scored_chains

CORPORA = [n for n in ("CoNLL-2003", "EWT") if n in sys.argv] or ["CoNLL-2003", "EWT"]
SEEDS = [int(word) for word in sys.argv[1:] if word.isdigit()] or [0, 1, 2]
N_STUDENTS = 2 if "twice" in sys.argv else 1
N_SAMPLES = 3
BUDGET = 50_000
SHORT_TEXT, N_VARIANTS, RARE = 5000, 2, 10


def student(seed):
    if "crf" in sys.argv:
        return CRFTagger(random_state=seed)
    return FastTagger(ROBERTA, random_state=seed)


class Trial:
    """Two hundred tagged sentences, their teacher, and the rest as raw text."""

    def __init__(self, name, seed):
        self.name, self.seed = name, seed
        self.X, self.y, self.raw = few_labels(name, seed)
        self.teacher = teacher(seed).fit(self.X, self.y)
        self.classes, self.offsets = self.teacher.classes_, offsets_of(self.raw)
        self.tags = self.teacher.predict(self.raw).tolist()
        self.random = np.random.default_rng(seed)

    @cached_property
    def marginals(self):
        return np.vstack(self.teacher.predict_proba(self.raw))

    def rows(self, values):
        return unflatten(list(values), self.offsets).tolist()

    def best_tags(self, scores, transitions=None):
        if transitions is None:
            permitted = permitted_transitions(self.classes, self.teacher.scheme_)
            transitions = transition_table(permitted)
        return self.rows(self.classes[decode(scores, self.offsets, transitions)])

    def score(self, tags=None, weights=None, text=None):
        """Score a student of the tagged sentences and of the text with these tags."""
        text, tags = text or self.raw, tags or self.tags
        weights = weights and [1] * len(self.X) + weights
        X, y = self.X + text, self.y + tags
        return self.mean_score(lambda seed: student(seed).fit(X, y, weights))

    def mean_score(self, fit):
        seeds = range(self.seed, self.seed + N_STUDENTS)
        return np.mean([fit(seed).score(*corpus(self.name, "dev")) for seed in seeds])

    def distil(self, seed, **options):
        frozen = FrozenEstimator(self.teacher)
        model = DistilledTagger(frozen, student(seed), random_state=seed, **options)
        return model.fit(self.X, self.y, target=SideData(self.raw))


def default(trial):
    """Distil as `DistilledTagger` does, on all of the raw text and on a quarter."""
    for n_tokens in (300_000, BUDGET):
        score = trial.mean_score(partial(trial.distil, max_tokens=n_tokens))
        yield f"max_tokens={n_tokens}", score


def soft(trial):
    """Pass the teacher's doubt on to the student."""
    yield "best tags", trial.score()
    best = Labels.from_tags(trial.tags).indices(trial.classes)
    confidence = trial.marginals[np.arange(len(best)), best]
    yield "weighted by confidence", trial.score(weights=trial.rows(confidence))
    for least in (0.6, 0.9):
        sure = np.where(confidence >= least, trial.classes[best], None)
        yield f"unknown below {least}", trial.score(trial.rows(sure))
    for least in (0.3, 0.2, 0.1):
        likely, tags = trial.marginals >= least, trial.classes[best]
        likely[np.arange(len(best)), best] = True
        for token in np.flatnonzero(likely.sum(axis=1) > 1):
            tags[token] = set(trial.classes[likely[token]])
        yield f"sets of the tags above {least}", trial.score(trial.rows(tags))
    # On average, sampled taggings are the teacher's marginals. Adding Gumbel noise to
    # the scores samples them nearly exactly.
    chains = list(scored_chains(trial.teacher, trial.raw))
    scores, copies = np.vstack([c.scores for c in chains]), trial.raw * N_SAMPLES
    noises = trial.random.gumbel(size=(N_SAMPLES, *scores.shape)).astype(scores.dtype)
    samples = flatten(
        trial.best_tags(scores + n, chains[0].transitions) for n in noises
    )
    yield "three copies, best tags", trial.score(trial.tags * N_SAMPLES, text=copies)
    yield "three copies, sampled tags", trial.score(samples, text=copies)


def document_numbers(trial):
    runs = groupby(trial.raw, document_of)
    return flatten(
        [number] * sum(map(len, run)) for number, (_, run) in enumerate(runs)
    )


def consistent(trial):
    """Mix each token's probabilities with those of the same word elsewhere."""
    yield "best tags", trial.score()
    words = flatten(trial.raw)
    scopes = {
        "document": list(zip(document_numbers(trial), words, strict=True)),
        "corpus": words,
    }
    for scope, keys in scopes.items():
        codes, _ = factorize(keys)
        mean = pd.DataFrame(trial.marginals).groupby(codes).transform("mean").to_numpy()
        scores = np.log(trial.marginals * mean + 1e-12)
        yield (
            f"times the word's mean in the {scope}",
            trial.score(trial.best_tags(scores)),
        )


def passages_of(sentences, n_tokens=500):
    for _, document in groupby(sentences, document_of):
        passage = []
        for sentence in document:
            passage.append(sentence)
            if sum(map(len, passage)) >= n_tokens:
                yield passage
                passage = []
        if passage:
            yield passage


def within(passages, n_tokens):
    sizes = np.cumsum([sum(map(len, passage)) for passage in passages])
    return flatten(passages[: sizes.searchsorted(n_tokens) + 1])


def by_coverage(passages, seen, power):
    """Order passages by the new words that a token brings, weighted by their spread."""
    words = [set(flatten(passage)) for passage in passages]
    spread, seen = Counter(flatten(words)), set(seen)

    def loss(index):
        gain = sum((spread[word] - 0.5) ** power for word in words[index] - seen)
        return -gain / sum(map(len, passages[index])), index

    heapify(heap := [*map(loss, range(len(passages)))])
    ordered = []
    while heap:
        now = loss(heappop(heap)[1])
        if heap and now > heap[0]:
            heappush(heap, now)
        else:
            ordered.append(passages[now[1]])
            seen |= words[now[1]]
    return ordered


def budget(trial):
    """Choose a quarter of the raw text."""
    passages = list(passages_of(trial.raw))
    first = CRFTagger().fit(trial.X, trial.y)
    doubt = [np.vstack(first.predict_proba(p)).max(axis=1).mean() for p in passages]
    shuffled = trial.random.permutation
    orders = {
        "random passages": [passages[i] for i in shuffled(len(passages))],
        "random sentences": [[trial.raw[i]] for i in shuffled(len(trial.raw))],
        "a first student's doubt": [passages[i] for i in np.argsort(doubt)],
        "most new words": by_coverage(passages, flatten(trial.X), 0),
        "most new frequent words": by_coverage(passages, flatten(trial.X), 1),
        "the same, by sentence": by_coverage(
            [[s] for s in trial.raw], flatten(trial.X), 1
        ),
    }
    for name, ordered in orders.items():
        chosen = set(map(id, within(ordered, BUDGET)))
        text = [sentence for sentence in trial.raw if id(sentence) in chosen]
        yield name, trial.score(trial.teacher.predict(text).tolist(), text=text)


@cache
def encoder_words():
    """Return the encoder's pieces that are whole words, and their unit vectors."""
    from transformers import AutoModel, AutoTokenizer

    table = AutoModel.from_pretrained(ROBERTA).get_input_embeddings().weight
    pieces = AutoTokenizer.from_pretrained(ROBERTA).get_vocab().items()
    rows = dict(
        sorted((p[1:], n) for p, n in pieces if p[0] == "Ġ" and p[1:].isalpha())
    )
    vectors = table.detach().numpy()[list(rows.values())]
    vectors -= vectors.mean(axis=0)
    return list(rows), vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def neighbours(words, n=20):
    vocabulary, vectors = encoder_words()
    rows = {word: row for row, word in enumerate(vocabulary)}
    known = sorted(rows.keys() & set(words))
    nearest = np.argpartition(-vectors[[rows[w] for w in known]] @ vectors.T, n)[:, :n]
    return {w: [vocabulary[i] for i in r] for w, r in zip(known, nearest, strict=True)}


def variants(trial):
    """Lengthen a short raw text with copies that swap half of the rare words."""
    passages = list(passages_of(trial.raw))
    text = within(
        [passages[i] for i in trial.random.permutation(len(passages))], SHORT_TEXT
    )
    tags = trial.teacher.predict(text).tolist()
    yield "no variants", trial.score(tags, text=text)
    X, y = trial.X + text, trial.y + tags
    counts, alike = Counter(flatten(X)), defaultdict(list)
    for word, tag in zip(flatten(X), flatten(y), strict=True):
        alike[tag] += [word] * (counts[word] < RARE)
    near = neighbours(word for word in counts if counts[word] < RARE)
    ways = {
        "words of the same tag": lambda word, tag: alike[tag] * (counts[word] < RARE),
        "the encoder's nearest words": lambda word, tag: near.get(word),
    }

    def swap(word, others):
        if not others or trial.random.random() < 0.5:
            return word
        return others[trial.random.integers(len(others))]

    for name, options in ways.items():
        made = [
            [swap(word, options(word, tag)) for word, tag in zip(*pair, strict=True)]
            for pair in [*zip(X, y, strict=True)] * N_VARIANTS
        ]
        yield f"{name}, tags kept", trial.score(tags + y * N_VARIANTS, text=text + made)
        if "retag" in sys.argv:
            new_tags = trial.teacher.predict(made).tolist()
            yield (
                f"{name}, tagged again",
                trial.score(tags + new_tags, text=text + made),
            )


def confidences(trial):
    """Compare spans' mean confidence with the share of them that are right.

    They are in training documents that no model has seen. The development set is news
    of a later time, on which any calibration on the training set is too confident.
    """
    X, y = corpus(trial.name, "train")
    tagged = set(map(document_of, trial.X))
    others = [d for d in dict.fromkeys(map(document_of, X)) if d not in tagged]
    unseen, taught = set(others[::2]), set(others[1::2])
    raw = [sentence for sentence in X if document_of(sentence) in taught]
    rows = [row for row, sentence in enumerate(X) if document_of(sentence) in unseen]
    X, y = [X[row] for row in rows], [y[row] for row in rows]
    spans = find_spans(Labels.from_tags(y))
    kinds = np.take(spans.type_names, spans.types)
    gold = set(zip(spans.starts, spans.stops, kinds, strict=True))
    distilled = DistilledTagger(FrozenEstimator(trial.teacher), student(trial.seed))
    model = CalibratedTagger(distilled)
    distilled._calibrates_on_folds = True  # The folds then share the frozen teacher.
    model.fit(trial.X, trial.y, target=SideData(raw))
    for name, tagger in (
        ("student", model.estimator_),
        ("calibrated under one teacher", model),
    ):
        rows = zip(offsets_of(X), tagger.predict_spans(X), strict=False)
        found = [
            (span.confidence, (at + span.start, at + span.end, span.label) in gold)
            for at, row in rows
            for span in row
        ]
        confidence, precision = np.mean(found, axis=0)
        yield f"{name}: mean confidence", confidence
    yield "precision", precision


def domains():
    """Weigh a large corpus of web text against a teacher's tags for tweets.

    The teacher stands in for an encoder: it is a CRF that has also seen tagged tweets.
    """
    source, (X, y) = corpus("EWT", "train"), datasets.fetch_tweebank("train")
    expert = FrozenEstimator(DomainRobustTagger().fit(X, y, target=SideData(source[0])))
    tweets = [*datasets.fetch_ark_twpos("all")[0], *datasets.fetch_wnut17("all")[0]]
    tests = {"tweets": datasets.fetch_tweebank("dev"), "web": corpus("EWT", "dev")}
    scores = defaultdict(list)
    for seed, n_tokens, weight in product(SEEDS, (5000, BUDGET), (0.3, 1)):
        model = DistilledTagger(
            expert,
            student(seed),
            max_tokens=n_tokens,
            gold_weight=weight,
            random_state=seed,
        ).fit(*source, target=SideData(tweets))
        row = f"{n_tokens} raw tokens, gold_weight={weight}"
        scores[row].append([model.score(*test) for test in tests.values()])
    means = {row: 100 * np.mean(values, axis=0) for row, values in scores.items()}
    print(f"domains\n{pd.DataFrame(means, list(tests)).T.round(2)}\n")


def weights(trial):
    """Weigh the 200 tagged sentences against the teacher's."""
    for n_tokens in (5000, BUDGET):
        for weight in (1, 3, 10):
            score = trial.mean_score(
                partial(trial.distil, max_tokens=n_tokens, gold_weight=weight)
            )
            yield f"{n_tokens} raw tokens, gold_weight={weight}", score


def show(part):
    for name in ["CoNLL-2003"] if part is confidences else CORPORA:
        table = pd.DataFrame({s: dict(part(trial(name, s))) for s in SEEDS}) * 100
        table["mean"] = table.mean(axis=1)
        print(f"{part.__name__}, {name}\n{table.round(2)}\n", flush=True)


trial = cache(Trial)

if __name__ == "__main__":
    for part in (default, soft, consistent, budget, variants, weights, confidences):
        if part.__name__ in sys.argv:
            show(part)
    if "domains" in sys.argv:
        domains()
