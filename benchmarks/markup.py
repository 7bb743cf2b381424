"""Raw text, pages, and what links and dictionaries teach a tagger.

    python benchmarks/markup.py [split] [read] [links] [auxiliary] [brackets]
                                [dictionary] [projection]

"links" and "auxiliary" read entity corpora from $SKFORT_DATA, and "split" needs spaCy.
Every p-value is the largest over the seeds, of a randomisation test on the test set.
"""

import gc
import os
import sys
from collections import defaultdict
from functools import partial
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from time import process_time
from unittest.mock import patch

import numpy as np
from selectolax.lexbor import LexborHTMLParser

from skfort import CRFTagger, Sentence, SideData, datasets
from skfort.contrastive import AdjacentParser, ContrastiveParser, parser_input
from skfort.corpus import build_dictionary, flatten, to_universal_tags
from skfort.datasets._wikipedia import wikipedia_pages
from skfort.io import read_conll, read_html, split_text
from skfort.io._pages._read import parse_page
from skfort.io._splitter import Splitter
from skfort.metrics import randomization_test, tagging_score
from skfort.signals import (
    DictionaryLabeler,
    MarkupBrackets,
    MarkupLabeler,
    ProjectionLabeler,
)
from skfort.taggers import SelfTrainingTagger

SEEDS = range(5)
TREEBANKS = {
    "en": "English-EWT",
    "da": "Danish-DDT",
    "el": "Greek-GDT",
    "ga": "Irish-IDT",
    "hu": "Hungarian-Szeged",
    "hy": "Armenian-ArmTDP",
    "mt": "Maltese-MUDT",
    "tr": "Turkish-IMST",
    "wo": "Wolof-WTB",
    "zh": "Chinese-GSD",
}


def seconds(function, *arguments):
    start = process_time()
    result = function(*arguments)
    return process_time() - start, result


def packed(words):
    return "".join("".join(words).split())


def span_f1(found, gold):
    """Compare two ways to cut the same characters into pieces."""
    first, second = (
        set(
            pairwise(accumulate(filter(None, map(len, map(packed, pieces))), initial=0))
        )
        for pieces in (found, gold)
    )
    return 200 * len(first & second) / (len(first) + len(second))


def split():
    """Split development sets, five sentences to a paragraph."""
    import spacy

    def with_spacy(nlp, paragraphs):
        return [[w.text for w in s] for doc in nlp.pipe(paragraphs) for s in doc.sents]

    corpora = {
        name: (c, datasets.fetch_ud(name, "dev")) for c, name in TREEBANKS.items()
    }
    corpora["Tweebank"] = "en", datasets.fetch_tweebank("dev")
    for name, (code, (X, _)) in corpora.items():
        # A contraction that the treebank respells cannot be found by cutting.
        gold = [s for s in X if packed(s) == packed(s.meta["text"])]
        texts, space = [s.meta["text"] for s in gold], "" if code == "zh" else " "
        paragraphs = [space.join(texts[at : at + 5]) for at in range(0, len(texts), 5)]
        nlp = spacy.blank("xx" if code in ("mt", "wo") else code)
        nlp.add_pipe("sentencizer")
        split_text("Compile the patterns.", language=code)
        gc.collect()  # Or either tool might be charged for the other's objects.
        runs = {
            "skfort": seconds(
                partial(split_text, language=code), "\n\n".join(paragraphs)
            ),
            "spaCy": seconds(with_spacy, nlp, paragraphs),
        }
        print(f"{name:17}", end="")
        for tool, (time, found) in runs.items():
            tokens, whole = span_f1(flatten(found), flatten(gold)), span_f1(found, gold)
            print(f" | {tool} {tokens:.1f} {whole:.1f} {1000 * time:3.0f} ms", end="")
        print()


def read():
    """Time the reader against its parser, which is warm and has the bytes at hand."""
    split_page, splitting = Splitter.__call__, []

    def timed_split(*arguments):
        time, rows = seconds(split_page, *arguments)
        splitting.append(time)
        return rows

    def parse(pages):
        for page in pages:
            LexborHTMLParser(page, scripting=True)

    def find_prose(pages):
        for page in pages:
            parse_page(page)

    # Once a large block has been freed, glibc keeps spare memory. Without any, the
    # parser spends half of its time on page faults, which flatters the ratio.
    bytearray(30 << 20)
    times = defaultdict(list)
    with (
        wikipedia_pages("all") as paths,
        patch.object(Splitter, "__call__", timed_split),
    ):
        pages = [path.read_bytes() for path in paths]
        for _ in range(11):
            splitting.clear()
            X = None  # Freed outside the timing.
            times["the parser"].append(min(seconds(parse, pages)[0] for _ in range(2)))
            total, X = seconds(read_html, paths)
            times["with finding the prose"].append(seconds(find_prose, pages)[0])
            times["all but splitting"].append(total - sum(splitting))
            times["all"].append(total)
    print(f"{len(paths)} pages, {len(X)} sentences, {sum(map(len, X))} tokens")
    for name, values in times.items():
        ratio = np.median(values) / np.median(times["the parser"])
        print(f"{name:24}{1000 * np.median(values):4.0f} ms {ratio:5.1f} times")


