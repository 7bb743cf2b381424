"""CoNLL-U and CoNLL-U Plus."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from skfort._utils import Option, as_list, collector_paused
from skfort.corpus import (
    Sentence,
    Sentences,
    TagLists,
    check_sentences,
    offsets_of,
    sentence_of,
    split_columns,
)
from skfort.io._columns._blanks import spell_blanks
from skfort.io._columns._dialect import Dialect
from skfort.io._columns._draft import CellTable, ColumnDraft, check_column_names
from skfort.io._columns._grid import ranges
from skfort.io._columns._parser import ColumnParser
from skfort.io._columns._rows import TokenRows
from skfort.io._columns._syntax import (
    DECLARATION,
    UNKNOWN,
    declare_columns,
    declared_columns,
    find_column,
    plus_column,
)
from skfort.io._files import FilePath, FormatError, error_at, suffix_of
from skfort.io._formats._conllu_source import (
    SourceColumns,
    restore_comments,
    restore_rows,
    source_columns,
)
from skfort.io._formats._conllu_text import describe_text
from skfort.io._stream._corpus import Columns, Corpus, read_file
from skfort.io._stream._parser import Column, CorpusLayout, ParsedPiece
from skfort.io._stream._sentences import Fact
from skfort.io._writing import check_corpus

COLUMNS = (
    *("id", "form", "lemma", "upos", "xpos"),
    *("feats", "head", "deprel", "deps", "misc"),
)
_DECLARED = re.compile(f"^{DECLARATION}.*", re.MULTILINE)
_LEADING_DECLARATION = re.compile(rf"\s*({DECLARATION}.*)")
# How a spreadsheet saves the tokens " and , even between tabs.
_QUOTED_TOKENS = frozenset(['""""', '","'])
_AS_CONLL = Option("format", "conll", "read_conll")
_UNQUOTE = (
    "A spreadsheet adds such quotes, and CoNLL-U has none. Save the file without "
    "quoting, or mend the cells."
)


def read_conllu(
    path: FilePath,
    column: Columns | None = "upos",
    *,
    extras: str | Iterable[str] = (),
    domain: Fact = None,
    language: Fact = None,
    task: Fact = None,
    encoding: str = "utf-8",
) -> Corpus:
    """Read a CoNLL-U file, the format of Universal Dependencies.

    A sentence's tokens are its syntactic words. Its comments go to ``Sentence.meta``,
    with the id of its document under ``"document"``. Multiword ranges, empty nodes and
    the other columns are kept for `write_conllu`. A ``# global.columns`` line
    (CoNLL-U Plus) is followed.

    Parameters
    ----------
    path : str or path
        The file, which is gzipped if its name ends in ``.gz``.
    column : str, list of str or None, default="upos"
        The column with the tags, such as ``"xpos"`` or ``"deprel"``, or None for
        untagged text. ``_`` is an unknown tag, and is read as None. But among features
        it is the tag ``"_"``, and among span tags that have no ``O`` it is ``O``.
        A list such as ``["upos", "feats", "lemma"]`` gives each token a tuple.
    extras : str or list of str, default=()
        Further columns to keep in ``Sentence.extras``. Heads are integers, which
        count words from 1 and are 0 for the root.
    domain, language, task : str or function, default=None
        A value for every sentence, or a function of a sentence's comments (a dict).
        By default, the comment of that name if there is one.
    encoding : str, default="utf-8"
        The encoding of the file.

    Returns
    -------
    X : list of Sentence
        The sentences.
    y : list of lists of tags, or None
        Their tags, unless `column` is None.

    See Also
    --------
    read_conll : Reads plain columns.
    write_conllu : Writes this format.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.conllu"
    >>> _ = path.write_text(
    ...     "# sent_id = blog-1\\n"
    ...     "1\\tDogs\\tdog\\tNOUN\\t_\\t_\\t2\\tnsubj\\t_\\t_\\n"
    ...     "2\\tbark\\tbark\\tVERB\\t_\\t_\\t0\\troot\\t_\\t_\\n"
    ... )
    >>> X, y = read_conllu(path, extras="head", domain=lambda c: c["sent_id"][:4])
    >>> X, y, X[0].extras
    ([Sentence(['Dogs', 'bark'], domain='blog')], [['NOUN', 'VERB']], {'head': [2, 0]})
    """
    parser = ConlluParser(path, (domain, language, task), extras=as_list(extras))
    return read_file(parser, path, column, encoding)


