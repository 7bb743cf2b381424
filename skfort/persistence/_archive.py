"""The zip archive: a skops file of arrays, with two JSON members added."""

import io
import json
import sys
from collections import Counter
from functools import cache
from importlib import import_module
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from skfort.persistence._trust import Approve

HEADER, TREE, SCHEMA = "skfort.json", "model.json", "schema.json"
MAX_EXPANSION = 256 * 2**20
_MAX_DEFLATED = 2**20  # Larger models are stored as they are, to load at once.

# The modules of scikit-learn's compiled losses and trees, which skops can store.
COMPILED = {
    "sklearn._loss._loss",
    "sklearn.linear_model._sgd_fast",
    "sklearn.tree._tree",
    "_loss",  # How the first calls itself in some builds.
}
# skops could also build estimators and call functions, which would skip our checks.
_LOADERS = {
    f"{kind}Node"
    for kind in (
        *("Bytes", "Dict", "Function", "Json", "List", "Loss", "NdArray"),
        *("RandomGenerator", "RandomState", "Tree", "Tuple", "Type"),
    )
}


@cache
def import_skops() -> Any:
    """Return `skops.io`, without the seconds that importing PyTorch would add.

    skops imports every package of scikit-learn to list its estimators. Three of them
    only wrap other libraries, and are passed over if they cannot be imported.
    """
    prefix = "sklearn.externals.array_api_compat"
    wrappers = {f"{prefix}.{name}" for name in ("cupy", "dask", "torch")}
    hidden: dict[str, Any] = dict.fromkeys(wrappers - sys.modules.keys())
    sys.modules.update(hidden)
    try:
        return import_module("skops.io")
    finally:
        for name in hidden:
            sys.modules.pop(name, None)


def pack(tree: Any, values: list[Any]) -> io.BytesIO:
    """Return an archive that lacks only its header."""
    file = io.BytesIO()
    import_skops().dump(values, file)
    add_member(file, TREE, tree)
    return file


def add_member(file: IO[bytes], name: str, content: Any) -> None:
    """Add a JSON member to an archive."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    with ZipFile(file, "a") as archive:
        archive.writestr(name, text.encode("utf-8", "surrogatepass"))


def read_member(file: IO[bytes], name: str) -> Any:
    """Return the content of a JSON member."""
    with ZipFile(file) as archive:
        return json.loads(archive.read(name))


def deflated_if_small(file: io.BytesIO) -> io.BytesIO:
    """Return the archive as it is written to disk."""
    is_small = file.seek(0, io.SEEK_END) <= _MAX_DEFLATED
    return _copy(file, ZIP_DEFLATED) if is_small else file


def inflated(file: IO[bytes]) -> IO[bytes]:
    """Return the archive uncompressed, unless that would make it too large."""
    with ZipFile(file) as archive:
        members = archive.infolist()
    size = sum(member.file_size for member in members)
    if size > file.seek(0, io.SEEK_END) + MAX_EXPANSION:
        raise ValueError(
            f"it would expand to {size // 2**20} MiB, and the limit is "
            f"{MAX_EXPANSION // 2**20} MiB more than its own size"
        )
    methods = {member.compress_type for member in members}
    if not methods <= {ZIP_STORED, ZIP_DEFLATED}:
        raise ValueError("it is compressed by a method that save does not use")
    return _copy(file, ZIP_STORED) if ZIP_DEFLATED in methods else file


def _copy(file: IO[bytes], method: int) -> io.BytesIO:
    copied = io.BytesIO()
    with ZipFile(file) as old, ZipFile(copied, "w", method) as new:
        for member in old.infolist():
            with old.open(member) as content:
                # Unbounded, `read` would expand a member past its declared size.
                new.writestr(member.filename, content.read(member.file_size))
    return copied


def read_values(file: IO[bytes], approve: Approve) -> list[Any]:
    """Return the list that skops holds in an archive."""
    skops = import_skops()
    _check_schema(file)
    try:
        return skops.load(file)
    except skops.exceptions.UntrustedTypesFoundException:
        names = skops.get_untrusted_types(file=file)
    for name in names:
        if name.rpartition(".")[0] not in COMPILED:
            raise ValueError(f"it holds {name!r} among its arrays")
        approve(name)
    return skops.load(file, trusted=names)


def _check_schema(file: IO[bytes]) -> None:
    reads: Counter[str] = Counter()

    def check(node: dict[str, Any]) -> None:
        if (loader := node.get("__loader__", "JsonNode")) not in _LOADERS:
            raise ValueError(f"it holds a {loader!r} among its arrays")
        reads.update([node["file"]] if "file" in node else [])

    with ZipFile(file) as archive:
        json.loads(archive.read(SCHEMA), object_hook=check)
    if max(reads.values(), default=0) > 1:  # Each reading takes memory of its own.
        raise ValueError("it uses one array's bytes twice")
