"""The files in a folder or an archive, read without unpacking anything to disk."""

import codecs
import gzip
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import pandas as pd

from skfort._utils import Table, as_pandas
from skfort.io._files import (
    FilePath,
    FormatError,
    allow_long_lines,
    check_expansion,
    decoding,
    limited,
    open_bytes,
    suffix_of,
)

Source = FilePath | Iterable[FilePath] | Table

_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
# bz2 raises a plain OSError, and zipfile a RuntimeError for a password or a method.
_ARCHIVE_ERRORS = (
    *(tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error),
    *(EOFError, OSError, RuntimeError, ValueError),
)


class Member(NamedTuple):
    """One file's text as UTF-8."""

    name: str  # In full, for errors.
    stem: str  # Within the folder or archive that was asked for, without its suffix.
    suffix: str
    is_named: bool  # Whether it was asked for itself, rather than found.
    data: bytes


def as_paths(source: FilePath | Iterable[FilePath]) -> Iterable[FilePath]:
    """Return one path, or several, as several."""
    return [source] if isinstance(source, (str, os.PathLike)) else source


def files_in(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield the files under a folder that are not hidden, with their paths in it."""
    for file in sorted(folder.rglob("*")):
        inner = file.relative_to(folder).as_posix()
        if not _is_hidden(inner) and file.is_file():
            yield file, inner


def is_archive(path: Path) -> bool:
    """Tell by its name whether a file is a zip or tar archive."""
    return path.name.lower().endswith((*_TAR_ENDINGS, ".zip"))


def read_members(
    source: Source, suffixes: Collection[str], encoding: str
) -> Iterator[Member]:
    """Yield the named files, and those with `suffixes` in folders and archives."""
    for member in read_exact_members(source, suffixes, encoding, long_lines=False):
        yield member._replace(data=member.data.removeprefix(codecs.BOM_UTF8))


def read_exact_members(
    source: Source, suffixes: Collection[str], encoding: str, long_lines: bool = True
) -> Iterator[Member]:
    """Do as `read_members`, but keep a byte order mark, which offsets may count."""
    source = as_pandas(source)
    if isinstance(source, pd.DataFrame):
        data = source.to_csv(index=False).encode()
        yield Member("The DataFrame, saved as CSV", "", ".csv", True, data)
        return
    for path in as_paths(source):
        root = Path(path).expanduser()
        is_folder = root.is_dir()
        for file, inner in files_in(root) if is_folder else [(root, root.name)]:
            if is_archive(file):
                # Sorted, so that an archive gives the same order as a folder.
                yield from sorted(_read_archive(file, suffixes, encoding, long_lines))
            elif not is_folder or suffix_of(inner) in suffixes:
                with open_bytes(file) as stream:
                    data = _read(stream, str(file), encoding, long_lines)
                yield Member(str(file), *_split(inner), not is_folder, data)


def _read_archive(
    path: Path, suffixes: Collection[str], encoding: str, long_lines: bool
) -> Iterator[Member]:
    size, packed_size = 0, path.stat().st_size
    with path.open("rb") as archive:
        try:
            for inner, stream in _open_members(archive, path.suffix.lower()):
                if suffix_of(inner) not in suffixes or _is_hidden(inner):
                    continue
                name = f"{path}/{inner}"
                is_zipped = inner.lower().endswith(".gz")
                file = gzip.GzipFile(fileobj=stream) if is_zipped else stream
                unpacked = limited(file, name, lambda: packed_size)
                data = _read(unpacked, name, encoding, long_lines)
                size += len(data)
                check_expansion(name, size, lambda: packed_size)
                yield Member(name, *_split(inner), False, data)
        except FormatError:
            raise
        except _ARCHIVE_ERRORS as error:
            raise FormatError(
                f"{path} is not a whole archive ({error}). Copy it again, or unpack it."
            ) from None


def _open_members(archive: IO[bytes], suffix: str) -> Iterator[tuple[str, IO[bytes]]]:
    if suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for name in zipped.namelist():
                with zipped.open(name) as stream:
                    yield name, stream
    else:
        with tarfile.open(fileobj=archive) as tar:
            for entry in tar:
                if entry.isfile() and (file := tar.extractfile(entry)):
                    yield entry.name, file
            # tarfile stops silently at a damaged header, so check that no data follows.
            while tar.fileobj and (rest := tar.fileobj.read(2**16)):
                if rest.strip(b"\0"):
                    raise tarfile.ReadError("a header is damaged")


def _read(stream: IO[bytes], name: str, encoding: str, long_lines: bool) -> bytes:
    if long_lines:
        allow_long_lines(stream)
    with decoding(name, encoding):
        return stream.read().decode(encoding).encode()


def _split(inner: str) -> tuple[str, str]:
    path = PurePosixPath(inner)
    if path.suffix.lower() == ".gz":
        path = path.with_suffix("")
    return str(path).removesuffix(path.suffix), path.suffix.lower()


def _is_hidden(inner: str) -> bool:
    return any(
        part.startswith((".", "__MACOSX")) for part in PurePosixPath(inner).parts
    )