def compare(title, gold, run, seeds=SEEDS):
    """Print each method's scores, and what the last method gains on it."""
    runs = [run(seed) for seed in seeds]
    *names, ours = runs[0]
    scores = {
        name: np.array([100 * tagging_score(gold, tags[name]) for tags in runs])
        for name in runs[0]
    }
    print(title)
    for name, score in scores.items():
        line = f"  {name:24}{score.mean():6.2f} ± {score.std(ddof=1):.2f}"
        if name in names:
            gain = (scores[ours] - score).mean()
            tests = [randomization_test(gold, tags[ours], tags[name]) for tags in runs]
            line += (
                f"  gain {gain:+.2f} ({gain / (100 - score.mean()):.1%} of errors)"
                f"  p <= {max(p for _, p in tests):.4f}"
                f", ahead at 0.05 in {sum(d > 0 and p < 0.05 for d, p in tests)} seeds"
            )
        print(line, flush=True)


def fit_all(seed, X, y, target, labeler):
    """Fit without the target, with its bare text in two ways, and with the labeler."""
    crf = CRFTagger(random_state=seed)
    teachers = {
        "plain self-training": SelfTrainingTagger(crf),
        "the same, weight 0.1": SelfTrainingTagger(crf, target_weight=0.1),
        "labeler": SelfTrainingTagger(crf, labeler=labeler),
    }
    fitted = {k: t.fit(X, y, target=SideData(target)) for k, t in teachers.items()}
    return {"CRF": crf.fit(X, y), **fitted}


def link_capitals(sentence):
    """Replace a sentence's links by its runs of capitalised words."""
    markup, start = [], 0
    for is_capital, run in groupby(word[0].isupper() for word in sentence):
        stop = start + len(list(run))
        if is_capital and start:
            markup.append((start, stop, "link"))
        start = stop
    return sentence.replace(meta={"markup": markup})


def span_corpora():
    folder = Path(os.environ["SKFORT_DATA"])
    web = f"{folder}/ner/uner-English-EWT/en_ewt-ud-{{}}.iob2.gz".format
    tweets = f"{folder}/tweebank-ner/{{}}.bio.gz".format
    return {
        "Universal NER": [
            read_conll(web(s), 2, token_column=1) for s in ("dev", "test")
        ],
        "Tweebank-NER": [read_conll(tweets(s)) for s in ("train", "test")],
        "WNUT-17": [datasets.fetch_wnut17(s) for s in ("train", "test")],
        "CoNLL-2000": [datasets.fetch_conll2000(s) for s in ("train", "test")],
    }


def draw(corpus, seed, size=500):
    rows = np.random.default_rng(seed).permutation(len(corpus[0]))[:size]
    return [[part[row] for row in rows] for part in corpus]


def links():
    """Train on 500 sentences, which each seed draws anew, and on Wikipedia."""
    pages = datasets.fetch_wikipedia_html()
    capitals = SideData([*map(link_capitals, pages)])

    def run(train, test, seed):
        X, y = draw(train, seed)
        control = SelfTrainingTagger(
            CRFTagger(random_state=seed), labeler=MarkupLabeler()
        )
        models = {"capitals for links": control.fit(X, y, target=capitals)}
        models |= fit_all(seed, X, y, pages, MarkupLabeler())
        return {name: model.predict(test) for name, model in models.items()}

    for name, (train, (test, gold)) in span_corpora().items():
        compare(name, gold, partial(run, train, test))


def auxiliary():
    """Give a network of 500 labelled sentences as many batches of mark-up."""
    from skfort.multitask import MultiTaskTagger
    from skfort.neural import BiLSTMTagger

    labeler = MarkupLabeler(["link", "bold", "italic"])
    pages = labeler.fit_transform(datasets.fetch_wikipedia_html())
    marked = [s for s in pages if any(s.extras["label"])]
    side = SideData(marked, [s.extras["label"] for s in marked])

    def run(train, test, seed):
        X, y = draw(train, seed)
        options = {"max_epochs": 10, "random_state": seed}
        network = MultiTaskTagger(auxiliary_share=1, **options)
        models = {
            "CRF": CRFTagger(random_state=seed).fit(X, y),
            "the network alone": BiLSTMTagger(**options).fit(X, y),
            "with mark-up": network.fit(X, y, auxiliary=side),
        }
        return {name: model.predict(test) for name, model in models.items()}

    train, (test, gold) = span_corpora()["Universal NER"]
    compare("Universal NER", gold, partial(run, train, test), range(3))


