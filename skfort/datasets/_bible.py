"""The New Testament: its start in many languages, and all of it beside English."""

from collections.abc import Iterable
from itertools import accumulate, dropwhile
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from skfort._utils import checked, collector_paused
from skfort.corpus import Sentence
from skfort.datasets._registry import fetch_pinned, find_local, language_codes, registry
from skfort.io import open_text, read_parallel_bible, xml_verses

_MAX_BYTES = 300_000
_GOSPELS = ("b.MAT.", "b.MAR.", "b.LUK.", "b.JOH.")


@checked
def list_bibles(downloadable: bool = False) -> list[str]:
    """List the languages that `fetch_bible` knows.

    Parameters
    ----------
    downloadable : bool, default=False
        Whether to list only the 30 that can be downloaded, and not all 57.

    Returns
    -------
    list of str
        Sorted ISO 639-3 codes.

    Examples
    --------
    >>> list_bibles()[:3], len(list_bibles(downloadable=True))
    (['acu', 'agr', 'ake'], 30)
    """
    formats = ["xml"] if downloadable else ["xml", "sword"]
    return sorted(code for name in formats for code in registry("bible")[name]["files"])


def fetch_bible(languages: str | Iterable[str] | None = None) -> list[Sentence]:
    """Fetch up to 300 kB of the New Testament in each language, all in Latin script.

    A sentence is a verse, split at spaces, so punctuation stays on its word. Empty
    verses are left out, so the languages are not aligned.

    Thirty languages are downloaded from the corpus of Christodoulopoulos and Steedman
    (2015), which its compilers declare CC0. The other 27 are published as SWORD
    modules, a format that skfort does not read: they load only from extracts in
    ``$SKFORT_DATA``. Their origins and licences are in ``datasets/data/bible.toml``.

    Parameters
    ----------
    languages : str or list of str, default=None
        Two- or three-letter codes from `list_bibles`. None means the 30 that can be
        downloaded.

    Returns
    -------
    list of Sentence
        With ``language``, one language after another.
    """
    if languages is None:
        languages = list_bibles(downloadable=True)
    sentences: list[Sentence] = []
    for code in language_codes(languages, list_bibles(), "Bible"):
        with open_text(_fetch(code)) as file, collector_paused():
            sentences += [Sentence(line.split(), language=code) for line in file]
    return sentences


@checked
def fetch_parallel_bible(
    language: str, source: Literal["oeb", "twenty"] = "oeb"
) -> list[tuple[Sentence, Sentence]]:
    """Fetch the New Testament in English and another language, verse by verse.

    The translations are from the corpus of Christodoulopoulos and Steedman (2015),
    which its compilers declare CC0. Needs the ``[text]`` extra.

    Parameters
    ----------
    language : str
        The code of Basque ("eus"), Wolof ("wol") or Zulu ("zul").
    source : {"oeb", "twenty"}, default="oeb"
        The English text: the Open English Bible (CC0), or the Twentieth Century New
        Testament (public domain), of which the former is a revision.

    Returns
    -------
    list of (Sentence, Sentence)
        About 7,900 pairs of an English verse and its translation, with ``language``
        and ``meta["verse"]``.

    See Also
    --------
    skfort.io.read_parallel_bible : Reads the corpus's other Bibles, or your own.
    """
    english, translated = (registry("bible")[name] for name in ("english", "parallel"))
    [code] = language_codes(language, translated["files"], "parallel Bible")
    paths = [
        fetch_pinned(entry, file["origin"], f"parallel/{file['name']}", file["sha256"])
        for entry, file in (
            (english, english["files"][source]),
            (translated, translated["files"][code]),
        )
    ]
    return read_parallel_bible(*paths, source_language="eng", target_language=code)


def _fetch(code: str) -> Path:
    downloadable = code in list_bibles(downloadable=True)
    source = registry("bible")["xml" if downloadable else "sword"]
    file, name = source["files"][code], f"bible/{code}.txt"
    if downloadable:
        return fetch_pinned(source, file["origin"], name, file["sha256"], _extract)
    if path := find_local(name, file["sha256"]):
        return path
    origin = f"{source['repository']}/{source['commit']}/{quote(file['origin'])}"
    raise FileNotFoundError(
        f"The Bible in {code!r} cannot be downloaded: its origin, {origin}, is a "
        f"SWORD module, which skfort does not read. It loads only as {name} in "
        "$SKFORT_DATA. list_bibles(downloadable=True) gives those that download."
    )


def _extract(document: bytes) -> bytes:
    """Return the whole verses that fit the limit, from the first Gospel on."""
    verses = dropwhile(
        lambda verse: not verse[1].startswith(_GOSPELS), xml_verses(document)
    )
    lines = [f"{text}\n".encode() for _, _, text in verses if text]
    n_lines = sum(size <= _MAX_BYTES for size in accumulate(map(len, lines)))
    return b"".join(lines[:n_lines])
