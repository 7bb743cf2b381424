"""Reading plain CoNLL columns: which column holds what."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, groupby, islice, pairwise
from numbers import Integral
from operator import eq

from skfort._utils import Option, PythonOnly, as_list, collector_paused
from skfort.corpus import are_span_tags, flatten
from skfort.io._columns._blanks import fill_blanks
from skfort.io._columns._headers import (
    TAG_NAMES,
    TOKEN_NAMES,
    column_name,
    holds_spans,
    kind_of,
    seem_swapped,
)
from skfort.io._columns._pairs import find_unfolder
from skfort.io._columns._ragged import find_padder
from skfort.io._columns._table import NO_ID, Block, Table
from skfort.io._files import FilePath, FormatError, open_text
from skfort.io._records import (
    NOT_A_WORD,
    UNKNOWN,
    Collector,
    ColumnReader,
    Corpus,
    Fact,
    Places,
    find_column,
)

Column = int | str

N_SAMPLED_SENTENCES = 200
# What fills a column of heads, ids, scores or flags, or an unused one.
_NO_TAG = re.compile(r"(?i)[\W\d_]*|true|false|yes|no|space_?after=.*")
_N_ROWS_OF_FLAGS = 20


def read_conll(
    path: FilePath,
    column: Column | None = -1,
    *,
    token_column: Column | None = None,
    extras: Mapping[str, Column] | str | Iterable[str] = (),
    domain: Fact = None,
    language: Fact = None,
    task: Fact = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Read a file with one token a line and a blank line between sentences.

    Columns may be separated by tabs, spaces, commas or semicolons, and named by a
    header or a ``# global.columns`` line. Comments above a sentence go to
    ``Sentence.meta``, but ``#`` and hashtags are tokens. ``-DOCSTART-`` starts a
    document, whose number goes to ``meta["document"]``. Text with a sentence a line,
    as in ``The/DT dog/NN``, is read too.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    column : int, str or None, default=-1
        The column with the tags, counted from 0 or named, or None for untagged
        text. ``_`` or an empty cell is an unknown tag, and is read as None, but among
        span tags that have no ``O`` it is ``O``. With -1, a column named ``tag`` or
        ``label`` goes before the last one, and so does the tag column of Universal
        NER. Where the last column may well hold something else, such as heads or
        nested spans, an error lists the columns to choose from.
    token_column : int or str, default=None
        By default the column named ``form``, ``token`` or ``word``, or else the
        first that does not number the tokens.
    extras : dict of str to column, or list of names, default=()
        Further columns to keep in ``Sentence.extras``, such as ``{"pos": 1}``. The
        one called ``"head"`` is read as integers.
    domain, language, task : str or function, default=None
        A value for every sentence, or a function of a sentence's comments (a dict).
        By default, the comment of that name if there is one.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of Sentence
    y : list of lists of tags, or None if `column` is None

    See Also
    --------
    read_conllu : Reads Universal Dependencies files.
    write_conll : Writes this format.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.conll"
    >>> _ = path.write_text("#rain X O\\nin ADP O\\nOslo PROPN B-LOC\\n")
    >>> read_conll(path, domain="tweets")
    ([Sentence(['#rain', 'in', 'Oslo'], domain='tweets')], [['O', 'O', 'B-LOC']])
    >>> read_conll(path, column=1)[1]
    [['X', 'ADP', 'PROPN']]
    """
    if not isinstance(extras, Mapping):
        extras = {name: name for name in as_list(extras)}
    with open_text(path, encoding) as file:
        text = file.read()
    collector = Collector(path, (domain, language, task))
    if unfold := find_unfolder(text):
        text = unfold(text, path)
    elif pad := find_padder(text):
        text = pad(text)
    X, y = parse_conll(text, collector, column, token_column, extras)
    return X, fill_blanks(y, column, collector)


@collector_paused()
def parse_conll(
    text: str,
    collector: Collector,
    column: Column | None,
    token_column: Column | None,
    extras: Mapping[str, Column],
) -> Corpus:
    """Read the text of a file of columns."""
    table = Table(text, collector.path)
    blocks = table.blocks()
    sample = list(islice(blocks, N_SAMPLED_SENTENCES))
    reader = ColumnReader(collector, column, extras)
    if not sample:
        return reader.corpus()
    columns = Columns(table, sample, token_column)
    places = Places(
        table.column(columns.tokens),
        None if column is None else table.column(columns.find_tags(column)),
        {name: table.column(columns.find(where)) for name, where in extras.items()},
    )
    for line, comments, cells in chain(sample, blocks):
        if comments:
            collector.add_comments(comments)
        if columns.numbered and not "".join(cells[:: table.width]).isdecimal():
            rows = table.rows(cells)
            cells = flatten(row for row in rows if not NOT_A_WORD.fullmatch(row[0]))
        reader.add(line, cells, places)
    return reader.corpus()


