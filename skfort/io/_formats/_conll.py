"""Plain CoNLL columns, TSV and CSV, and sentences of ``word/TAG`` pairs."""

from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate

from skfort._utils import as_list, collector_paused
from skfort.corpus import Sentences, TagLists
from skfort.io._columns._blanks import spell_blanks
from skfort.io._columns._draft import ColumnDraft, check_column_names
from skfort.io._columns._pairs import Unfold, find_unfolder, unfold
from skfort.io._columns._parser import ColumnParser
from skfort.io._columns._ragged import find_padder
from skfort.io._columns._roles import N_SAMPLED_SENTENCES, ColumnRoles
from skfort.io._columns._rows import TokenRows
from skfort.io._columns._sniffer import N_SAMPLED_LINES, SniffedDialect
from skfort.io._columns._syntax import DECLARATION, declare_columns, declared_columns
from skfort.io._files import (
    FilePath,
    FormatError,
    error_at,
    open_text,
    refuse_zero_bytes,
    suffix_of,
)
from skfort.io._spans._read import refuse_span_file
from skfort.io._stream._corpus import Columns, Corpus, CorpusStream
from skfort.io._stream._parser import Column, CorpusLayout, ParsedPiece
from skfort.io._stream._pieces import cut_at_blank_line, cut_at_line
from skfort.io._stream._sentences import Fact
from skfort.io._writing import check_corpus


