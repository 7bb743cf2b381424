"""Raw documents whose entities are marked by character offset."""

from pathlib import Path
from typing import Any, Literal

from skfort._utils import checked
from skfort.corpus import Document
from skfort.datasets._registry import fetch_folder, fetch_pinned, find_archive, registry
from skfort.io import read_gazetteer, read_spans

_NOVELS = {"train": slice(80), "test": slice(80, None), "all": slice(None)}


@checked
def fetch_fashion(
    subset: Literal["train", "test"] = "train",
) -> tuple[list[Document], list[list[tuple[int, int, Any]]]]:
    """Fetch Reddit comments in which fashion brands were marked with Prodigy.

    Credit: Explosion. Licence: MIT, for annotations of text from Reddit.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        The subsets have 1,235 and 500 comments.

    Returns
    -------
    documents : list of Document
        The comments. ``meta["section"]`` is the subreddit.
    spans : list of lists of tuples
        For each comment, its ``(start, end, "FASHION_BRAND")``.
    """
    path = _fashion_file(subset)
    return read_spans(path, "prodigy", domain="reddit", language="eng", task="ner")


def fetch_fashion_gazetteer() -> list[tuple[str, str | None]]:
    """Fetch the list of brands that goes with `fetch_fashion`.

    Credit: Explosion. Licence: MIT.

    Returns
    -------
    list of (str, str)
        Each brand in lower case, with the type ``"FASHION_BRAND"``, as
        `skfort.signals.GazetteerLabeler` takes them.
    """
    return read_gazetteer(_fashion_file("gazetteer"))


def _fashion_file(key: str) -> Path:
    entry = registry("entities")["fashion"]
    file = entry["files"][key]
    return fetch_pinned(entry, file["origin"], f"spans/{file['name']}", file["sha256"])


@checked
def fetch_litbank(
    subset: Literal["train", "test", "all"] = "train",
) -> tuple[list[Document], list[list[tuple[int, int, Any]]]]:
    """Fetch the openings of 100 English novels, with nested entities of six types.

    The text has a sentence a line, and spaces between its tokens.

    Credit: Bamman, Popat and Shen 2019, LitBank. Licence: CC BY 4.0.

    Parameters
    ----------
    subset : {"train", "test", "all"}, default="train"
        The 80 novels with the lowest Project Gutenberg numbers, the other 20, or all.

    Returns
    -------
    documents : list of Document
        The texts. ``meta["id"]`` names the novel.
    spans : list of lists of tuples
        For each text, its ``(start, end, label)``.
    """
    entry = registry("entities")["litbank"]
    path = find_archive("spans", entry)
    if path is None:
        path = [*fetch_folder("spans/litbank", entry)][-1].parent
    X, y = read_spans(path, "brat", domain="fiction", language="eng", task="ner")
    return X[_NOVELS[subset]], y[_NOVELS[subset]]
