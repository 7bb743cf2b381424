"""How each format is cut into pieces and parsed."""

from collections.abc import Iterator, Sequence
from io import StringIO
from itertools import islice
from typing import Any

from skfort._utils import Option
from skfort.corpus import FACTS, Sentence
from skfort.io._columns._conll import N_SAMPLED_SENTENCES, Column, Columns, parse_conll
from skfort.io._columns._conllu import COLUMNS, parse_conllu
from skfort.io._columns._doubts import teaches_layout
from skfort.io._columns._headers import column_name
from skfort.io._columns._pairs import Unfold, find_unfolder, unfold
from skfort.io._columns._ragged import find_padder
from skfort.io._columns._table import (
    BOUNDARY_COMMENTS,
    EMPTY_CELLS,
    Table,
    may_be_comment,
)
from skfort.io._files import FormatError, refuse_zero_bytes
from skfort.io._jsonl import decode_record, parse_jsonl
from skfort.io._records import (
    DECLARATION,
    NOT_A_WORD,
    ROW,
    declared_columns,
    find_column,
)
from skfort.io._stream import _pieces as pieces
from skfort.io._stream._base import Batch, CorpusStream
from skfort.io._stream._layout import (
    DECLARED,
    Layout,
    Words,
    conllu_layout,
    token_lines,
)
from skfort.io._text import split_text

# A comment that keeps a piece's first sentence apart from the lines put before it.
_SEAM = "skfort seam"


class _Lines(CorpusStream):
    format = "lines"

    def _parse(self, text: str) -> None:
        refuse_zero_bytes(text, self.name)
        # Not `str.split()`, which also splits at a no-break space.
        rows = (line.split(" ") for line in text.replace("\t", " ").split("\n"))
        self._collector.sentences = self._as_sentences(
            filter(None, row) for row in rows if any(row)
        )


class _Pairs(CorpusStream):
    format = "pairs"
    _unfold: Unfold = staticmethod(unfold)

    def _learn(self, text: str, tokens: Column | None) -> bool:
        self._unfold, self._tokens = find_unfolder(text) or unfold, tokens
        names = declared_columns(self._unfold("", self.name))
        self.layout = Layout(self.format, names)
        return bool(ROW.search(text))

    def _find_tags(self, column: Column) -> Column:
        is_index = isinstance(column, int) and abs(column) < len(self.columns)
        return self.columns[int(column)] if is_index else column

    def _parse(self, text: str) -> Any:
        text = self._unfold(text, self.name)
        return parse_conll(text, self._collector, self.tag_column, self._tokens, {})[1]


class _Text(CorpusStream):
    format = "text"

    def _cut(self, text: str, idle: bool) -> int:
        return pieces.cut_prose(text, idle)

    def _parse(self, text: str) -> None:
        refuse_zero_bytes(text, self.name)
        self._collector.sentences = split_text(text, **self._facts)


class Pages(CorpusStream):
    """Pages, which can only be parsed whole."""

    def __init__(self, name: str, format: str, sentences: list[Sentence]) -> None:
        self.name, self.format, self.layout = name, format, Layout(format)
        self.tag_column, self._sentences = None, sentences

    def _batches(self, column: Column | None, meta: bool) -> Iterator[Batch]:
        if column is not None:
            self._find_tags(column)
        yield Batch(self._sentences, None, "", [], 1, self)


class _JsonLines(CorpusStream):
    format = "jsonl"

    def _learn(self, text: str, tokens: Column | None) -> bool:
        try:
            record = decode_record(text.lstrip().partition("\n")[0])
        except ValueError:  # The parser will say where.
            record = {}
        keys = [key for key, value in record.items() if isinstance(value, list)]
        self.layout = Layout(self.format, keys, "tokens" if tokens is None else tokens)
        return not text.isspace()

    def _find_tags(self, column: Column) -> Column:
        return "tags" if column == -1 else str(column)

    def _parse(self, text: str) -> Any:
        column: Any = self.tag_column
        tokens = str(self.layout.tokens)
        lines = StringIO(text, newline="\n")
        return parse_jsonl(lines, self._collector, column, tokens, [])[1]