class _ConlluDialect(Dialect):
    """Tabs between the cells, and no quoting."""

    boundary = re.compile(rf"\s*|{DECLARATION}.*")
    boundary_starts = (*" \t\f\v\xa0\u3000", DECLARATION)

    def __init__(self, path: str, names: Sequence[str]) -> None:
        self._path, self.names, self.width = path, list(names), len(names)
        self._starts_with_id = self.names[:1] == ["id"]

    def fit(self, line: str, number: int) -> list[str]:
        cells = [cell.strip(" ") or cell for cell in line.split("\t")]
        if len(cells) < self.width or "".join(cells[self.width :]).strip():
            problem = (
                f"CoNLL-U has {self.width} columns separated by tabs, but "
                f"{line.rstrip()!r:.60} has {len(cells)}. Mend the line or, if the "
                "file has other columns, read it with "
            )
            raise error_at(self._path, number, problem, _AS_CONLL, ".")
        return cells

    def comments_in(self, text: str) -> str:
        if self._starts_with_id:
            return text
        lines = text.split("\n")[:-1]
        for count, line in enumerate(lines):
            if line[1:2] != " " and line.count("\t") == self.width - 1:
                return "\n".join([*lines[:count], ""])
        return text


class ConlluParser(ColumnParser):
    """Reads CoNLL-U, and follows any ``# global.columns`` lines in it."""

    format = "conllu"
    suffixes = (".conllu", ".conllup")
    # A tagger is quicker on large batches, and each word takes a long row here.
    chunks_per_piece = 2

    def learn(self, text: str) -> bool:
        self._follow_declaration(text, COLUMNS)
        if self.token_column is not None and self._name_of(self.token_column) != "form":
            raise FormatError(
                "The tokens of CoNLL-U are its forms. To read another column of "
                f"{self.name} as tokens, pass ",
                Option("format", "conll"),
                ".",
            )
        return not text.isspace()

    def _follow_declaration(self, text: str, names: Sequence[str]) -> None:
        """Use the columns that `text` declares at its top, or else `names`."""
        if found := _LEADING_DECLARATION.match(text):
            names = declared_columns(found[1])
        self._dialect = _ConlluDialect(self.name, names)
        self.layout = CorpusLayout(self.format, self._dialect.names, "form")

    def _name_of(self, column: Column) -> str:
        names = self.layout.columns
        is_index = isinstance(column, int) and abs(column) < len(names)
        return str(names[int(column)] if is_index else column).lower()

    def find(self, column: Column) -> int:
        names = self._dialect.names
        if (name := find_column(column, names)) is None:
            problem = f"has no column {column!r}. Name one of {names}."
            raise FormatError(f"{self.name} {problem}")
        return names.index(name)

    def choose_tags(self, column: Column) -> None:
        self._tag_name = name = "upos" if column == -1 else self._name_of(column)
        self.use_tags(find_column(name, self.layout.columns) or name, name)

    def split(self, text: str) -> Iterator[str]:
        cuts, names = {0, len(text)}, self._dialect.names
        for found in _DECLARED.finditer(text) if DECLARATION in text else ():
            if names != (names := declared_columns(found[0])):
                cuts.add(found.start())
        return (text[start:stop] for start, stop in pairwise(sorted(cuts)))

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        self._follow_declaration(text, self._dialect.names)
        if self.tag_column is not None:  # Each file may give it another namespace.
            name = self._tag_name
            self.tag_column = find_column(name, self._dialect.names) or name
        rows = TokenRows(text, self._dialect, self.line, compiled=not meta)
        if not len(rows):
            return self.read_rows(rows, [], meta)
        if "id" in self._dialect.names:
            self._keep_words(rows)
        words = rows.column(self.find("form"))
        if not _QUOTED_TOKENS.isdisjoint(words):
            self._refuse_quoting(rows, words)
        piece = self.read_rows(rows, words, meta)
        if meta:
            columns = self._source_columns()
            texts = rows.grid.texts(rows.first_lines, rows.end_lines)
            for sentence, above, own in zip(
                piece.X, rows.comments, texts, strict=False
            ):
                sentence.source = columns, above, own
        return piece

    def _source_columns(self) -> SourceColumns:
        names = self._dialect.names
        tags = None if self.tag_column is None else str(self.tag_column)
        taken = (find_column(name, names) for name in [tags, *self.extras] if name)
        return SourceColumns(tuple(names), frozenset(taken), tags)

    def _keep_words(self, rows: TokenRows) -> None:
        """Drop the rows that are no words, and check that the others count from 1."""
        column = self.find("id")
        numbers, lengths = rows.drop_non_words(column), np.diff(rows.offsets)
        expected = ranges(np.ones_like(lengths), lengths)
        doubtful = np.flatnonzero(numbers != expected)
        for row, id_ in zip(
            doubtful.tolist(), rows.column(column, doubtful), strict=True
        ):
            if id_ == str(expected[row]):
                continue
            place = self.name, rows.line_number(row)
            if id_.startswith('"'):
                raise error_at(*place, f"the row starts with {id_!r:.30}. {_UNQUOTE}")
            problem = (
                f"the word ID is {id_!r:.30} where CoNLL-U has {expected[row]}. "
                "Put a blank line between sentences and none inside them or, if the "
                "file has other columns, read it with "
            )
            raise error_at(*place, problem, _AS_CONLL, ".")
        if 0 in lengths:
            line = self.line + rows.first_lines[lengths.argmin()]
            problem = "this sentence has no word: its rows should have the IDs 1, 2, 3."
            raise error_at(self.name, line, problem)

    def _refuse_quoting(self, rows: TokenRows, words: list[str]) -> None:
        """Refuse a token that a spreadsheet may have quoted, unless the text has it."""
        for row, word in enumerate(words):
            if word in _QUOTED_TOKENS:
                index = sentence_of(rows.offsets, row)
                if not re.search(f"(?m)^# *text *=.*{word}", rows.comments[index]):
                    problem = f"this sentence has the token {word}. {_UNQUOTE}"
                    raise error_at(
                        self.name, self.line + rows.first_lines[index], problem
                    )


