"""Saving a model to a file, and loading it again."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, is_zipfile

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skfort import __version__
from skfort.io import FormatError, write_atomically
from skfort.persistence._archive import (
    HEADER,
    SCHEMA,
    TREE,
    add_member,
    deflated,
    inflated,
    pack,
    read_member,
    read_values,
)
from skfort.persistence._reader import ModelReader
from skfort.persistence._trust import Approve, UntrustedError, trusted_names

FORMAT = 2  # Format 1 is the same, without packed arrays.


def save(model: object, path: str | os.PathLike[str]) -> None:
    """Write a model to a file that `load` opens without unpickling anything.

    The model is read back before it is written, and then takes the place of any
    earlier model in one step. So a failure leaves `path` as it was.

    Parameters
    ----------
    model : estimator
        Any estimator or transformer, fitted or not, a pipeline or a search.
    path : str or path
        The file to write. By convention its name ends in ``.skops``.

    Raises
    ------
    TypeError
        If a part of the model, such as a lambda, cannot be stored. The message
        says which part, and what to do.
    FileExistsError
        If `path` holds something other than a saved model.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> path = getfixture("tmp_path") / "tagger.skops"
    >>> save(CRFTagger().fit([["dogs", "bark"]], [["N", "V"]]), path)
    >>> load(path).predict([["dogs", "bark"]])[0]
    ['N', 'V']
    """
    from skfort.persistence._writer import ModelWriter, Unstorable  # Slow to import.

    if isinstance(model, str | os.PathLike):
        raise TypeError("save takes the model first: save(model, path).")
    check_replaceable(path)
    writer, needs = ModelWriter(_is_fitted(model)), set[str]()
    try:
        tree = writer.encode(model)
    except Unstorable as error:
        raise TypeError(f"Cannot save model{error.place}: {error}") from None
    try:
        archive = pack(tree, writer.values)
        _rebuild(archive, needs.add)
    except Exception as error:
        raise TypeError(
            f"Cannot save this model, because it would not load again: {error}. If you "
            "have set its attributes by hand, fit it again. If not, use pickle."
        ) from error
    header = {"format": FORMAT, "skfort": __version__, "needs": sorted(needs)}
    add_member(archive, HEADER, header)
    with write_atomically(path) as file:
        file.buffer.write(deflated(archive).getbuffer())


def _is_fitted(model: object) -> bool:
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError, AttributeError):  # It may be no estimator.
        return False
    return True


def check_replaceable(path: str | os.PathLike[str]) -> None:
    """Refuse a path that `save` would refuse, before a long fit rather than after it.

    A model replaces only an empty file or a model, which may be a damaged one if its
    name ends in ``.skops``.
    """
    target = Path(path).expanduser()
    if target.is_file() and target.stat().st_size and not _holds_model(target):
        raise FileExistsError(
            f"{path} would be overwritten, and it is not a saved model. Choose another "
            "name for the model, such as tagger.skops, or delete the file first."
        )
    if target.suffix.lower() == ".gz":
        raise ValueError(f"A saved model is a zip archive. Take '.gz' off {path}.")


def _holds_model(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(2) == b"PK" and path.resolve().suffix.lower() == ".skops":
            return True
        try:
            with ZipFile(file) as archive:
                return HEADER in archive.namelist()
        except BadZipFile:
            return False


def load(
    path: str | os.PathLike[str],
    trusted: Iterable[str | os.PathLike[str] | Callable[..., Any]] | None = None,
) -> BaseEstimator:
    """Read a model that `save` wrote, running no code of its author's.

    A file may hold skfort's estimators, scikit-learn's and plain data. Anything else
    that it needs must be named in `trusted`.

    Parameters
    ----------
    path : str or path
        The file to read.
    trusted : list, default=None
        Further functions and classes, as themselves or by name, and the files,
        folders and encoders that the model's parameters may point to.

    Returns
    -------
    estimator
        The model as it was saved. If its `device` is missing on this machine, it
        now has ``device="auto"``.

    Raises
    ------
    skfort.persistence.UntrustedError
        If the file needs more than `trusted` names. The message lists it all.
    skfort.io.FormatError
        If the file is damaged, is no saved model, or is of a newer format.

    Examples
    --------
    >>> from skfort.features import WordVectorFeatures
    >>> path = getfixture("tmp_path") / "features.skops"
    >>> save(WordVectorFeatures("glove.txt"), path)
    >>> load(path, trusted=["glove.txt"])
    WordVectorFeatures(vectors='glove.txt')
    """
    allowed = trusted_names(trusted)

    def approve(*names: str) -> None:
        if missing := sorted(set(names) - allowed):
            needed = sorted({*names, *allowed})
            raise UntrustedError(
                f"{path} needs code or files that are not trusted: {missing}. If you "
                f"know them to be safe, use load(path, trusted={needed}).",
                needed,
            )

    with Path(path).expanduser().open("rb") as file:
        try:
            _refuse_foreign(file, path)
            archive = inflated(file)
            header = read_member(archive, HEADER)
            _refuse_newer(header, path)
            # This only puts all in one message. Each name is checked again when used.
            approve(*header["needs"])
            model, reader = _rebuild(archive, approve)
            reader.replace_missing_devices()
        except (FormatError, UntrustedError, ImportError, MemoryError, Warning):
            raise
        except Exception as error:
            cause = error if type(error) is ValueError else repr(error)
            raise FormatError(
                f"{path} is damaged or was altered: {cause!s:.300}. Copy it again, "
                "save the model again or, if a later skfort wrote it, upgrade."
            ) from error
    return model


def _rebuild(archive: IO[bytes], approve: Approve) -> tuple[Any, ModelReader]:
    reader = ModelReader(read_values(archive, approve), approve)
    return reader.decode(read_member(archive, TREE)), reader


def _refuse_foreign(file: IO[bytes], path: Any) -> None:
    start = file.read(2)
    if is_zipfile(file):
        with ZipFile(file) as archive:
            members = archive.namelist()
        if HEADER in members:
            return
        problem = "is a zip archive, but not a model from skfort.save."
        if SCHEMA in members:
            problem = "is a plain skops file. Open it with skops.io.load."
    elif start == b"PK":
        problem = "is cut short. Copy it again."
    elif start.startswith(b"\x80"):
        problem = (
            "looks like a pickle, which can run any code. If you trust its author, "
            "open it with pickle or joblib, and then write it with skfort.save."
        )
    else:
        problem = "is not a model from skfort.save." if start else "is empty."
    raise FormatError(f"{path} {problem}")


def _refuse_newer(header: dict[str, Any], path: Any) -> None:
    if header["format"] > FORMAT:
        raise FormatError(
            f"{path} has format {header['format']}, from skfort {header['skfort']!r}. "
            f"This is skfort {__version__}, which reads up to format {FORMAT}. "
            "Upgrade it."
        )
    if header["format"] not in range(1, FORMAT + 1):
        raise ValueError(f"there is no format {header['format']!r}")
