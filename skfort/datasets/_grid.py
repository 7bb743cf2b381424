"""Parts of speech and named entities in many languages, under one tag set a task."""

from collections.abc import Iterable
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from sklearn.utils import check_scalar

from skfort._utils import as_list, check_option, collector_paused
from skfort.corpus import Sentence, convert_spans, language_code
from skfort.datasets._registry import fetch_file, registry
from skfort.datasets._tagged import Tagged
from skfort.io import open_text, read_conll, read_conllu, read_jsonl

Example = tuple[Sentence, list[Any]]
Parts = dict[tuple[str, str], list[Example]]

TASKS = ("pos", "ner")
SUBSETS = ("train", "test")
CORPORA = {
    "amh": ("ud/Amharic-ATT", "ner/masakhaner/amh"),
    "bam": ("masakhapos/bam", "ner/masakhaner/bam"),
    "dan": ("ud/Danish-DDT", "ner/uner-Danish-DDT"),
    "ell": ("ud/Greek-GDT", "ner/greek-elner4"),
    "eng": ("ud/English-EWT", "ner/uner-English-EWT"),
    "eus": ("ud/Basque-BDT", "ner/basque-glue"),
    "glg": ("ud/Galician-TreeGal", "ner/galician-sli"),
    "hun": ("ud/Hungarian-Szeged", "ner/hungarian-nerkor"),
    "hye": ("ud/Armenian-ArmTDP", "ner/armenian-pioner"),
    "ibo": ("masakhapos/ibo", "ner/masakhaner/ibo"),
    "ind": ("ud/Indonesian-GSD", "ner/indonesian-idner2k"),
    "kaz": ("ud/Kazakh-KTB", "ner/kazakh-kaznerd"),
    "kin": ("masakhapos/kin", "ner/masakhaner/kin"),
    "mar": ("ud/Marathi-UFAL", "ner/marathi-mahaner"),
    "pcm": ("masakhapos/pcm", "ner/masakhaner/pcm"),
    "swe": ("ud/Swedish-Talbanken", "ner/uner-Swedish-Talbanken"),
    "tel": ("ud/Telugu-MTG", "ner/telugu-ner"),
    "tgl": ("ud/Tagalog-TRG", "ner/uner-Tagalog-TRG"),
    "tur": ("ud/Turkish-IMST", "ner/turkish-wikiner"),
    "wol": ("ud/Wolof-WTB", "ner/masakhaner/wol"),
    "xho": ("masakhapos/xho", "ner/masakhaner/xho"),
    "yor": ("ud/Yoruba-YTB", "ner/masakhaner/yor"),
    "zho": ("ud/Chinese-GSD", "ner/uner-Chinese-GSD"),
}
# Its training file has only 31 sentences.
_TEST_FILE_ONLY = {"ud/Kazakh-KTB"}
_ENTITY_TYPES = {
    name: kind
    for kind, names in {
        "PER": ("PER", "PERSON", "NEP"),
        "LOC": ("LOC", "LOCATION", "GPE", "FAC", "FACILITY", "NEL"),
        "ORG": ("ORG", "ORGANISATION", "NEO"),
    }.items()
    for name in names
}


def fetch_grid(
    languages: str | Iterable[str] | None = None,
    tasks: str | Iterable[str] = TASKS,
    subset: str = "train",
    *,
    max_sentences: int | None = None,
    random_state: Any = 0,
) -> Tagged:
    """Fetch parts of speech and named entities in up to 23 languages.

    A task and a language make a cell of the grid. Parts of speech are UPOS tags, and
    entities are IOB2 tags over PER, LOC and ORG. No sentence is in two cells or in
    both subsets, even where two corpora annotate the same text.

    Each corpus has its own authors and licence, and many are for non-commercial use
    only: the manual's page on languages lists them.

    Parameters
    ----------
    languages : str or list of str, default=None
        Two- or three-letter codes. None means all.
    tasks : str or list of str, default=("pos", "ner")
    subset : {"train", "test"}, default="train"
        A corpus with no training file lends its development file or, failing that,
        the first half of its test file.
    max_sentences : int, default=None
        Draw at most this many sentences from each cell. None keeps all.
    random_state : int, Generator or None, default=0
        With one integer, a cell's draw is the same whatever else is fetched, and a
        smaller draw is part of a larger one.

    Returns
    -------
    X : list of Sentence
        By language, then by task. Each has its ``task``, its ``language`` as an ISO
        639-3 code, and its corpus as ``domain``.
    y : list of lists of tags
    """
    codes = (
        list(CORPORA) if languages is None else _at_least_one(languages, "languages")
    )
    codes = list(dict.fromkeys(map(language_code, codes)))
    tasks = _at_least_one(tasks, "tasks")
    for code in codes:
        check_option(code, "Each language", CORPORA)
    for task in tasks:
        check_option(task, "Each task", TASKS)
    check_option(subset, "subset", SUBSETS)
    if max_sentences is not None:
        check_scalar(max_sentences, "max_sentences", Integral, min_val=1)
    seed = int(np.random.default_rng(random_state).integers(2**32))
    X: list[Sentence] = []
    y: list[list[Any]] = []
    for code in codes:
        parts = _read_language(code)
        for task in tasks:
            cell = parts[task, subset]
            rng = np.random.default_rng([seed, crc32(f"{task} {code}".encode())])
            drawn = np.sort(rng.permutation(len(cell))[:max_sentences])
            X += [cell[row][0] for row in drawn]
            tags = [cell[row][1] for row in drawn]
            y += _common_entities(tags) if task == "ner" else tags
    return X, y


