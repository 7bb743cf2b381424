"""The zip archive: a skops file that holds a list, with two JSON members added.

Importing ``skops.io`` imports every package of scikit-learn and, through one of them,
PyTorch if it is installed. That takes seconds. skfort's estimators store only plain
arrays, so a list of those is read and written here, in the layout that skops uses.
"""

import io
import json
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np
from skops import __version__ as skops_version

from skfort.persistence._packing import compresses
from skfort.persistence._trust import Approve

HEADER, TREE, SCHEMA = "skfort.json", "model.json", "schema.json"
MAX_EXPANSION = 256 * 2**20
_LEVEL = 1  # The best one makes a sixth less of a model, in over twice the time.

# The modules of scikit-learn's compiled losses and trees, which skops can store.
COMPILED = {
    "sklearn._loss._loss",
    "sklearn.linear_model._sgd_fast",
    "sklearn.tree._tree",
    "_loss",  # The name of the first in some builds.
}
# skops could also build estimators and call functions, which would skip our checks.
_LOADERS = {
    f"{kind}Node"
    for kind in (
        *("Bytes", "Dict", "Function", "Json", "List", "Loss", "NdArray"),
        *("RandomGenerator", "RandomState", "Tree", "Tuple", "Type"),
    )
}
# How skops's protocol 2 describes a list, and an array in NumPy's own file format.
_LIST = {"__class__": "list", "__module__": "builtins", "__loader__": "ListNode"}
_ARRAY = {"__class__": "ndarray", "__module__": "numpy", "__loader__": "NdArrayNode"}


def pack(tree: Any, values: list[Any]) -> io.BytesIO:
    """Return an archive that lacks only its header."""
    file = io.BytesIO()
    if all(type(value) is np.ndarray for value in values):
        _write_arrays(file, values)
    else:
        import skops.io

        skops.io.dump(values, file)
    add_member(file, TREE, tree)
    return file


def _write_arrays(file: IO[bytes], arrays: list[np.ndarray]) -> None:
    nodes = []
    with ZipFile(file, "w") as archive:
        for number, array in enumerate(arrays, 1):
            name = f"{number}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            nodes.append(_ARRAY | {"type": "numpy", "file": name, "__id__": number})
    versions = {"protocol": 2, "_skops_version": skops_version}
    add_member(file, SCHEMA, _LIST | {"content": nodes} | versions)


def add_member(file: IO[bytes], name: str, content: Any) -> None:
    """Add a JSON member to an archive."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    with ZipFile(file, "a") as archive:
        archive.writestr(name, text.encode("utf-8", "surrogatepass"))


def read_member(file: IO[bytes], name: str) -> Any:
    """Return the content of a JSON member."""
    with ZipFile(file) as archive:
        return json.loads(archive.read(name))


def deflated(file: IO[bytes]) -> io.BytesIO:
    """Return the archive with its members compressed, as far as `inflated` allows."""
    copied, room = io.BytesIO(), MAX_EXPANSION
    with ZipFile(copied, "w", compresslevel=_LEVEL) as new:
        for name, content in _members(file):
            is_deflated = len(content) <= room and compresses(content)
            room -= len(content) * is_deflated
            new.writestr(name, content, ZIP_DEFLATED if is_deflated else ZIP_STORED)
    return copied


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
    if ZIP_DEFLATED not in methods:
        return file
    with ZipFile(copied := io.BytesIO(), "w") as new:
        for name, content in _members(file):
            new.writestr(name, content)
    return copied


def _members(file: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    with ZipFile(file) as archive:
        for member in archive.infolist():
            with archive.open(member) as content:
                # Unbounded, `read` would expand a member past its declared size.
                yield member.filename, content.read(member.file_size)


def read_values(file: IO[bytes], approve: Approve) -> list[Any]:
    """Return the list of arrays and other values that the model's tree refers to."""
    with ZipFile(file) as archive:
        nodes = _checked_schema(archive)["content"]
        if all(node.items() >= _ARRAY.items() and "file" in node for node in nodes):
            members = (io.BytesIO(archive.read(node["file"])) for node in nodes)
            return [np.lib.format.read_array(m, allow_pickle=False) for m in members]
    import skops.io

    names = skops.io.get_untrusted_types(file=file)
    for name in names:
        if name.rpartition(".")[0] not in COMPILED:
            raise ValueError(f"it holds {name!r} among its arrays")
        approve(name)
    return skops.io.load(file, trusted=names)


def _checked_schema(archive: ZipFile) -> Any:
    reads: Counter[str] = Counter()

    def check(node: dict[str, Any]) -> dict[str, Any]:
        if (loader := node.get("__loader__", "JsonNode")) not in _LOADERS:
            raise ValueError(f"it holds a {loader!r} among its arrays")
        reads.update([node["file"]] if "file" in node else [])
        return node

    schema = json.loads(archive.read(SCHEMA), object_hook=check)
    if max(reads.values(), default=0) > 1:  # Each read would take more memory.
        raise ValueError("it uses one array's bytes twice")
    return schema