class _Conllu(CorpusStream):
    format = "conllu"
    _n_chunks = 4  # A tagger is quicker on large batches, and a word takes a long row.

    def _cut(self, text: str, idle: bool) -> int:
        return pieces.cut_at_blank_line(text, idle)

    def _learn(self, text: str, tokens: Column | None) -> bool:
        declared = text.lstrip().startswith(DECLARATION)
        top = text.lstrip().partition("\n")[0]
        self.layout = conllu_layout(declared_columns(top) if declared else COLUMNS)
        if tokens is not None and self._name(tokens) != "form":
            raise FormatError(
                f"The tokens of CoNLL-U are its forms. To read another column of "
                f"{self.name} as tokens, pass ",
                Option("format", "conll"),
                ".",
            )
        return not text.isspace()

    def _is_skimmable(self, text: str) -> bool:
        declared = declared_columns(self._prefix) or list(COLUMNS)
        return declared == self.columns and declared[0] == "id" and "form" in declared

    def _needs_comments(self, words: Words) -> bool:
        return any(key in words.keys for key in (DECLARATION, *FACTS))

    def _name(self, column: Column) -> str:
        is_index = isinstance(column, int) and abs(column) < len(self.columns)
        name = str(self.columns[int(column)] if is_index else column).lower()
        return find_column(name, self.columns) or name

    def _find_tags(self, column: Column) -> Column:
        return "upos" if column == -1 else self._name(column)

    def _parse(self, text: str) -> Any:
        column: Any = self.tag_column
        return parse_conllu([text], self._collector, column, [])[1]

    def _remember(self, batch: Batch) -> None:
        if not batch.found and DECLARATION in batch.text:
            for declaration in DECLARED.findall("\n" + batch.text):
                self._prefix = declaration + "\n"


class _Conll(CorpusStream):
    format = "conll"
    _columns: Columns | None = None
    _head, _n_head_tokens, _is_waiting = "", 0, False

    def _cut(self, text: str, idle: bool) -> int:
        is_plain = self._columns and not self.layout.boundary
        end = pieces.cut_at_blank_line(text, idle) if is_plain else 0
        return end or self._cut_table(text[: pieces.cut_at_line(text, idle)])

    def _is_skimmable(self, text: str) -> bool:
        layout = self.layout
        if not layout.columns or layout.boundary or self._is_waiting:
            return False
        empty_rows = [layout.separator.join([cell] * 2) for cell in EMPTY_CELLS]
        marks = filter(None, ("\0", layout.header, *empty_rows, *BOUNDARY_COMMENTS))
        return layout.separator in "\t " and not any(mark in text for mark in marks)

    def _needs_comments(self, words: Words) -> bool:
        return any(map(may_be_comment, words.keys.split("\n")))

    def _cut_table(self, text: str) -> int:
        """Cut a table, whose sentences may end without a blank line."""
        try:
            table = Table(self._prefix + text, self.name)
            end = pieces.cut_at_blank_line(text, False)
            if end and table.sentence_column is None:
                return end
            last = max((block.line for block in table.blocks()), default=0)
        except FormatError:  # The parser will say where.
            return len(text)
        lines = text.split("\n")[: max(0, last - 1 - self._prefix.count("\n"))]
        while lines and lines[-1].startswith("# "):
            lines.pop()
        return sum(map(len, lines)) + len(lines)

    def _learn(self, text: str, tokens: Column | None) -> bool:
        self._mend = find_padder(text) or str
        table = Table(self._mend(text), self.name)
        sample = list(islice(table.blocks(), N_SAMPLED_SENTENCES))
        if not sample:
            return False
        self._columns = columns = Columns(table, sample, tokens)
        names: Sequence[Column] = table.names or [*range(table.width)]
        separator = table.separator or "\t"
        not_words = rf'\n *"?{NOT_A_WORD.pattern}"?(?=[ \t{separator[0]}])'
        self.layout = Layout(
            self.format,
            names,
            names[columns.tokens],
            separator,
            table.header,
            not_words if columns.numbered else None,
            None if table.sentence_column is None else table.boundary().pattern,
        )
        return True

    def _find_tags(self, column: Column) -> Column:
        if isinstance(column, str):
            column = column_name(column)
        return self._columns.find_tags(column) if self._columns else column

    def _parse(self, text: str) -> Any:
        tokens = self._columns.tokens if self._columns else None
        y = parse_conll(text, self._collector, self.tag_column, tokens, {})[1]
        for sentence in self._collector.sentences[:1]:
            sentence.meta.pop(_SEAM, None)
        return y

    def _remember(self, batch: Batch) -> None:
        """Keep the lines that teach the layout, and the comments that await a row."""
        if not batch.X:
            self._prefix, self._is_waiting = self._prefix + batch.text, True
            return
        if batch.found:
            rows = batch.found[1]
        else:
            rows = token_lines(batch.text, batch.starts, batch.X, self.layout)
        if not teaches_layout(self._n_skipped, self._n_head_tokens):
            n_tokens = 0
            for sentence in batch.X:
                self._n_skipped += 1
                n_tokens += len(sentence)
                if teaches_layout(self._n_skipped, self._n_head_tokens + n_tokens):
                    break
            self._n_head_tokens += n_tokens
            kept = batch.text.split("\n", rows[n_tokens - 1] + 1)[:-1]
            self._head = self._prefix + "\n".join([*kept, ""])
        after = batch.text.rsplit("\n", batch.text.count("\n") - rows[-1])[1:]
        marks = [line for line in after if line.startswith(("#", "-DOCSTART-"))]
        self._is_waiting = bool(marks)
        self._prefix = "\n\n".join([self._head, f"# {_SEAM} =", *marks, ""])


STREAMS = {
    kind.format: kind for kind in (_Conll, _Conllu, _JsonLines, _Pairs, _Lines, _Text)
}
