"""Reading HTML and Markdown into sentences that keep their links and emphasis."""

import os
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from skfort.corpus import Sentence, collector_paused, require
from skfort.io._files import FilePath, FormatError, open_text
from skfort.io._prose import Mark, Paragraph, find_prose
from skfort.io._text import Splitter, visible

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_MARKDOWN_SUFFIXES = (".md", ".markdown")
# A full stop inside a link of up to this many characters is part of a name.
_LONGEST_NAME = 40
# How far into a page the HTML standard looks for its encoding.
_DECLARATION_BYTES = 1024


class Markup(NamedTuple):
    """A link, or a stretch of bold or italics, over ``sentence[start:stop]``.

    Attributes
    ----------
    start, stop : int
    kind : {"link", "bold", "italic"}
    target : str or None
        Where a link points, as the page wrote it.
    """

    start: int
    stop: int
    kind: str
    target: str | None = None


def read_html(
    source: FilePath | Iterable[FilePath],
    *,
    language: str | None = None,
    domain: str | None = None,
    task: str | None = None,
    encoding: str | None = None,
) -> list[Sentence]:
    """Read the prose of saved web pages, with its links, bold and italics.

    Broken HTML is repaired as a browser repairs it. Navigation, scripts, tables,
    blocks of code, hidden elements and citation marks are left out. Nothing is
    fetched or run. Needs the ``[text]`` extra.

    Parameters
    ----------
    source : path or list of paths
        Files, which may be gzipped, or folders to search for ``.html``, ``.htm``
        and ``.xhtml`` files.
    language, domain, task : str, default=None
        As in `split_text`.
    encoding : str, default=None
        None means the one that each page declares, or else UTF-8.

    Returns
    -------
    X : list of Sentence
        ``meta["markup"]`` is a list of `Markup`, and ``meta["document"]`` is the
        file's name, or its path within a folder.

    See Also
    --------
    skfort.signals.MarkupLabeler : Turns the spans into tags and brackets.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "page.html"
    >>> _ = path.write_text("<nav>Home</nav><p>See <a href=/nyc>New York</a>.")
    >>> (sentence,) = read_html(path)
    >>> sentence, sentence.meta["markup"]
    (Sentence(['See', 'New', 'York', '.']),
     [Markup(start=1, stop=3, kind='link', target='/nyc')])
    """

    def read(path: Path) -> list[Paragraph]:
        if encoding is not None:
            return _parse(_read(path, encoding))
        # Latin-1 gives each byte back, with the errors of any other reader.
        with open_text(path, "latin-1") as file:
            data = file.buffer.read()
        paragraphs = _parse(data)
        if b"charset" not in data[:_DECLARATION_BYTES].lower() and any(
            "\ufffd" in "".join(pieces) for pieces, _ in paragraphs
        ):
            _read(path, "utf-8")  # Refuses the page, and asks for its encoding.
        return paragraphs

    return _read_pages(source, _HTML_SUFFIXES, read, language, domain, task)


def read_markdown(
    source: FilePath | Iterable[FilePath],
    *,
    language: str | None = None,
    domain: str | None = None,
    task: str | None = None,
    encoding: str = "utf-8",
) -> list[Sentence]:
    """Read the prose of Markdown files, with its links, bold and italics.

    The text is CommonMark, and reads as `read_html` reads the page that it makes.
    Tables, front matter and footnote marks are left out. Needs the ``[text]`` extra.

    Parameters
    ----------
    source : path or list of paths
        Files, which may be gzipped, or folders to search for ``.md`` and
        ``.markdown`` files.
    language, domain, task : str, default=None
        As in `split_text`.
    encoding : str, default="utf-8"

    Returns
    -------
    X : list of Sentence
        As from `read_html`.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "notes.md"
    >>> _ = path.write_text("Read *Moby Dick* first.")
    >>> read_markdown(path)[0].meta["markup"]
    [Markup(start=1, stop=3, kind='italic', target=None)]
    """
    # The preset's own limit of 20 would drop the text of a list ten levels deep.
    parser = require("markdown_it", "text").MarkdownIt(
        options_update={"maxNesting": 100}
    )
    parser.enable(["table", "strikethrough"])
    parser.use(require("mdit_py_plugins.front_matter", "text").front_matter_plugin)
    parser.use(require("mdit_py_plugins.footnote", "text").footnote_plugin)

    def read(path: Path) -> list[Paragraph]:
        return _parse(parser.render(_read(path, encoding)))

    return _read_pages(source, _MARKDOWN_SUFFIXES, read, language, domain, task)


