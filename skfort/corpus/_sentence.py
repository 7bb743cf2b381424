"""A sentence with its facts, and a corpus that travels beside X."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from skfort._utils import as_pandas

_STRINGS = (str, bytes)


class Sentence(list[str]):
    """A list of tokens that knows where it comes from.

    scikit-learn hands nothing but X to ``predict`` during cross-validation, so
    whatever a splitter or a tagger must know about a sentence is kept on it. In
    every other way, equality included, it is a list.

    Parameters
    ----------
    tokens : iterable of str, default=()
    domain, language, task : str, default=None
    extras : mapping of str to sequence, default=None
        Further columns, with one value a token: lemmas, heads, pauses.
    meta : mapping, default=None
        Further facts about the whole sentence, such as its comments in a file.
    source : object, default=None
        What `skfort.io.read_conllu` keeps of the file so that ``write_conllu`` can
        give it back whole. No estimator reads it, and it is not saved with a model.

    Examples
    --------
    >>> sentence = Sentence(["i", "luv", "jaxx"], domain="tweets")
    >>> sentence.replace(tokens=["I", "love", "Jaxx"])
    Sentence(['I', 'love', 'Jaxx'], domain='tweets')
    """

    __slots__ = ("domain", "extras", "language", "meta", "source", "task")

    def __init__(
        self,
        tokens: Iterable[str] = (),
        *,
        domain: str | None = None,
        language: str | None = None,
        task: str | None = None,
        extras: Mapping[str, Sequence[Any]] | None = None,
        meta: Mapping[str, Any] | None = None,
        source: Any = None,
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
        self.source = source
        self.meta = dict(meta) if meta else {}
        self.extras = dict(extras) if extras else {}
        if extras:
            self._check_extras()

    def _check_extras(self) -> None:
        for name, values in self.extras.items():
            if len(values) != len(self):
                raise ValueError(
                    f"extras[{name!r}] has {len(values)} values for {len(self)} "
                    "tokens. Give one value a token."
                )

    def replace(self, **changes: Any) -> "Sentence":
        """Return a copy in which the named constructor arguments are changed."""
        facts = {name: getattr(self, name, None) for name in Sentence.__slots__}
        return Sentence(**{"tokens": self, **facts, **changes})

    def copy(self) -> "Sentence":
        """Return a copy that keeps the facts."""
        return self.replace()

    def __repr__(self) -> str:
        facts = "".join(
            f", {name}={value!r}"
            for name in ("domain", "language", "task")
            if (value := getattr(self, name)) is not None
        )
        return f"Sentence({list(self)!r}{facts})"


class SideData:
    """A corpus that is not aligned with X, wrapped to be passed to ``fit``.

    Cross-validation slices any fit parameter that happens to be as long as X.
    This wrapper has no length, so it always arrives whole.

    Parameters
    ----------
    X : sentences, documents or rows
    y : their labels, default=None

    Examples
    --------
    >>> SideData([["gr8", "game"]]).X
    [['gr8', 'game']]
    """

    def __init__(self, X: Any, y: Any = None) -> None:
        self.X = _reusable(X)
        self.y = _reusable(y)

    def __repr__(self) -> str:
        return f"SideData(<{'unlabelled' if self.y is None else 'labelled'}>)"


def _reusable(data: Any) -> Any:
    """Return data that every fold can read: the first would use up a generator."""
    return list(data) if isinstance(data, Iterator) else as_pandas(data)


def check_side_data(value: object, name: str) -> SideData:
    """Return the fit parameter `name` if it is `SideData`, and explain if not."""
    if not isinstance(value, SideData):
        raise TypeError(
            f"Pass {name}=SideData(...), not a bare {type(value).__name__}: "
            "cross-validation silently slices any fit parameter that happens to "
            "be as long as X."
        )
    return value
