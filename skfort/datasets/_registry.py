"""Finding a corpus's files on disk or downloading them, and checking their sums.

The TOML files in ``data`` give each corpus's repository, commit and files.
"""

import hashlib
import io
import os
import tarfile
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote
from zipfile import ZipFile

from skfort._utils import ParameterError, as_list
from skfort.corpus import language_code
from skfort.io import open_bytes

DATA = Path(__file__).parent / "data"
ORIGIN = "https://raw.githubusercontent.com"
SNAPSHOTS = "https://codeload.github.com"
TIMEOUT = 30  # Seconds without a byte from the server.
RETRIES = 3

Converter = Callable[[bytes], bytes]


def registry(table: str = "registry") -> dict[str, Any]:
    """Return the corpora that one of the TOML files describes."""
    return _read_toml(table)


@cache
def _read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text("utf-8"))


def language_codes(
    languages: str | Iterable[str], known: Collection[str], corpus: str
) -> list[str]:
    """Return the distinct ISO 639-3 codes of `languages`, if `corpus` has them all."""
    codes = list(dict.fromkeys(map(language_code, as_list(languages))))
    if unknown := [code for code in codes if code not in known]:
        raise ParameterError(
            f"There is no {corpus} in {unknown}. Choose from {sorted(known)}."
        )
    return codes


def fetch_subset(corpus: str, subset: str) -> list[Path]:
    """Return the file of one subset of a corpus, or the files of ``"all"``."""
    subsets = registry()[corpus]["files"]
    if chosen := [key for key in subsets if subset in (key, "all")]:
        return [fetch_file(corpus, key) for key in chosen]
    raise ParameterError(
        f"{corpus} has no subset {subset!r}. Choose from {[*subsets, 'all']}."
    )


def fetch_file(corpus: str, key: str, table: str = "registry") -> Path:
    """Return the file that the registry lists under `key` for a corpus."""
    entry = registry(table)[corpus]
    file = entry["files"][key]
    origin = file.get("origin", file["name"])
    return fetch_pinned(entry, origin, f"{corpus}/{file['name']}", file["sha256"])


def fetch_pinned(
    entry: Mapping[str, Any],
    origin: str,
    name: str,
    sha256: str,
    convert: Converter | None = None,
) -> Path:
    """Return the checked file `name` from ``$SKFORT_DATA``, the cache or its origin.

    `origin` is a path in the repository of `entry`. It may be ``archive!members``, or
    a pattern with ``*``, whose matches are joined. `convert` makes the file out of the
    downloaded bytes.
    """
    if path := find_local(name, sha256):
        return path
    origin, _, members = origin.partition("!")
    url = f"{ORIGIN}/{entry['repository']}/{entry['commit']}/{quote(origin)}"
    if "*" in origin:  # Only a snapshot of the repository can tell which files match.
        url = f"{SNAPSHOTS}/{entry['repository']}/zip/{entry['commit']}"
        members = f"*/{origin}"
    if members:
        convert = partial(_unpack, url, members)
    return _download(url, name, sha256, convert)


def fetch_folder(corpus: str, entry: Mapping[str, Any]) -> Iterator[Path]:
    """Yield each file of an entry that lists a folder's files with their sums."""
    for name, sha256 in entry["files"].items():
        origin = entry["folder"] + name.removesuffix(entry.get("added", ""))
        yield fetch_pinned(entry, origin, f"{corpus}/{name}", sha256)


def find_archive(corpus: str, entry: Mapping[str, Any]) -> Path | None:
    """Return the archive that holds all of a corpus's files in ``$SKFORT_DATA``."""
    if archive := entry.get("archive"):
        return find_local(f"{corpus}/{archive['name']}", archive["sha256"])
    return None


def find_local(name: str, sha256: str) -> Path | None:
    """Return a checked file from ``$SKFORT_DATA``, or None if it is not there."""
    if folder := os.environ.get("SKFORT_DATA"):
        root = Path(folder).expanduser()
        for path in (root / name, root / f"{name}.gz"):
            if path.is_file():
                return _verify_sum(path, sha256)
    return None


def _verify_sum(path: Path, sha256: str) -> Path:
    with open_bytes(path) as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != sha256:
        raise ValueError(
            f"{path} is not the expected version: its text has the SHA-256 sum {found}"
            f", not {sha256}. Move it away to have the right one downloaded, or read "
            "it with skfort.io."
        )
    return path


def _download(url: str, name: str, sha256: str, convert: Converter | None) -> Path:
    """Put a file, or what `convert` makes of it, in the cache if its sum is right."""
    import pooch  # Slow to import, and most runs download nothing.

    folder = os.environ.get("SKFORT_CACHE") or pooch.os_cache("skfort")
    target = Path(folder, name).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    if convert:
        downloader = partial(_download_and_convert, downloader, convert)
    store = pooch.Pooch(
        target.parent,
        base_url="",
        registry={target.name: sha256},
        urls={target.name: url},
        retry_if_failed=RETRIES,
    )
    remedy = "copy it from another machine's cache" if convert else "save the file"
    remedy += f" as {name} in a folder, and set SKFORT_DATA to that folder."
    try:
        store.fetch(target.name, downloader=downloader)
    except OSError as error:
        raise OSError(
            f"Could not download {url} ({error}). Try again later. Without a network, "
            f"{remedy}"
        ) from error
    except ValueError as error:
        raise ValueError(
            f"{url} did not give the expected file ({error}). A proxy or a login page "
            f"may have answered in its place. Try another network, or {remedy}"
        ) from error
    return target


def _download_and_convert(
    download: Any, convert: Any, url: str, output: str, owner: Any
) -> None:
    buffer = io.BytesIO()
    download(url, buffer, owner)
    try:
        content = convert(buffer.getvalue())
    except Exception as error:  # Formats raise many kinds. pooch retries a ValueError.
        raise ValueError(f"{type(error).__name__}: {error}") from error
    Path(output).write_bytes(content)


def _unpack(url: str, members: str, content: bytes) -> bytes:
    """Return an archive's matching members, joined in name order."""
    if url.endswith(".tar.gz"):
        with tarfile.open(fileobj=io.BytesIO(content)) as tar:
            member: Any = tar.extractfile(members)
            return member.read()
    with ZipFile(io.BytesIO(content)) as archive:
        names = sorted(n for n in archive.namelist() if fnmatchcase(n, members))
        texts = [archive.read(name) for name in names]
    # A pinned zip file holds bare documents, which need a blank line between them.
    if len(texts) > 1 and url.endswith(".zip"):
        texts = [text.strip(b"\n") + b"\n\n" for text in texts]
    return b"".join(texts)