@lru_cache(maxsize=256)
def _word_ids(n_words: int) -> list[str]:
    return [str(number) for number in range(1, n_words + 1)]


def conllu_table(X: Sequence[list[str]], names: Iterable[str] = COLUMNS) -> CellTable:
    """Return the cells of bare sentences, which have only their IDs and forms."""
    ids = [_word_ids(len(sentence)) for sentence in X]
    return dict.fromkeys(names) | {"id": ids, "form": X}


def _with_other_columns(X: list[Any], y: Any, names: list[str]) -> tuple[Any, Any, str]:
    """Return the first column's tags and name, with the other columns as extras."""
    first, *others = split_columns(y, names, offsets_of(X))
    X = [own.copy() if isinstance(own, Sentence) else Sentence(own) for own in X]
    for name, rows in zip(names[1:], others, strict=True):
        for sentence, row in zip(X, rows, strict=True):
            cells = [None if value == UNKNOWN else value for value in row]
            sentence.extras = sentence.extras | {name: cells}
    return X, first, names[0]


@collector_paused()
def write_conllu(
    path: FilePath,
    X: Sentences,
    y: TagLists | None = None,
    column: str | Sequence[str] = "upos",
    *,
    comments: bool = True,
) -> None:
    """Write sentences as CoNLL-U, replacing the file in one step.

    Extras go to the columns of their names, and None is written as ``_``. A sentence
    from `read_conllu` whose words are unchanged also gets back its multiword ranges,
    its empty nodes and the columns that were not read. A sentence from `split_text` or
    `read_text` gets the comments ``sent_id`` and ``text``, and ``SpaceAfter=No``.

    Any name outside the standard ten adds a column, such as ``SKFORT:NER`` for
    ``"ner"``. That makes the file CoNLL-U Plus, so its name cannot end in ``.conllu``.

    Parameters
    ----------
    path : str or path
        The file, which is gzipped if its name ends in ``.gz``.
    X : sentences
        The sentences to write.
    y : one list of tags a sentence, default=None
        Their tags, if they have any.
    column : str or list of str, default="upos"
        The column for `y`, or a column for each item if its tokens have tuples.
    comments : bool, default=True
        Whether to write each sentence's facts and ``meta``, as text. Dicts and lists
        in ``meta`` are left out.

    Raises
    ------
    ValueError
        If something would not be read back the same, such as a set of tags or a
        token with a tab, or if tags that were read would be lost for want of `y`.
        The file is then left as it was.

    Examples
    --------
    >>> from skfort import Sentence
    >>> path = getfixture("tmp_path") / "tiny.conllu"
    >>> write_conllu(path, [Sentence(["Hi"], language="eng")], [["INTJ"]])
    >>> print(path.read_text())
    # language = eng
    1   Hi  _   INTJ    _   _   _   _   _   _
    """
    if not isinstance(column, str):
        X, y, column = _with_other_columns(check_sentences(X), y, list(column))
    X, tags = check_corpus(X, y)
    tags, top = spell_blanks(tags, column := column.lower())
    draft, kept = ColumnDraft(path, X, tags, comments), source_columns(X)
    wanted = [name.lower() for name in draft.extras] + [column] * (y is not None)
    given = [plus_column(name, [*dict.fromkeys([*COLUMNS, *kept])]) for name in wanted]
    check_column_names(["id", "form", *given])
    is_plain = suffix_of(path) == ".conllu"
    others = [name for name in kept if name in given or (kept[name] and not is_plain)]
    names = list(dict.fromkeys([*COLUMNS, *others, *given]))
    if len(names) > len(COLUMNS):
        if is_plain:
            raise ValueError(
                f"CoNLL-U has no column {names[len(COLUMNS)]!r}, so {path} would not "
                "be valid. Name it .conllup, or use a standard column such as 'xpos'."
            )
        top = declare_columns(names) + top
    table = conllu_table(X, names) | draft.cells(given)
    doubtful = sorted(draft.doubtful_sentences(given))
    parser = ConlluParser("a sample of it", extras=draft.extras)
    change = draft.first_change(
        top, table, doubtful, parser, None if y is None else column
    )
    text_comments, spacing = describe_text(X)
    if spacing and "misc" not in given:
        table["misc"] = spacing
    if spacing and comments:
        draft.comments = [*map(str.__add__, draft.comments, text_comments)]
    restore = None
    if kept:
        restore_comments(X, draft.comments)
        restore = partial(restore_rows, given=given, has_tags=y is not None)
    draft.save(top, table, change, restore)