def brackets():
    """Learn a grammar from four fifths of Wikipedia's short sentences, as tagged."""
    prepare = partial(parser_input, punctuation={"PUNCT"})
    pages = MarkupBrackets().transform(datasets.fetch_wikipedia_html())
    tags = CRFTagger().fit(*datasets.fetch_ewt()).predict(pages)
    short, _ = prepare(pages, tags, max_length=15)
    X, heads = prepare(*datasets.fetch_ud("English-EWT", "test", extras="head"))
    bound = sum(bool(s.meta["brackets"]) for s in short)
    print(f"{len(short)} sentences, {bound} with brackets; {len(X)} to parse")
    # Heads are scored as tags are.
    gold = [[*map(str, row)] for row in heads]

    def run(seed):
        (text,) = draw([short], seed, len(short) * 4 // 5)
        parsers = {
            "the next word": AdjacentParser("next"),
            "without brackets": ContrastiveParser(brackets=None),
            "with brackets": ContrastiveParser(),
        }
        return {
            name: [[*map(str, row)] for row in parser.fit(text).predict(X)]
            for name, parser in parsers.items()
        }

    compare("EWT's test set, up to 10 words", gold, run)


def choose(corpus, wanted):
    rows = [pair for pair in zip(*corpus, strict=True) if wanted(pair[0])]
    return [list(part) for part in zip(*rows, strict=True)]


def dictionary():
    """Adapt to text that includes the test set's words, but not its tags."""
    web = datasets.fetch_ewt()
    news = choose(web, lambda s: s.domain in ("weblog", "newsgroup"))
    tweets, test = datasets.fetch_tweebank()[0], datasets.fetch_tweebank("test")
    X, y = datasets.fetch_ud("Greek-GDT", "all")
    greek = X, to_universal_tags(y)
    debates = choose(greek, lambda s: "-ep-" in s.meta["sent_id"])
    others = choose(greek, lambda s: "-ep-" not in s.meta["sent_id"])
    wiktionary = datasets.fetch_wiktionary("ell")
    cases = {
        "Greek debates to news, Wiktionary": (debates, wiktionary, [], others),
        "Blogs to tweets, EWT's words": (news, build_dictionary(*web), tweets, test),
        "Blogs to tweets, their own words": (
            news,
            build_dictionary(*news),
            tweets,
            test,
        ),
    }

    def run(source, entries, more, test, seed):
        labeler = DictionaryLabeler(entries)
        models = fit_all(seed, *source, more + test, labeler)
        known = [s.extras["label"] for s in labeler.fit(*source).transform(test)]
        tags = {"CRF decoding under it": models["CRF"].predict(test, known=known)}
        narrow = SelfTrainingTagger(
            CRFTagger(random_state=seed),
            labeler=DictionaryLabeler(entries, ambiguous=False),
        ).fit(*source, target=SideData(more + test))
        models = {"unambiguous words only": narrow, **models}
        return tags | {name: model.predict(test) for name, model in models.items()}

    for name, (source, entries, more, (X, gold)) in cases.items():
        compare(name, gold, partial(run, source, entries, more, X))
    # Whoever has the corpus behind a dictionary can train on it instead.
    whole = [100 * CRFTagger(random_state=s).fit(*web).score(*test) for s in SEEDS]
    print(f"CRF on all of EWT: {np.mean(whole):.2f} ± {np.std(whole, ddof=1):.2f}")


def projection():
    """Simulate links: a lower-cased sentence links to the rest of its document."""
    source = choose(datasets.fetch_ewt(), lambda s: s.domain in ("weblog", "newsgroup"))
    lowered = [[*map(str.lower, s)] for s in source[0]], source[1]
    clean, gold = datasets.fetch_ewt("test")
    documents = defaultdict(list)
    for sentence in clean:
        documents[sentence.meta["document"]].append(sentence)
    noisy = [
        Sentence(
            map(str.lower, s),
            meta={"linked": [t for t in documents[s.meta["document"]] if t is not s]},
        )
        for s in clean
    ]

    def run(seed):
        labeler = ProjectionLabeler(CRFTagger(random_state=seed))
        models = {"CRF on lower case": CRFTagger(random_state=seed).fit(*lowered)}
        models |= fit_all(seed, *source, noisy, labeler)
        return {name: model.predict(noisy) for name, model in models.items()}

    compare("Lower-cased EWT", gold, run)


if __name__ == "__main__":
    functions = split, read, links, auxiliary, brackets, dictionary, projection
    parts = {f.__name__: f for f in functions}
    for part in sys.argv[1:] or parts:
        parts[part]()
