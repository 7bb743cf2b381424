"""Choosing the likelier cause or effect, in 12 languages."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from skfort._utils import ParameterError, checked
from skfort.datasets._registry import fetch_file, fetch_pinned, language_codes, registry
from skfort.io import open_bytes

_ENGLISH_COLUMNS = {"p": "premise", "a1": "choice1", "a2": "choice2"}
_COLUMNS = ["premise", "choice1", "choice2", "question", "language"]
_LAST_TRAINING_ITEM, _MIRROR = 400, 1000  # Item 1001 mirrors item 1.


@checked
def fetch_xcopa(
    languages: str | Iterable[str] | None = None,
    subset: Literal["train", "dev", "test"] = "test",
) -> tuple[pd.DataFrame, np.ndarray]:
    """Fetch everyday events, each with two possible causes or two possible effects.

    The training set is English. It has COPA's first 400 items, and for each a mirror
    image in which another premise makes the other choice right. The development and
    test sets are the same 100 and 500 items in each of 11 other languages, and the
    development set is also there in English.

    Five of the published languages ask for an effect in some items that have causes as
    their choices, and Thai always does. Here all ask what the six others agree on.

    Credit: Ponti et al. 2020, XCOPA, under CC BY 4.0. It translates COPA, by Roemmele,
    Bejan and Gordon 2011, under BSD 2-Clause. The mirror images are by Kavumba et al.
    2019, who state no licence.

    Parameters
    ----------
    languages : str or list of str, default=None
        Two- or three-letter codes. None means all that have the subset, among eng, est,
        hat, ind, ita, que, swa, tam, tha, tur, vie and zho.
    subset : {"train", "dev", "test"}, default="test"
        Which items to return.

    Returns
    -------
    X : DataFrame
        With the columns ``premise``, ``choice1``, ``choice2``, ``question`` ("cause" or
        "effect") and ``language``.
    y : ndarray of int
        0 where the first choice is the likelier, and 1 where the second is.
    """
    keys = (key.split("-") for key in registry("xcopa")["xcopa"]["files"])
    known = [code for part, code in keys if part == subset]
    known = sorted(known if subset == "test" else [*known, "eng"])
    chosen = known if languages is None else languages
    if not (codes := language_codes(chosen, known, f"XCOPA {subset} set")):
        raise ParameterError("languages is empty. Name at least one.")
    parts = [_items(subset, code).assign(language=code) for code in codes]
    table = pd.concat(parts, ignore_index=True)
    return table[_COLUMNS], table["label"].to_numpy()


def _items(subset: str, language: str) -> pd.DataFrame:
    if language == "eng":
        return _english(subset)
    questions = _translated(subset, "est")["question"]
    return _translated(subset, language).assign(question=questions)


def _translated(subset: str, language: str) -> pd.DataFrame:
    with open_bytes(fetch_file("xcopa", f"{subset}-{language}", "xcopa")) as file:
        return pd.read_json(file, lines=True)


def _english(subset: str) -> pd.DataFrame:
    entry = registry("xcopa")["copa"]
    name = entry["origin"]
    with open_bytes(
        fetch_pinned(entry, name, f"xcopa/{name}", entry["sha256"])
    ) as file:
        table = pd.read_xml(file).rename(columns=_ENGLISH_COLUMNS)
    table["question"] = table["asks-for"]
    table["label"] = table["most-plausible-alternative"] - 1
    is_training = table["id"] % _MIRROR <= _LAST_TRAINING_ITEM
    if subset == "train":
        return table[is_training]
    return table[~is_training & (table["id"] < _MIRROR)]
