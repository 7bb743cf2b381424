"""What the parser of columns needs to know about the lines of one file."""

import re
from collections.abc import Iterable, Sequence


class Dialect:
    """The separator, the columns and the special lines of a file.

    CoNLL-U has a fixed dialect. That of plain CoNLL is learnt from the file.

    Attributes
    ----------
    separator : str
        Empty if there is a single column.
    width : int
        The number of columns.
    names : list of str
        Their names in lower case, if the file gives them.
    header : str or None
        The line that names the columns.
    n_title_lines : int
        How many lines at the top of the file are skipped.
    id_columns : sequence of int
        The columns in which a new value starts a sentence. The first has the
        sentences' own ids. With none, blank lines end the sentences.
    boundary : pattern
        Matches a whole line that ends a sentence.
    boundary_starts : sequence of str
        How such a line may start, unless it is empty.
    special_characters : str
        A row that holds one of these must go through `fit`.
    """

    separator = "\t"
    width: int
    names: list[str]
    header: str | None = None
    n_title_lines = 0
    id_columns: Sequence[int] = ()
    boundary: re.Pattern[str]
    boundary_starts: Sequence[str]
    special_characters = ""

    def fit(self, line: str, number: int) -> list[str]:
        """Return the `width` cells of an irregular row, or refuse it."""
        raise NotImplementedError

    def comments_in(self, text: str) -> str:
        """Return the comments among the lines above a sentence that start with "#".

        The remaining lines are rows, whose tokens may be hashtags.
        """
        raise NotImplementedError

    def named(self, names: Iterable[str]) -> int | None:
        """Return the column with the first of these names that the file has."""
        return next((self.names.index(n) for n in names if n in self.names), None)
