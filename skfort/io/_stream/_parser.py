"""The base class of the incremental parsers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from skfort._utils import Option
from skfort.corpus import Sentence
from skfort.io._files import FilePath, FormatError
from skfort.io._stream._pieces import cut_at_line
from skfort.io._stream._sentences import Fact, SentenceBuilder

Column = int | str

_MAX_SHARED_WORDS = 2**18


class CorpusLayout(NamedTuple):
    """What two texts must have in common to be joined into one file."""

    format: str
    columns: Sequence[Column] = ()  # Their names, or their numbers if they have none.
    token_column: Column = 0
    separator: str = "\t"


class ParsedPiece(NamedTuple):
    """The sentences in a piece of text."""

    X: list[Sentence]
    y: list[list[Any]] | None
    n_lines: int
    positions: Any = None  # Where the sentences are, for `TagWriter` to add tags.


class FormatParser:
    """Reads one file from top to bottom, in pieces that hold whole sentences.

    A subclass must define `parse`. The other methods suit a format that has one
    untagged sentence a line.

    Attributes
    ----------
    format : str
        The name by which users ask for the format.
    suffixes : tuple of str
        The endings of file names that imply the format.
    chunks_per_piece : int
        How many chunks of text to gather before they are parsed.
    layout : CorpusLayout
    tag_column : int, str or None
    line : int
        The line of the file on which the next piece starts.
    """

    format = ""
    suffixes: tuple[str, ...] = ()
    chunks_per_piece = 1

    def __init__(
        self,
        name: FilePath,
        facts: Sequence[Fact] = (None, None, None),
        token_column: Column | None = None,
        extras: Mapping[str, Column] | Iterable[str] = (),
    ) -> None:
        self.name, self.token_column = str(name), token_column
        self.extras: Mapping[str, Column] = (
            extras if isinstance(extras, Mapping) else {name: name for name in extras}
        )
        self.builder = SentenceBuilder(self.name, facts)
        self.layout = CorpusLayout(self.format)
        self.tag_column: Column | None = None
        self.line = 1

    def cut(self, text: str, idle: bool) -> int:
        """Return where the last whole sentence in `text` ends, or 0 if none does.

        `idle` says that a pipe has had nothing more to give for a while.
        """
        return cut_at_line(text)

    def learn(self, text: str) -> bool:
        """Learn the layout from the start of the file, and tell if that sufficed."""
        return True

    def choose_tags(self, column: Column) -> None:
        """Set `tag_column` from the user's choice, in which -1 means the default."""
        option = Option("format", self.format)
        raise FormatError(f"{self.name} has no tags if read with ", option, ".")

    def split(self, text: str) -> Iterable[str]:
        """Divide a piece wherever the layout changes within it."""
        return [text]

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        """Read the next piece. Without `meta`, ``Sentence.meta`` may stay empty."""
        raise NotImplementedError

    @cached_property
    def _known_words(self) -> dict[str, str]:
        return {}

    def share(self, words: list[str]) -> list[str]:
        """Save memory by giving equal words one object."""
        if len(self._known_words) > _MAX_SHARED_WORDS:
            self._known_words.clear()
        return [*map(self._known_words.setdefault, words, words)]

    def fill_blanks(self, y: list[list[Any]]) -> list[list[Any]]:
        """Replace None by the tag that it stands for, judged by the file so far."""
        return y
