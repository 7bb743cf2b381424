"""Parts of speech and named entities in many languages, with one tag set per task."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any, Literal
from zlib import crc32

import numpy as np

from skfort._utils import (
    ParameterError,
    PositiveInt,
    as_list,
    checked,
    collector_paused,
)
from skfort.corpus import Sentence, convert_spans
from skfort.datasets._registry import fetch_file, language_codes, registry
from skfort.datasets._tagged import Tagged
from skfort.io import open_text, read_conll, read_conllu, read_jsonl

Example = tuple[Sentence, list[Any]]
Parts = dict[tuple[str, str], list[Example]]

TaskName = Literal["pos", "ner"]
TASKS: tuple[TaskName, ...] = ("pos", "ner")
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


@checked
def fetch_grid(
    languages: str | Iterable[str] | None = None,
    tasks: TaskName | Iterable[TaskName] = TASKS,
    subset: Literal["train", "test"] = "train",
    *,
    max_sentences: PositiveInt | None = None,
    random_state: int | np.random.Generator | None = 0,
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
        "pos" for parts of speech, "ner" for named entities, or both.
    subset : {"train", "test"}, default="train"
        If a corpus has no training file, "train" is its development file. If it has
        neither, "train" is the first half of its test file.
    max_sentences : int, default=None
        Draw at most this many sentences from each cell. None keeps all.
    random_state : int, Generator or None, default=0
        Seeds the draw. With the same integer, a cell's sentences do not depend on what
        else is fetched, and a smaller draw is a subset of a larger one.

    Returns
    -------
    X : list of Sentence
        By language, then by task. Each has its ``task``, its ``language`` as an ISO
        639-3 code, and its corpus as ``domain``.
    y : list of lists of tags
        The tags of each sentence.
    """
    codes = language_codes(
        CORPORA if languages is None else languages, CORPORA, "grid corpus"
    )
    task_names = list(dict.fromkeys(as_list(tasks)))
    if not (codes and task_names):
        raise ParameterError("languages or tasks is empty. Name at least one of each.")
    seed = int(np.random.default_rng(random_state).integers(2**32))
    X: list[Sentence] = []
    y: list[list[Any]] = []
    for code in codes:
        parts = _read_language(code)
        for task in task_names:
            cell = parts[task, subset]
            rng = np.random.default_rng([seed, crc32(f"{task} {code}".encode())])
            drawn = np.sort(rng.permutation(len(cell))[:max_sentences])
            X += [cell[row][0] for row in drawn]
            tags = [cell[row][1] for row in drawn]
            y += _common_entities(tags) if task == "ner" else tags
    return X, y


@collector_paused()
def _read_language(language: str) -> Parts:
    """Return the examples of each task and subset, with no text in two of them."""
    parts: Parts = {}
    for task, corpus in zip(TASKS, CORPORA[language], strict=True):
        facts = {"domain": corpus, "language": language, "task": task}
        parts[task, "train"], parts[task, "test"] = _read_corpus(corpus, facts)
    return _remove_overlap(
        parts, share_by_hash=CORPORA[language][1].startswith("ner/uner-")
    )


def _remove_overlap(parts: Parts, share_by_hash: bool) -> Parts:
    """Keep each text in only one part, so that no part gives away another's tags.

    Names are proper nouns, so even the other task's tags reveal something. A test set
    has priority over a training set. Parts of speech, which are scarcer, have priority
    over entities. If both corpora annotate the same sentences, `share_by_hash` gives
    about half to each task.
    """
    # Corpora tokenise differently, so spaces do not count.
    texts = {
        part: ["".join(sentence).replace(" ", "") for sentence, _ in examples]
        for part, examples in parts.items()
    }
    owners = {
        text: part for part in product(TASKS[::-1], SUBSETS) for text in texts[part]
    }
    for subset in SUBSETS if share_by_hash else ():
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
