"""Finding a corpus's files on disk, or downloading them, and checking their sums."""

import hashlib
import io
import os
import tarfile
import tomllib
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from skfort._utils import check_option
from skfort.io import open_bytes

DATA = Path(__file__).parent / "data"
ORIGIN = "https://raw.githubusercontent.com"
SNAPSHOTS = "https://codeload.github.com"
TIMEOUT = 30  # Seconds without a byte from the server.
RETRIES = 3


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA / f"{name}.toml").read_text("utf-8"))


def registry(table: str = "registry") -> dict[str, Any]:
    """Return each corpus's repository, commit and files, from one of the TOML files."""
    return _table(table)


def fetch_subset(corpus: str, subset: str) -> list[Path]:
    """Return the file of one subset of a corpus, or the files of ``"all"``."""
    subsets = list(registry()[corpus]["files"])
    check_option(subset, f"The subset of {corpus}", dict.fromkeys([*subsets, "all"]))
    return [fetch_file(corpus, key) for key in subsets if subset in (key, "all")]


def fetch_file(corpus: str, key: str, table: str = "registry") -> Path:
    """Return a checked file from ``$SKFORT_DATA``, the cache or its origin."""
    entry = registry(table)[corpus]
    file = entry["files"][key]
    name = f"{corpus}/{file['name']}"
    if path := find_local(name, file["sha256"]):
        return path
    origin, _, members = file.get("origin", file["name"]).partition("!")
    url = f"{ORIGIN}/{entry['repository']}/{entry['commit']}/{origin}"
    if "*" in origin:  # Many files, which only a snapshot of the repository lists.
        url = f"{SNAPSHOTS}/{entry['repository']}/zip/{entry['commit']}"
        members = f"*/{origin}"
    return _download(url, members, name, file["sha256"])


def find_local(name: str, sha256: str) -> Path | None:
    """Return a checked file from ``$SKFORT_DATA``, or None if it is not there."""
    if folder := os.environ.get("SKFORT_DATA"):
        root = Path(folder).expanduser()
        for path in (root / name, root / f"{name}.gz"):
            if path.is_file():
                return _checked(path, sha256)
    return None


def _checked(path: Path, sha256: str) -> Path:
    with open_bytes(path) as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if found != sha256:
        raise ValueError(
            f"{path} is not the expected version: its text has the SHA-256 sum {found}"
            f", not {sha256}. Move it away to have the right one downloaded, or read "
            "it with skfort.io."
        )
    return path


def _download(
    url: str,
    members: str,
    name: str,
    sha256: str,
    convert: Callable[[bytes], bytes] | None = None,
) -> Path:
    """Cache a file, its `members`, or what `convert` makes of it, if the sum fits."""
    import pooch  # Slow to import, and most runs download nothing.

    folder = os.environ.get("SKFORT_CACHE") or pooch.os_cache("skfort")
    target = Path(folder, name).expanduser()
    target.parent.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
    if members:
        convert = partial(_unpack, url, members)
    if convert:
        downloader = partial(_converted, downloader, convert)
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


def _converted(download: Any, convert: Any, url: str, output: str, owner: Any) -> None:
    buffer = io.BytesIO()
    download(url, buffer, owner)
    try:
        content = convert(buffer.getvalue())
    except Exception as error:  # Each format has its own. pooch retries a ValueError.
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
