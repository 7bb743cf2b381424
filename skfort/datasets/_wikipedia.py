"""Wikipedia pages, as they were served."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from skfort._utils import checked
from skfort.corpus import Sentence
from skfort.datasets._registry import fetch_folder, find_archive, registry
from skfort.io import read_html

_CORPUS = "wikipedia-html"


@checked
def fetch_wikipedia_html(
    subset: Literal["desktop", "mobile", "all"] = "all",
) -> list[Sentence]:
    """Fetch 33 English Wikipedia articles, with their links, bold and italics.

    The domain is ``"wikipedia"``. Needs the ``[text]`` extra.

    Credit: Wikipedia's contributors, who are named in each article's history.
    Licence: CC BY-SA 3.0.

    Parameters
    ----------
    subset : {"desktop", "mobile", "all"}, default="all"
        13 desktop pages on philosophy and computing, or 20 mobile pages of 2017 and
        2018 on many subjects.

    Returns
    -------
    list of Sentence
        As from `skfort.io.read_html`.
    """
    with wikipedia_pages(subset) as paths:
        return read_html(paths, language="eng", domain="wikipedia")


@contextmanager
def wikipedia_pages(subset: str) -> Iterator[list[Path]]:
    """Provide the pages as files. Those from an archive are deleted after the block."""
    entries = registry("wikipedia")
    chosen = [entry for name, entry in entries.items() if subset in (name, "all")]
    with TemporaryDirectory() as folder:
        yield [path for entry in chosen for path in _pages(entry, Path(folder))]


def _pages(entry: dict[str, Any], scratch: Path) -> Iterator[Path]:
    """Yield the pages out of an archive in ``$SKFORT_DATA``, or else one by one."""
    if archive := find_archive(_CORPUS, entry):
        with tarfile.open(archive) as tar:
            for name in entry["files"]:
                member: Any = tar.extractfile(name)
                (scratch / name).write_bytes(member.read())
                yield scratch / name
    else:
        yield from fetch_folder(_CORPUS, entry)
