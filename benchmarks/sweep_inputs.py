"""The text that `sweep.py` works on, in every form, and the registry of its cases."""

import os
import random
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, cached_property
from itertools import cycle, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from skfort import SideData, datasets, io
from skfort.corpus import Labels, build_dictionary, flatten, offsets_of, unflatten
from skfort.datasets._registry import fetch_file

FULL = (1_000, 100_000, 1_000_000)
MEDIUM = (1_000, 10_000, 100_000)
SMALL = (1_000, 3_000, 10_000)
SPAN_TYPES = ("NOUN", "PROPN", "NUM")

CASES = {}


class Peer(NamedTuple):
    """Another program for the same job, and the most tokens that it is given."""

    name: str
    run: Callable
    up_to: int = FULL[-1]


class Job(NamedTuple):
    """One thing to time. Whatever was done to prepare it is not counted."""

    label: str
    run: Callable
    peer: Peer | None = None


def case(name, sizes=FULL):
    """Register a function that yields the jobs of a public name, given a `Text`."""

    def register(jobs):
        CASES[name] = jobs, sizes
        return jobs

    return register


class Text:
    """Sentences of the treebanks with their tags, and the forms that cases need."""

    def __init__(self, X, y, blocks):
        self.X, self.y, self.blocks = list(X), list(y), list(blocks)
        self.offsets = offsets_of(self.X)
        self.n_tokens = int(self.offsets[-1])

    def __getitem__(self, rows):
        return Text(self.X[rows], self.y[rows], self.blocks[rows])

    def first(self, n_tokens):
        return self[: np.searchsorted(self.offsets, n_tokens)]

    @cached_property
    def folder(self):
        self._folder = tempfile.TemporaryDirectory()
        return Path(self._folder.name)

    def file(self, name, lines):
        path = self.folder / name
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return path

    def conllu(self, name="corpus.conllu"):
        """Write the sentences as the treebanks have them, with all columns."""
        return self.file(name, (f"{block}\n" for block in self.blocks))

    @cached_property
    def words(self):
        """The sentences as plain lists."""
        return list(map(list, self.X))

    @cached_property
    def dictionary(self):
        return build_dictionary(self.X, self.y)

    @cached_property
    def halves(self):
        """Every other sentence with its tags, and the rest as a target."""
        return self.X[::2], self.y[::2], SideData(self.words[1::2])

    def slipped(self, seed, share=0.1):
        """Return the tags with a share of them drawn anew, as a tagger might err."""
        labels, chance = Labels.from_tags(self.y), np.random.default_rng(seed)
        slips = chance.random(self.n_tokens) < share
        codes = np.where(slips, chance.permutation(labels.codes), labels.codes)
        return list(Labels(labels.values, codes, self.offsets).to_tags())

    def timed(self, name):
        """Return the sentences with a made-up duration for each word."""
        times = np.random.default_rng(0).lognormal(5.5, 1, self.n_tokens).tolist()
        rows = zip(self.X, unflatten(times, self.offsets), strict=True)
        return [sentence.replace(extras={name: row}) for sentence, row in rows]

    @cached_property
    def key_table(self):
        """Write the Villani logs, with an event a token. More typists repeat them."""
        path = Path(os.environ["SKFORT_DATA"], "keystrokes-villani/free_text.csv.gz")
        with io.open_text(path) as file:
            header, *events = file.read().splitlines()
        rows = zip(range(self.n_tokens), cycle(events))
        lines = (f"{index // len(events)}-{event}" for index, event in rows)
        return self.file("keys.csv", [header, *lines])

    @cached_property
    def reviews(self):
        """Product reviews of as many words, and whether each is positive."""
        products = ("books", "dvd", "electronics", "kitchen")
        pairs = flatten(zip(*datasets.fetch_amazon(p), strict=True) for p in products)
        random.Random(0).shuffle(pairs)
        ends = offsets_of([review.split() for review, _ in pairs])
        return list(
            zip(*pairs[: max(12, ends.searchsorted(self.n_tokens))], strict=True)
        )


def as_spans(y):
    """Turn runs of nouns, names or numbers into spans, with shared strings as read."""
    names = {tag: (f"B-{tag}", f"I-{tag}") for tag in SPAN_TYPES}
    return [
        [names[b][a == b] if b in names else "O" for a, b in pairwise([None, *tags])]
        for tags in y
    ]


def shuffled_rows():
    rows = []
    for name, facts in datasets.list_treebanks().items():
        for subset in facts["subsets"]:
            path = fetch_file(f"ud/{name}", subset)
            X, y = io.read_conllu(
                path, extras="head", domain=name, language=facts["language"], task="pos"
            )
            with io.open_text(path) as file:
                rows += zip(X, y, file.read().strip().split("\n\n"), strict=True)
    random.Random(0).shuffle(rows)
    return rows


@cache
def treebanks():
    """Return a million tokens of all treebanks, shuffled, and 100,000 others."""
    # From another process, they arrive in order and leave no freed memory to live on.
    with ProcessPoolExecutor(1) as reader:
        rows = reader.submit(shuffled_rows).result()
    everything = Text(*zip(*rows, strict=True))
    main = everything.first(FULL[-1])
    return main, everything[len(main.X) :].first(FULL[1])