class Columns:
    """What each column of a table holds, judged by its first sentences."""

    def __init__(
        self, table: Table, sample: list[Block], token_column: Column | None
    ) -> None:
        self.table = table
        cells = flatten(block.cells for block in sample)
        self.cells = [cells[table.column(index)] for index in range(table.width)]
        named = table.named(TOKEN_NAMES)
        self.numbered = table.width > 1 and _counts_tokens(self.cells[0], table.width)
        if token_column is not None:
            self.tokens = self.find(token_column)
        else:
            self.tokens = int(self.numbered) if named is None else named
            self._check_tokens()
        self.numbered &= self.tokens > 0 and table.sentence_column != 0
        if len(sample) == 1 and table.sentence_column is None:
            self._check_one_sentence()

    def _check_tokens(self) -> None:
        cells, last = self.cells[self.tokens], self.cells[-1]
        is_id = self.table.width > 2 and (
            sum(map(eq, cells, cells[1:])) > max(3, 0.6 * len(cells))
            or sum(cell[-1:].isdecimal() for cell in cells) > 0.8 * len(cells)
        )
        is_tag = seem_swapped(cells, last)
        names = self.table.names
        kind = kind_of(names[self.tokens]) if names else None
        gaps = [(a.count(" "), b.count(" ")) for a, b in zip(cells, last, strict=True)]
        # A short sentence shows by having a tag for each word.
        has_tags = cells is not last
        is_prose = 2 * sum(a > 3 or (a == b > 0 and has_tags) for a, b in gaps) > len(
            cells
        )
        if is_prose and "form" not in names:
            raise self._error(
                f"column {self.tokens} seems to hold whole sentences, not a token a "
                "line. Save it by itself as raw text, or choose with ",
                Option("token_column"),
            )
        is_empty = 2 * cells.count("") > len(cells)
        if is_empty or (kind != "form" and (kind or is_id or is_tag)):
            raise self._error(
                f"column {self.tokens} seems to hold ids, tags or nothing. Choose "
                "the columns with ",
                Option("token_column"),
                " and ",
                Option("column"),
            )

    def _check_one_sentence(self) -> None:
        """Refuse to join rows that a column with an unfamiliar name groups."""
        for name, cells in zip(
            self.table.names[: self.tokens], self.cells, strict=False
        ):
            ids = [cell for cell in cells if not NO_ID.fullmatch(cell)]
            n_runs = len(list(groupby(ids)))
            if not kind_of(name) and 1 < n_runs == len(set(ids)) < len(cells):
                raise self._error(
                    f"no blank line ends a sentence. If the column {name!r} tells the "
                    "sentences apart, rename it to 'sentence_id'"
                )

    def _error(self, *problem: object) -> FormatError:
        names = self.table.names or [""] * self.table.width
        listing = "".join(
            f"\n  {f'{index} {name}'.strip()}: {list(dict.fromkeys(cells))[:4]!r:.70}"
            for index, (name, cells) in enumerate(zip(names, self.cells, strict=True))
        )
        return FormatError(
            f"{self.table.path}: ", *problem, f". The columns are:{listing}"
        )

    def find(self, column: Column) -> int:
        """Return the index of a column that is given by number or by name."""
        width, names = self.table.width, self.table.names
        if isinstance(column, Integral) and -width <= int(column) < width:
            return int(column) % width
        if isinstance(column, str) and (
            name := find_column(column_name(column), names)
        ):
            return names.index(name)
        raise self._error(f"there is no column {column!r}")

    def find_tags(self, column: Column) -> int:
        """Return the index of the tag column, or explain why it is unclear."""
        if column != -1:
            return self.find(column)
        names, width = self.table.names, self.table.width
        if (named := self.table.named(TAG_NAMES)) is not None:
            return named
        candidates = [
            index
            for index in range(self.tokens + 1, width)
            if index != self.table.sentence_column and any(self.cells[index])
        ]
        if not candidates:
            raise self._error(
                "no column of tags follows the tokens. ",
                PythonOnly("Pass column=None for untagged text. "),
                "Choose the columns with ",
                Option("token_column"),
                " and ",
                Option("column"),
            )
        last = candidates[-1]
        if find_unfolder("\n".join(cell for cell in self.cells[last] if " " in cell)):
            raise self._error(
                f"column {last} holds sentences of tagged words. Save it by itself"
            )
        if len(candidates) == 1 or self._alone_holds_spans(last):
            return last
        if self.numbered and width == 10:
            raise self._error(
                "this looks like CoNLL-U. Read it with ",
                Option("format", "conllu", "read_conllu"),
            )
        if self.numbered and width == 5 and holds_spans(self.cells[2]):
            return 2  # Universal NER: number, token, tag, older tag, annotator.
        if self.numbered or names or self._has_rival(candidates):
            raise self._error(
                "it is unclear which column holds the tags. Choose one with ",
                Option("column"),
            )
        return last

    def _has_rival(self, candidates: list[int]) -> bool:
        """Tell whether the last of some columns is not the most like tags."""
        *others, last = (set(self.cells[index]) for index in candidates)
        is_flag = len(last) <= 2 < max(map(len, others))
        return (
            all(map(_NO_TAG.fullmatch, last))
            or (is_flag and len(self.cells[0]) > _N_ROWS_OF_FLAGS)
            or holds_spans(last)
            or any(are_span_tags(other - {"", UNKNOWN}) for other in others)
        )

    def _alone_holds_spans(self, last: int) -> bool:
        """Tell whether a column has spans, and no other may be their outer layer."""
        tags = set(self.cells[last]) - {"O"}
        return holds_spans(self.cells[last]) and not any(
            are_span_tags(other) and (self.numbered or tags <= other)
            for other in map(set, self.cells[self.tokens + 1 : last])
        )


def _counts_tokens(cells: list[str], width: int) -> bool:
    """Tell whether a column numbers the tokens, allowing for a few slips."""
    if sum(map(str.isdecimal, cells)) < len(cells) / 4:
        return False
    cells = [cell for cell in cells if not NOT_A_WORD.fullmatch(cell)]
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    steps = sum(b == a + 1 for a, b in pairwise(numbers))
    restarts = sum(b <= 1 and b <= a for a, b in pairwise([1, *numbers]))
    return steps + restarts > 0.8 * len(cells) and (steps > 0 or width > 3)