def _read(path: Path, encoding: str) -> str:
    with open_text(path, encoding) as file:
        return file.read()


def _parse(html: str | bytes) -> list[Paragraph]:
    parser = require("selectolax.lexbor", "text").LexborHTMLParser
    body = parser(html, encoding=True, scripting=True).body
    return [] if body is None else find_prose(body)


def _files(source: Any, suffixes: tuple[str, ...]) -> Iterator[tuple[Path, str]]:
    """Yield each file that is named or lies in a named folder, with its own name."""
    for given in [source] if isinstance(source, str | os.PathLike) else source:
        if "://" in str(given) or str(given).lstrip().startswith("<"):
            raise ValueError(
                f"{given!r:.60} is not a path. Only local files and folders are read, "
                "so save the page first."
            )
        root = Path(given).expanduser()
        if not root.is_dir():
            yield root, root.name
            continue
        found = [
            (path, name)
            for path in sorted(root.rglob("*"))
            if path.name.lower().removesuffix(".gz").endswith(suffixes)
            and "/." not in "/" + (name := path.relative_to(root).as_posix())
            and path.is_file()
        ]
        if not found:
            raise FormatError(f"{root} holds no file that ends in one of {suffixes}.")
        yield from found


@collector_paused()
def _read_pages(
    source: Any,
    suffixes: tuple[str, ...],
    read: Callable[[Path], list[Paragraph]],
    language: str | None,
    domain: str | None,
    task: str | None,
) -> list[Sentence]:
    split = Splitter(language)
    sentences: list[Sentence] = []
    for path, name in _files(source, suffixes):
        found = _sentences(read(path), split)
        if not found:
            warnings.warn(
                f"{path} has no prose. Navigation, scripts and tables are not read.",
                stacklevel=4,
            )
        for sentence in found:
            sentence.language, sentence.domain, sentence.task = language, domain, task
            sentence.meta["document"] = name
        sentences += found
    return sentences


def _sentences(paragraphs: list[Paragraph], split: Splitter) -> list[Sentence]:
    """Split a page, and widen each of its marks to whole tokens."""
    rows = split("".join(pieces) for pieces, _ in paragraphs)
    # Tokens hold every character that shows, so both are measured in those.
    starts = [0, *accumulate(map(len, map("".join, rows)))]
    spans = _spans(paragraphs)
    for first, last, kind, _ in spans:
        row = bisect_right(starts, first)
        while starts[row] < last <= first + _LONGEST_NAME and kind == "link":
            rows[row - 1] += rows.pop(row)
            del starts[row]
    sentences = list(map(Sentence, rows))
    for sentence in sentences:
        sentence.meta["markup"] = []
    measured = -1
    for first, last, kind, target in spans:
        row = bisect_right(starts, first) - 1
        while starts[row] < last:
            if row != measured:
                ends = list(accumulate(map(len, rows[row])))
                measured = row
            start = bisect_right(ends, first - starts[row])
            stop = bisect_left(ends, last - starts[row], hi=len(ends) - 1) + 1
            sentences[row].meta["markup"].append(Markup(start, stop, kind, target))
            row += 1
    return sentences


def _spans(paragraphs: list[Paragraph]) -> list[Mark]:
    """Return the marks in order, counted in the characters that show on the page."""
    spans = []
    at = [0]
    for pieces, marks in paragraphs:
        at = list(accumulate(map(_width, pieces), initial=at[-1]))
        for first, last, kind, target in marks:
            if at[first] < at[last]:
                spans.append((at[first], at[last], kind, target))
    return sorted(spans, key=itemgetter(0))


def _width(text: str) -> int:
    """Count the characters of `text` that end up in tokens."""
    if text.isprintable():
        return len(text) - text.count(" ")
    return sum(map(len, visible(text).split()))
