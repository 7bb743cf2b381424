"""Do pauses help a chunker?

    python benchmarks/pauses.py [all] [tenth] [planted] [ccg]

"all" and "tenth" say how much of CoNLL-2000 is trained on. Each seed is run with
and without the auxiliary task, so differences are paired. In the control, each
typist's pauses are shuffled among their words: the text and the punctuation stay.
"planted" is like "tenth", with a longer pause before each chunk that a CRF finds.
"""

import sys
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
from neural_runs import load, run, scores, spread
from scipy.stats import ttest_rel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skfort import CRFTagger, SideData
from skfort.corpus import convert_spans, flatten
from skfort.datasets import fetch_conll2000, fetch_gaze, fetch_keystrokes
from skfort.metrics import randomization_test, tagging_report
from skfort.multitask import KeystrokeMTLChunker
from skfort.neural import BiLSTMTagger
from skfort.signals import GazeLabeler, KeystrokeReplay, PauseLabeler

FREE_ENGLISH = ("argumentation", "villani", "typeshift")
N_SEEDS = {"all": 3, "tenth": 5, "planted": 3, "ccg": 3}
PLANTED_PAUSE = 1000  # Milliseconds.
N_EPOCHS = 12  # The default for all of CoNLL-2000, and fewer than it for the others.


def shuffle_pauses(sentences, seed):
    """Shuffle, in place, the pauses that the labeller will read."""
    places = defaultdict(list)
    for sentence in sentences:
        pauses, doubts = sentence.extras["pause"], sentence.extras["uncertain"]
        for at, word in enumerate(sentence):
            if (
                pauses[at] is not None
                and not doubts[at]
                and any(map(str.isalnum, word))
            ):
                places[sentence.meta["typist"]].append((pauses, at))
    random = np.random.default_rng(seed)
    for own in places.values():
        shuffled = random.permutation([pauses[at] for pauses, at in own])
        for (pauses, at), pause in zip(own, shuffled.tolist(), strict=True):
            pauses[at] = pause
    return sentences


def plant_pauses(sentences, share=1):
    """Return copies in which a share of the chunks start with a longer pause."""
    chunks = CRFTagger().fit(*fetch_conll2000("train")).predict(sentences)
    random, copies = np.random.default_rng(0), []
    for sentence, tags in zip(sentences, chunks, strict=True):
        is_longer = [tag[0] == "B" and random.random() < share for tag in tags]
        pauses = [
            None if pause is None else pause + PLANTED_PAUSE * longer
            for pause, longer in zip(sentence.extras["pause"], is_longer, strict=True)
        ]
        copies.append(sentence.replace(extras=sentence.extras | {"pause": pauses}))
    return copies


def conditions(corpus, logs, seed):
    """Yield the name, the labeller and the side data of each run with a signal."""
    steps = [KeystrokeReplay()]
    if corpus == "planted":
        steps.append(FunctionTransformer(plant_pauses))
    yield "pooled", make_pipeline(*steps, PauseLabeler()), logs
    shuffle = FunctionTransformer(shuffle_pauses, kw_args={"seed": seed})
    yield "shuffled", make_pipeline(*steps, shuffle, PauseLabeler()), logs
    if corpus == "tenth":
        yield "gaze", GazeLabeler(), fetch_gaze()
        sentences = KeystrokeReplay().transform(logs)
        words = Counter(s.meta["typist"] for s in sentences for _ in s)
        for typist, _ in words.most_common(5):
            yield typist, None, [log for log in logs if log.typist == typist]


def train(corpus):
    logs = flatten(map(fetch_keystrokes, FREE_ENGLISH))
    runs = defaultdict(list)
    for seed in range(N_SEEDS[corpus]):
        options = {"max_epochs": N_EPOCHS, "random_state": seed}
        runs["none"].append(run(corpus, "none", BiLSTMTagger(**options)))
        for name, labeler, side in conditions(corpus, logs, seed):
            chunker = KeystrokeMTLChunker(labeler=labeler, **options)
            runs[name].append(run(corpus, name, chunker, keystrokes=SideData(side)))
    return runs


def join_seeds(taggings):
    """Join all seeds' versions of each sentence, since they are not independent."""
    return [flatten(versions) for versions in zip(*taggings, strict=True)]


def compare(runs, name, baseline, test, gold):
    """Return the paired gain, and its p-values over sentences and over seeds."""
    ours, theirs = (scores(runs[one], test) for one in (name, baseline))
    taggings = [[r["tags"][test] for r in runs[one]] for one in (name, baseline)]
    joined = map(join_seeds, [[gold] * len(ours), *taggings])
    return {
        f"over {baseline}": spread(ours - theirs, "+"),
        "p, sentences": f"{randomization_test(*joined).p_value:.4f}",
        "p, seeds": f"{ttest_rel(ours, theirs).pvalue:.3f}",
    }


def report(corpus):
    runs = train(corpus)
    for test, (_, gold) in load(corpus)[1].items():
        if corpus != "ccg":
            # Spans that open with I- must not run on when sentences are joined.
            gold = convert_spans(gold, "IOB2")
        table = {
            name: {"score": spread(scores(records, test))}
            | (compare(runs, name, "none", test, gold) if name != "none" else {})
            for name, records in runs.items()
        }
        print(f"\n{corpus}: {test}\n{pd.DataFrame(table).T.fillna('').to_string()}")
        print("pooled:", compare(runs, "pooled", "shuffled", test, gold))
    if corpus == "all":
        _, gold = load(corpus)[1]["Ritter"]
        reports = {
            name: sum(tagging_report(gold, r["tags"]["Ritter"]) for r in records)
            / len(records)
            for name, records in runs.items()
        }
        by_label = pd.DataFrame({name: 100 * r["f1"] for name, r in reports.items()})
        by_label["chunks"] = reports["none"]["support"]
        print(f"\nRitter F1 by label\n{by_label.dropna().round(1).to_string()}")
    seconds = {name: round(np.mean([r["cpu"] for r in runs[name]])) for name in runs}
    print("\nCPU seconds a fit:", seconds)


if __name__ == "__main__":
    for corpus in sys.argv[1:] or N_SEEDS:
        report(corpus)
