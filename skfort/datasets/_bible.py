"""The start of the New Testament in many languages."""

from collections.abc import Iterable
from itertools import accumulate, dropwhile
from pathlib import Path
from urllib.parse import quote

from lxml import etree

from skfort._utils import as_list, collector_paused
from skfort.corpus import Sentence, language_code
from skfort.datasets import _registry
from skfort.io import open_text

_MOST_BYTES = 300_000
_GOSPELS = ("b.MAT.", "b.MAR.", "b.LUK.", "b.JOH.")


def list_bibles(downloadable: bool = False) -> list[str]:
    """Return the sorted codes of the 57 languages of `fetch_bible`.

    With `downloadable`, return only the 30 that it can download.

    Examples
    --------
    >>> list_bibles()[:3], len(list_bibles(downloadable=True))
    (['acu', 'agr', 'ake'], 30)
    """
    formats = ["xml"] if downloadable else ["xml", "sword"]
    return sorted(
        code for name in formats for code in _registry.registry("bible")[name]["files"]
    )


def fetch_bible(languages: str | Iterable[str] | None = None) -> list[Sentence]:
    """Fetch up to 300 kB of the New Testament a language, all in Latin script.

    A sentence is a verse, split at spaces, so punctuation stays on its word. Empty
    verses are left out, so the languages are not aligned.

    Thirty languages are downloaded from the corpus of Christodoulopoulos and Steedman
    (2015), which its compilers declare CC0. The other 27 are published as SWORD
    modules, a format that skfort does not read: they load only from extracts in
    ``$SKFORT_DATA``. Their origins and licences are in ``datasets/data/bible.toml``.

    Parameters
    ----------
    languages : str or list of str, default=None
        Two- or three-letter codes from `list_bibles`. None is the 30 that download.

    Returns
    -------
    list of Sentence
        With ``language``, one language after another.
    """
    if languages is None:
        languages = list_bibles(downloadable=True)
    names = as_list(languages)
    codes = list(dict.fromkeys(map(language_code, names)))
    if unknown := [code for code in codes if code not in list_bibles()]:
        raise ValueError(
            f"There is no Bible in {unknown}. Choose from {list_bibles()}."
        )
    sentences: list[Sentence] = []
    for code in codes:
        with open_text(_fetch(code)) as file, collector_paused():
            sentences += [Sentence(line.split(), language=code) for line in file]
    return sentences


def _fetch(code: str) -> Path:
    downloadable = code in list_bibles(downloadable=True)
    source = _registry.registry("bible")["xml" if downloadable else "sword"]
    file, name = source["files"][code], f"bible/{code}.txt"
    if path := _registry.find_local(name, file["sha256"]):
        return path
    origin = f"{source['repository']}/{source['commit']}/{quote(file['origin'])}"
    if not downloadable:
        raise FileNotFoundError(
            f"The Bible in {code!r} cannot be downloaded: its origin, {origin}, is a "
            f"SWORD module, which skfort does not read. It loads only as {name} in "
            "$SKFORT_DATA. list_bibles(downloadable=True) gives those that download."
        )
    url = f"{_registry.ORIGIN}/{origin}"
    return _registry._download(url, "", name, file["sha256"], convert=_extract)


def _extract(document: bytes) -> bytes:
    """Return the whole verses that fit the limit, from the first Gospel on."""
    root = etree.fromstring(document, etree.XMLParser(resolve_entities=False))
    verses = dropwhile(
        lambda verse: not verse.get("id", "").startswith(_GOSPELS), root.iter("seg")
    )
    texts = (" ".join("".join(verse.itertext()).split()) for verse in verses)
    lines = [f"{text}\n".encode() for text in texts if text]
    n_lines = sum(size <= _MOST_BYTES for size in accumulate(map(len, lines)))
    return b"".join(lines[:n_lines])
