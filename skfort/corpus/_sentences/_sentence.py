"""A sentence with its metadata, and a wrapper for data that is not aligned with X."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skfort._utils import Table, as_pandas, materialize

_STRINGS = (str, bytes)
_PARAMETERS = ("domain", "extras", "language", "meta", "source", "task")


class TextSource(NamedTuple):
    """Where a sentence stands in the raw text that it was split from."""

    document: str
    bounds: np.ndarray  # Each token's start and end, of shape (n_tokens, 2).
    identity: object  # Tells the document from another with the same text.


class Sentence(list[str]):
    """A list of tokens that also records its domain, language and task.

    During cross-validation scikit-learn passes only X to ``predict``. So whatever a
    splitter or a tagger must know about a sentence is stored on the sentence. In
    every other way, equality included, it is a list.

    Parameters
    ----------
    tokens : iterable of str, default=()
        The words and punctuation marks, in order.
    domain : str, default=None
        The kind of text, such as "news" or "tweets".
    language : str, default=None
        The language, preferably as an ISO 639 code.
    task : str, default=None
        The task that the sentence is tagged for, such as "pos" or "ner".
    extras : mapping of str to sequence, default=None
        Further columns with one value for each token, such as lemmas or heads.
    meta : mapping, default=None
        Anything else about the whole sentence, such as its comments in a file.
        Neighbouring sentences with the same ``meta["document"]`` form a document.
    source : object, default=None
        What `skfort.io.read_conllu` keeps of the file, so that ``write_conllu``
        can write it back whole, or what the splitter keeps for `offsets` and
        `document`. It is not saved with a model.

    Examples
    --------
    >>> sentence = Sentence(["i", "luv", "jaxx"], domain="tweets")
    >>> sentence.replace(tokens=["I", "love", "Jaxx"])
    Sentence(['I', 'love', 'Jaxx'], domain='tweets')
    """

    __slots__ = (*_PARAMETERS, "_file")
    # Set by a reader that names the sentence's document, to an object for each file.
    _file: object

    def __init__(
        self,
        tokens: Iterable[str] = (),
        *,
        domain: str | None = None,
        language: str | None = None,
        task: str | None = None,
        extras: Mapping[str, Sequence[Any]] | None = None,
        meta: Mapping[str, Any] | None = None,
        source: object = None,
    ) -> None:
        if isinstance(tokens, _STRINGS):
            raise TypeError(
                f"A Sentence takes a list of tokens, not the string {tokens[:40]!r}. "
                "Split it into tokens first."
            )
        self.extend(tokens)  # Quicker than super().__init__.
        self.domain = domain
        self.language = language
        self.task = task
        self.source: Any = source
        self.meta = dict(meta) if meta else {}
        self.extras = dict(extras) if extras else {}
        if extras:
            self._check_extras()

    def _check_extras(self) -> None:
        for name, values in self.extras.items():
            if len(values) != len(self):
                raise ValueError(
                    f"extras[{name!r}] has {len(values)} values for {len(self)} "
                    "tokens. Give one value for each token."
                )

    @property
    def offsets(self) -> list[tuple[int, int]] | None:
        """Each token's start and end in `document`, if it was split from raw text."""
        if not isinstance(self.source, TextSource):
            return None
        return [(start, end) for start, end in self.source.bounds.tolist()]

    @property
    def document(self) -> str | None:
        """The untouched text that the sentence was split from, if there is one."""
        return self.source.document if isinstance(self.source, TextSource) else None

    def replace(self, **changes: Any) -> "Sentence":
        """Return a copy with some attributes changed.

        Parameters
        ----------
        **changes : dict
            New values for any of the constructor's arguments.

        Returns
        -------
        Sentence
            The changed copy.
        """
        facts = {name: getattr(self, name, None) for name in _PARAMETERS}
        changed = Sentence(**{"tokens": self, **facts, **changes})
        if hasattr(self, "_file"):
            changed._file = self._file
        return changed

    def copy(self) -> "Sentence":
        """Return a shallow copy.

        Returns
        -------
        Sentence
            A copy with the same tokens and metadata.
        """
        return self.replace()

    def __repr__(self) -> str:
        facts = "".join(
            f", {name}={value!r}"
            for name in ("domain", "language", "task")
            if (value := getattr(self, name)) is not None
        )
        return f"Sentence({list(self)!r}{facts})"


class _Reread:
    """Samples that a function yields afresh each time that they are read."""

    def __init__(self, read: Callable[[], Iterable[Any]]) -> None:
        self._read = read

    def __iter__(self) -> Iterator[Any]:
        samples = self._read()
        is_table = hasattr(samples, "columns")  # It would yield its columns' names.
        if is_table or isinstance(samples, str) or not isinstance(samples, Iterable):
            raise TypeError(
                "The function in SideData must yield one sample at a time, but "
                f"returns a {type(samples).__name__}."
            )
        return iter(samples)


class SideData:
    """A corpus that is not aligned with X, wrapped to be passed to ``fit``.

    Cross-validation slices any fit parameter that happens to be as long as X.
    This wrapper has no length, so every fold receives the whole corpus.

    Parameters
    ----------
    X : list, array, DataFrame or function
        The sentences, documents or rows, such as unlabelled text of another
        domain. A generator is read into memory, since every fold needs it. A
        generator function with no `y` is called each time instead, so
        `DistilledTagger` can read more text than fits in memory. Each call must
        start the text afresh.
    y : list or array, default=None
        Their labels, if they have any.

    Examples
    --------
    >>> SideData([["gr8", "game"]]).X
    [['gr8', 'game']]
    """

    def __init__(
        self,
        X: Iterable[Any] | Table | Callable[[], Iterable[Any]],
        y: Iterable[Any] | None = None,
    ) -> None:
        if callable(X) and not isinstance(X, Iterable):
            X = _Reread(X) if y is None else iter(_Reread(X))
        # Every fold reads the data, so an iterator must not run dry.
        self.X = as_pandas(materialize(X))
        self.y = as_pandas(materialize(y))

    @property
    def is_stream(self) -> bool:
        """Whether the samples are unlabelled, and are made only as they are read."""
        has_size = hasattr(self.X, "__len__") or hasattr(self.X, "shape")
        return self.y is None and not has_size and isinstance(self.X, Iterable)

    def __repr__(self) -> str:
        return f"SideData(<{'unlabelled' if self.y is None else 'labelled'}>)"


def check_side_data(value: object, name: str) -> SideData:
    """Return the fit parameter `name` if it is `SideData`, and explain if not."""
    if not isinstance(value, SideData):
        raise TypeError(
            f"Pass {name}=SideData(...), not a bare {type(value).__name__}: "
            "cross-validation silently slices any fit parameter that happens to "
            "be as long as X."
        )
    return value
