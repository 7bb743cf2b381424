"""CoNLL-2003 as tagged by 47 crowd workers (Rodrigues et al. 2014), from $SKFORT_DATA.

The halves are those of Nguyen et al. (2017).
"""

import os
import warnings
import zipfile
from collections import defaultdict
from functools import cache
from pathlib import Path

from skfort import Sentence
from skfort.signals import merge_annotations

ARCHIVE = Path(os.environ["SKFORT_DATA"]) / "conll2003" / "crowd.zip"
# The one file that is refused as another text: a quarter of its tokens are mark-up.
GARBLED = "A111JI6APXR6QV", "222H1Q6SVQ8HRSJIABC5TBVDZ3UM3E.txt"


def parse(text):
    """Return a file's sentences and tags. Some rows have a tag, but no token."""
    blocks = [block.split("\n") for block in text.strip("\n").split("\n\n")]
    rows = [[line.rsplit(" ", 1) for line in block if line] for block in blocks]
    rows = [row for row in rows if row]
    return [[a for a, _ in row] for row in rows], [[b for _, b in row] for row in rows]


@cache
def crowd(half):
    """Return sentences with each worker's tags in their meta, and the gold tags.

    `half` is "val" or "test". ``meta["document"]`` numbers the articles. One article
    of "val", which no worker tagged, is left out.
    """
    gold, workers, X, y = {}, defaultdict(dict), [], []
    with zipfile.ZipFile(ARCHIVE) as archive:
        for path in sorted(archive.namelist()):
            if path.startswith(f"task1/{half}/") and path.endswith(".txt"):
                *_, folder, document = path.split("/")
                corpus = parse(archive.read(path).decode())
                if folder == "ground_truth":
                    gold[document] = corpus
                else:
                    workers[document][folder] = corpus
    for number, document in enumerate(sorted(workers)):
        sentences, tags = gold[document]
        text = [Sentence(tokens, meta={"document": number}) for tokens in sentences]
        for worker, corpus in workers[document].items():
            if (worker, document) != GARBLED:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", ".* were aligned with it")
                    text = merge_annotations({worker: corpus}, text)
        X += text
        y += tags
    return X, y
