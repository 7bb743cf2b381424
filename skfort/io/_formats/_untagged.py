"""The formats without tags: a sentence a line, raw text, and pages."""

from collections.abc import Sequence

from skfort.corpus import TextSource
from skfort.io._files import FilePath, refuse_zero_bytes
from skfort.io._pages._read import (
    HTML_SUFFIXES,
    MARKDOWN_SUFFIXES,
    read_html,
    read_markdown,
)
from skfort.io._stream._parser import FormatParser, ParsedPiece
from skfort.io._stream._pieces import cut_prose
from skfort.io._stream._sentences import Fact
from skfort.io._text import split_text


class LinesParser(FormatParser):
    """Reads one sentence a line, with spaces or tabs between its tokens."""

    format = "lines"

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        refuse_zero_bytes(text, self.name, self.line)
        lines = text.replace("\t", " ").split("\n")
        # Not `str.split()`, which also splits at a no-break space.
        rows = enumerate((line.split(" ") for line in lines), self.line)
        X = [self.builder.build(n, filter(None, row)) for n, row in rows if any(row)]
        return ParsedPiece(X, None, len(lines) - 1)


class RawTextParser(FormatParser):
    """Splits raw text into sentences and tokens."""

    format = "text"

    def cut(self, text: str, idle: bool) -> int:
        return cut_prose(text, idle)

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        refuse_zero_bytes(text, self.name, self.line)
        X = split_text(text, **self.builder.constant_facts)
        for sentence in X:  # All the pieces are one document, as in `read_text`.
            sentence.source = TextSource(
                text, sentence.source.bounds, self.builder.file
            )
        return ParsedPiece(X, None, text.count("\n"))


class PageParser(FormatParser):
    """Hands over the sentences of a page, which can only be read whole."""

    def __init__(
        self, path: FilePath, format: str, facts: Sequence[Fact], encoding: str | None
    ) -> None:
        self.format = format
        super().__init__(path, facts)
        options = self.builder.constant_facts
        if encoding:
            options = options | {"encoding": encoding}
        read = read_html if format == "html" else read_markdown
        self._sentences = read(path, **options)

    def parse(self, text: str, meta: bool = True) -> ParsedPiece:
        return ParsedPiece(self._sentences, None, 0)


PAGE_SUFFIXES = {"html": HTML_SUFFIXES, "markdown": MARKDOWN_SUFFIXES}
