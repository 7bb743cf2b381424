"""The files in a folder or an archive, read without unpacking anything to disk."""

import codecs
import gzip
import os
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import pandas as pd

from skfort.io._files import FilePath, FormatError, open_bytes

Source = FilePath | Iterable[FilePath] | pd.DataFrame

_BLOCK = 2**18
_LARGEST_FILE = 2**31
_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error)


class Member(NamedTuple):
    """One file's text as UTF-8."""

    name: str  # In full, for errors.
    stem: str  # Within the folder or archive that was asked for, without its suffix.
    suffix: str
    is_named: bool  # Whether it was asked for itself, rather than found.
    data: bytes


def read_members(
    source: Source, suffixes: Collection[str], encoding: str
) -> Iterator[Member]:
    """Yield the named files, and those with `suffixes` in folders and archives."""
    if isinstance(source, pd.DataFrame):
        data = source.to_csv(index=False).encode()
        yield Member("The DataFrame, saved as CSV", "", ".csv", True, data)
        return
    for path in [source] if isinstance(source, (str, os.PathLike)) else source:
        root = Path(path).expanduser()
        is_folder = root.is_dir()
        for file in sorted(root.rglob("*")) if is_folder else [root]:
            inner = file.relative_to(root).as_posix() if is_folder else file.name
            if is_folder and (_is_hidden(inner) or not file.is_file()):
                continue
            try:
                if file.name.lower().endswith((*_TAR_ENDINGS, ".zip")):
                    yield from _read_archive(file, suffixes, encoding)
                elif not is_folder or _split(inner)[1] in suffixes:
                    with open_bytes(file) as stream:
                        data = _read(stream, str(file), encoding)
                    yield Member(str(file), *_split(inner), not is_folder, data)
            except _DAMAGE as error:
                raise FormatError(
                    f"{file} is not a whole archive ({error}). Copy it again."
                ) from None


def _read_archive(path: Path, suffixes: Collection[str], encoding: str) -> list[Member]:
    members = []
    for inner, stream in _open_members(path):
        if _split(inner)[1] in suffixes and not _is_hidden(inner):
            name = f"{path}/{inner}"
            is_zipped = inner.lower().endswith(".gz")
            data = _read(
                gzip.GzipFile(fileobj=stream) if is_zipped else stream, name, encoding
            )
            members.append(Member(name, *_split(inner), False, data))
    return sorted(members)  # As in a folder, however the archive was packed.


def _open_members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as stream:
                    yield name, stream
    else:
        with tarfile.open(path) as tar:
            for entry in tar:
                if entry.isfile() and (file := tar.extractfile(entry)):
                    yield entry.name, file


def _read(stream: IO[bytes] | gzip.GzipFile, name: str, encoding: str) -> bytes:
    blocks: list[bytes] = []
    while block := stream.read(_BLOCK):
        blocks.append(block)
        if len(blocks) * _BLOCK > _LARGEST_FILE:
            raise FormatError(f"{name} is past the limit of 2 GiB a file. Split it.")
    try:
        return b"".join(blocks).decode(encoding).encode().removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        raise FormatError(
            f"{name} is not {encoding} text ({error}). Pass the file's own encoding, "
            "such as encoding='cp1252' or encoding='utf-16'."
        ) from None


def _split(inner: str) -> tuple[str, str]:
    path = PurePosixPath(inner)
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    return str(path).removesuffix(path.suffix), path.suffix.lower()


def _is_hidden(inner: str) -> bool:
    return any(
        part.startswith((".", "__MACOSX")) for part in PurePosixPath(inner).parts
    )
