"""Corpora for few-shot learning: African parts of speech, and question answering."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from skfort._utils import as_list, check_option
from skfort.corpus import language_code
from skfort.datasets._registry import fetch_file, fetch_subset, registry
from skfort.datasets._tagged import Tagged, _read
from skfort.io import open_text, read_conll

# Articles on related topics stand together, so the subsets take turns.
_ARTICLE_TURNS = ("train", "test", "train", "dev", "train", "test")


def fetch_masakhapos(language: str, subset: str = "train") -> Tagged:
    """Fetch news in an African language, with universal parts of speech.

    Credit: Dione et al. (2023), MasakhaPOS. Licence: CC BY-NC 4.0, and the news
    texts have licences of their own.

    Parameters
    ----------
    language : {"bam", "ibo", "kin", "pcm", "wol", "xho", "yor"}
        Bambara, Igbo, Kinyarwanda, Naija, Wolof, Xhosa or Yoruba.
    subset : {"train", "dev", "test", "all"}, default="train"

    Returns
    -------
    X : list of Sentence
    y : list of lists of tags
    """
    code = language_code(language)
    known = [name[-3:] for name in registry() if name.startswith("masakhapos/")]
    check_option(code, "language", known)
    corpus = f"masakhapos/{code}"
    facts = {"language": code, "domain": corpus, "task": "pos"}
    return _read(read_conll, fetch_subset(corpus, subset), **facts)


def fetch_xquad(
    languages: str | Iterable[str] | None = None, subset: str = "train"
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
        24, 8, 16 or all 48 of the articles.

    Returns
    -------
    X : DataFrame
        With the columns ``question``, ``context``, ``language`` and ``article``.
    y : list of dict
        Each answer's ``text``, and its ``answer_start`` in the context.
    """
    files = registry("xquad")["xquad"]["files"]
    if languages is None:
        languages = sorted(files)
    names = as_list(languages)
    codes = list(dict.fromkeys(map(language_code, names)))
    check_option(subset, "subset", ("train", "dev", "test", "all"))
    if not codes:
        raise ValueError("languages is empty. Name at least one.")
    for code in codes:
        check_option(code, "Each language", sorted(files))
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
