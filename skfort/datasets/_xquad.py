"""Question answering in 12 languages."""

import json
from collections.abc import Iterable
from typing import Any, Literal

import pandas as pd

from skfort._utils import ParameterError, checked
from skfort.datasets._registry import fetch_file, language_codes, registry
from skfort.io import open_text

# Articles on related topics are adjacent, so they are dealt to the subsets in turn.
_ARTICLE_TURNS = ("train", "test", "train", "dev", "train", "test")


@checked
def fetch_xquad(
    languages: str | Iterable[str] | None = None,
    subset: Literal["train", "dev", "test", "all"] = "train",
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """Fetch questions about Wikipedia paragraphs, in up to 12 languages.

    The languages are translations of the same 1,190 questions, so a model that has
    seen a paragraph in one language knows its answers in all. The subsets therefore
    divide the 48 articles, and in the same way for every language.

    Credit: Artetxe, Ruder and Yogatama, XQuAD, translated from SQuAD 1.1. Licence:
    CC BY-SA 4.0.

    Parameters
    ----------
    languages : str or list of str, default=None
        Two- or three-letter codes. None means all: ara, deu, ell, eng, hin, ron, rus,
        spa, tha, tur, vie and zho.
    subset : {"train", "dev", "test", "all"}, default="train"
        The subsets have 24, 8, 16 and all 48 of the articles.

    Returns
    -------
    X : DataFrame
        With the columns ``question``, ``context``, ``language`` and ``article``.
    y : list of dict
        Each answer's ``text``, and its ``answer_start`` in the context.
    """
    files = registry("xquad")["xquad"]["files"]
    chosen = sorted(files) if languages is None else languages
    if not (codes := language_codes(chosen, files, "XQuAD")):
        raise ParameterError("languages is empty. Name at least one.")
    rows, answers = [], []
    for code in codes:
        with open_text(fetch_file("xquad", code, "xquad")) as file:
            articles = json.load(file)["data"]
        for number, article in enumerate(articles):
            if subset not in ("all", _ARTICLE_TURNS[number % len(_ARTICLE_TURNS)]):
                continue
            for paragraph in article["paragraphs"]:
                facts = (paragraph["context"], code, article["title"])
                rows += [(asked["question"], *facts) for asked in paragraph["qas"]]
                answers += [asked["answers"][0] for asked in paragraph["qas"]]
    columns = ["question", "context", "language", "article"]
    return pd.DataFrame(rows, columns=columns), answers