def read_conll(
    path: FilePath,
    column: Columns | None = -1,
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
        The file, which is gzipped if its name ends in ``.gz``.
    column : int, str, list or None, default=-1
        The column with the tags, counted from 0 or named, or None for untagged
        text. ``_`` or an empty cell is an unknown tag, and is read as None, but among
        span tags that have no ``O`` it is ``O``. With -1, a column named ``tag`` or
        ``label`` goes before the last one, and so does the tag column of Universal
        NER. Where the last column may well hold something else, such as heads or
        nested spans, an error lists the columns to choose from. A list of columns
        gives each token a tuple.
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
        The encoding of the file.

    Returns
    -------
    X : list of Sentence
        The sentences.
    y : list of lists of tags, or None
        Their tags, unless `column` is None.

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
        extras = as_list(extras)
    # In one piece, so that all of the text has a say in quoting and in the header.
    with open_text(path, encoding) as file:
        text = file.read()
    if text.startswith(("{", "[")) or suffix_of(path) == ".ann":
        refuse_span_file(path, encoding)
    kind = PairsParser if find_unfolder(text) else ConllParser
    parser = kind(path, (domain, language, task), token_column, extras)
    return CorpusStream(parser, [text]).read(column)


class ConllParser(ColumnParser):
    """Reads columns whose dialect and roles it learns from the first piece."""

    format = "conll"
    suffixes: tuple[str, ...] = (".conll", ".tsv", ".csv", ".iob", ".iob2", ".bio")
    _roles: ColumnRoles | None = None
    _first_rows: TokenRows | None = None  # Cut by `learn`, and kept for `parse`.
    _pad: Callable[[str], str] = str

    def cut(self, text: str, idle: bool) -> int:
        text = text[: cut_at_line(text)]
        try:
            dialect = self._dialect if self._roles else SniffedDialect(text, self.name)
            if not dialect.id_columns and (end := cut_at_blank_line(text)):
                return end
            rows = TokenRows(self._pad(text), dialect, self.line)
        except FormatError:  # `parse` will report it.
            return len(text)
        # The last sentence of a table may go on in the text that is yet to come.
        n_lines = int(rows.end_lines[-2]) if len(rows) > 1 else 0
        return sum(map(len, text.split("\n")[:n_lines])) + n_lines

    def learn(self, text: str) -> bool:
        self._pad = find_padder(text) or str
        text = self._pad(text)
        self._dialect = dialect = SniffedDialect(text, self.name)
        self._first_rows = rows = TokenRows(text, dialect)
        if len(rows):
            self._roles = ColumnRoles(rows, self.name, self.token_column)
            columns: list[Column] = [*(dialect.names or range(dialect.width))]
            tokens, separator = columns[self._roles.tokens], dialect.separator or "\t"
            self.layout = CorpusLayout(self.format, columns, tokens, separator)
        return len(rows) > 0

    def find(self, column: Column) -> int:
        return self._roles.find(column) if self._roles else 0

    def choose_tags(self, column: Column) -> None:
        self.use_tags(self._roles.find_tags(column) if self._roles else column, column)

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        rows, self._first_rows = self._first_rows, None
        if rows is None:
            refuse_zero_bytes(text, self.name, self.line)
            rows = TokenRows(
                self._pad(text), self._dialect, self.line, compiled=not meta
            )
        for line, boundary in rows.boundaries.items():
            is_declaration = boundary.startswith(DECLARATION)
            if is_declaration and declared_columns(boundary) != self._dialect.names:
                problem = "the columns must be declared on the first line, and stay so."
                raise error_at(self.name, self.line + line, problem)
        if self._roles and self._roles.numbered:
            rows.drop_non_words(0)
        words = rows.column(self._roles.tokens) if self._roles else []
        return self.read_rows(rows, words, meta)


class PairsParser(ConllParser):
    """Reads one sentence a line, as in ``The/DT dog/NN``, by making columns of it."""

    format = "pairs"
    suffixes = ()

    def cut(self, text: str, idle: bool) -> int:
        return cut_at_line(text)

    def learn(self, text: str) -> bool:
        refuse_zero_bytes(text, self.name)
        self._unfold: Unfold = find_unfolder(text) or unfold
        return super().learn(self._unfold(text, self.name, 1))

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        refuse_zero_bytes(text, self.name, self.line)
        columns = "" if self._first_rows else self._unfold(text, self.name, self.line)
        return super().parse(columns, meta)._replace(n_lines=text.count("\n"))


@collector_paused()
def write_conll(
    path: FilePath, X: Sentences, y: TagLists | None = None, *, comments: bool = True
) -> None:
    """Write sentences as tab-separated columns, replacing the file in one step.

    The token comes first, then any extras, then the tag, which is ``_`` if unknown.
    With extras, a ``# global.columns`` line names the columns.

    Parameters
    ----------
    path : str or path
        The file, which is gzipped if its name ends in ``.gz``.
    X : sentences
        The sentences to write.
    y : one list of tags a sentence, default=None
        Their tags, if they have any.
    comments : bool, default=True
        Whether to write each sentence's facts and ``meta``, as text. Dicts and lists
        in ``meta`` are left out. Turn it off for programs that know no comments.

    Raises
    ------
    ValueError
        If something would not be read back the same, such as a set of tags or a
        token with a tab. The file is then left as it was.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "tiny.conll"
    >>> write_conll(path, [["New York", "calling"]], [["B-LOC", None]])
    >>> path.read_text()
    'New York\\tB-LOC\\ncalling\\t_\\n\\n'
    """
    X, tags = check_corpus(X, y)
    tags, top = spell_blanks(tags, "tag")
    if tags is None:
        tags = [[None] * len(sentence) for sentence in X]
    draft = ColumnDraft(path, X, tags, comments)
    names = [*(name.lower() for name in draft.extras), "tag"]
    check_column_names(["form", *names])
    table = {"form": X} | draft.cells(names)
    doubtful = set(range(_count_sampled(X)))
    if len(doubtful) < len(X):
        doubtful |= draft.doubtful_sentences(names)

    def first_change(top: str) -> str | None:
        parser = ConllParser("a sample of it", extras=draft.extras)
        return draft.first_change(top, table, sorted(doubtful), parser, -1)

    change = None
    # Declaring the columns also keeps a token from passing for a header or a number.
    if draft.extras or first_change(top):
        top = declare_columns(table) + top
        change = first_change(top)
    draft.save(top, table, change)


def _count_sampled(X: list[list[str]]) -> int:
    """Return from how many of the first sentences `read_conll` learns the layout."""
    for count, n_tokens in enumerate(accumulate(map(len, X)), 1):
        if count >= N_SAMPLED_SENTENCES and n_tokens >= N_SAMPLED_LINES:
            return count
    return len(X)
