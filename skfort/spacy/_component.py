"""A saved model as a component of a spaCy pipeline."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, cast

from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc
from spacy.util import minibatch

from skfort.io import FormatError
from skfort.persistence import UntrustedError, load
from skfort.spacy._annotator import Annotator

_FILE_NAME = "model.skops"


class ModelComponent:
    """Runs a saved model on spaCy's documents, and is saved with the pipeline.

    It holds the file's bytes, and loads the model from them on first use. That is
    because ``spacy.load`` first makes a component from its old settings, whose file may
    be long gone, and only then calls `from_disk`. It must have no attribute ``model``,
    which spaCy reads to look for a network of its own.
    """

    def __init__(
        self, name: str, model: str | None, language: str | None, task: str | None
    ) -> None:
        self.name, self.language, self.task = name, language, task
        self._trusted: tuple[Any, ...] = ()
        path = Path(model or "").expanduser()
        self._hold(path.read_bytes() if os.path.isfile(path) else None, model)

    def _hold(self, saved: bytes | None, origin: object) -> Self:
        self._saved, self._origin = saved, origin
        vars(self).pop("_annotator", None)
        return self

    def trust(self, *trusted: Any) -> Self:
        """Allow the model to use what ``skfort.load`` would need as ``trusted``.

        This is no setting, because settings are saved with a pipeline, and its author
        could then vouch for their own code.
        """
        self._trusted += trusted
        return self

    @cached_property
    def _annotator(self) -> Annotator:
        return Annotator(self._load(), self.name, self.language, self.task)

    def _load(self) -> Any:
        if self._saved is None:
            raise FileNotFoundError(
                f"The component {self.name!r} needs a file from skfort.save, but its "
                f"model is {self._origin!r}, which is no file. Add it as "
                'nlp.add_pipe("skfort", config={"model": "tagger.skops"}).'
            )
        with TemporaryDirectory() as folder:
            (path := Path(folder, _FILE_NAME)).write_bytes(self._saved)
            try:
                return load(path, self._trusted)
            except UntrustedError as error:
                raise UntrustedError(
                    f"{self._origin} needs code or files that are not trusted. If you "
                    f"know them to be safe, call nlp.get_pipe({self.name!r})"
                    f".trust({', '.join(map(repr, error.names))}).",
                    error.names,
                ) from None
            except FormatError as error:
                message = str(error).replace(str(path), str(self._origin))
                raise FormatError(message) from None

    def __call__(self, doc: Doc) -> Doc:
        """Annotate one document."""
        self._annotator([doc])
        return doc

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        """Annotate documents, with one call of the model for each batch."""
        for docs in minibatch(stream, size=batch_size):
            self._annotator(docs)
            yield from docs

    def score(self, examples: Iterable[Any], **options: Any) -> dict[str, Any]:
        """Return the scores that ``nlp.evaluate`` reports."""
        if self._annotator.finds_spans:
            return get_ner_prf(examples)
        return Scorer.score_token_attr(examples, "tag")

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """Return the model's file, once it is known to hold a usable model."""
        _ = self._annotator
        return cast(bytes, self._saved)

    def from_bytes(self, saved: bytes, *, exclude: Iterable[str] = ()) -> Self:
        """Take the model that `to_bytes` gave."""
        return self._hold(saved, f"The model of {self.name!r}")

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        """Copy the model's file into the folder `path`."""
        saved = self.to_bytes()
        Path(path).mkdir(exist_ok=True)
        Path(path, _FILE_NAME).write_bytes(saved)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        """Take the model that `to_disk` wrote."""
        file = Path(path, _FILE_NAME)
        return self._hold(file.read_bytes(), file)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k != "_annotator"}