def _at_least_one(names: str | Iterable[str], parameter: str) -> list[str]:
    names = list(dict.fromkeys(as_list(names)))
    if not names:
        raise ValueError(f"{parameter} is empty. Name at least one.")
    return names


@collector_paused()
def _read_language(language: str) -> Parts:
    """Return the examples of each task and subset, with no text in two of them."""
    parts = {}
    for task, corpus in zip(TASKS, CORPORA[language], strict=True):
        facts = {"domain": corpus, "language": language, "task": task}
        parts[task, "train"], parts[task, "test"] = _read_corpus(corpus, facts)
    return _keep_apart(parts, by_lot=CORPORA[language][1].startswith("ner/uner-"))


def _keep_apart(parts: Parts, by_lot: bool) -> Parts:
    """Give each text to one part.

    A name is a proper noun, so one task's tags on a sentence betray the other's.
    Testing goes before training, and parts of speech, which are scarcer, before
    entities. Where both corpora have just the same sentences, they share `by_lot`.
    """
    # Corpora tokenise differently, so spaces do not count.
    texts = {
        part: ["".join(sentence).replace(" ", "") for sentence, _ in examples]
        for part, examples in parts.items()
    }
    owners = {
        text: part for part in product(TASKS[::-1], SUBSETS) for text in texts[part]
    }
    for subset in SUBSETS if by_lot else ():
        for text in texts["ner", subset]:
            if owners[text] == ("pos", subset) and crc32(text.encode()) % 2:
                owners[text] = ("ner", subset)
    return {
        part: [e for e, t in zip(parts[part], own, strict=True) if owners[t] == part]
        for part, own in texts.items()
    }


def _read_corpus(
    corpus: str, facts: dict[str, str]
) -> tuple[list[Example], list[Example]]:
    """Return a corpus's training and test examples."""

    def read(key: str) -> list[Example]:
        X, y = _read_file(corpus, fetch_file(corpus, key), facts)
        return list(zip(X, y, strict=True))

    test = read("test")
    for key in () if corpus in _TEST_FILE_ONLY else ("train", "dev"):
        if key in registry()[corpus]["files"]:
            return read(key), test
    return test[: len(test) // 2], test[len(test) // 2 :]


def _read_file(corpus: str, path: Path, facts: dict[str, Any]) -> Any:
    if corpus.startswith("ud/"):
        return read_conllu(path, "upos", **facts)
    if corpus == "ner/basque-glue":
        return read_jsonl(path, **facts)
    if corpus == "ner/masakhaner/xho":
        return _read_pairs(path, facts)
    if corpus == "ner/marathi-mahaner":
        X, y = read_conll(path, 1, token_column=0, **facts)
        # Its tags have no hyphen: BNEP opens a person's name.
        return X, [[f"{tag[0]}-{tag[1:]}" for tag in tags] for tags in y]
    return read_conll(path, 5 if corpus == "ner/hungarian-nerkor" else -1, **facts)


def _read_pairs(path: Path, facts: dict[str, Any]) -> Tagged:
    """Read lines of a token and a tag, skipping those that have lost their token."""
    with open_text(path) as file:
        blocks = file.read().strip().split("\n\n")
    rows = [
        [row for row in map(str.split, block.splitlines()) if len(row) == 2]
        for block in blocks
    ]
    X = [Sentence([token for token, _ in pairs], **facts) for pairs in rows]
    return X, [[tag for _, tag in pairs] for pairs in rows]


def _common_entities(y: list[list[str]]) -> list[list[str]]:
    """Keep persons, places and organisations, in valid IOB2."""
    common = {
        tag: f"{tag[0]}-{kind}" if (kind := _ENTITY_TYPES.get(tag[2:])) else "O"
        for tag in set().union(*y)
    }
    return list(convert_spans([[common[tag] for tag in tags] for tags in y], "IOB2"))
