"""Reading HTML and Markdown into sentences that keep their links and emphasis."""

import re
import warnings
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

from skfort._utils import InputWarning, Option, collector_paused, require
from skfort.corpus import Sentence
from skfort.io._files import FilePath, FormatError, open_bytes, open_text, suffix_of
from skfort.io._members import as_paths, files_in
from skfort.io._pages._markup import place_marks
from skfort.io._pages._prose import UNREAD_TAGS, Prose, find_prose
from skfort.io._splitter import Splitter

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
MARKDOWN_SUFFIXES = (".md", ".markdown")
# YAML or TOML front matter starts with a key. Without one, "---" is a horizontal rule.
_FRONT_MATTER = re.compile(
    r"""\A\s*(---|\+\+\+)[ \t]*\n (?=(?:\s*+\#.*+)*+\s*+(?:\[|[\w"'. -]+[:=]))
    (?:.*\n)*? (?:\1|\.\.\.)[ \t]*$""",
    re.VERBOSE | re.MULTILINE,
)


def read_html(
    source: FilePath | Iterable[FilePath],
    *,
    domain: str | None = None,
    language: str | None = None,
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
    domain, language, task : str, default=None
        As in `split_text`.
    encoding : str, default=None
        The pages' text encoding. None chooses it as a browser does, from what each page
        declares or else from its bytes.

    Returns
    -------
    list of Sentence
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
    web = require("w3lib.encoding", "text")

    def read(path: Path) -> str | bytes:
        if encoding is not None:
            return _read(path, encoding)
        with open_bytes(path) as file:
            data = file.read()
        codec = web.html_encoding(None, data)
        if b"\0" in data[:1024] and not codec.startswith("utf-16"):
            raise FormatError(
                f"{path} holds null bytes. If it is a page, pass its encoding, as in ",
                Option("encoding", "utf-16-le"),
                ".",
            )
        if codec == "utf-8":  # The parser reads UTF-8 bytes, so decoding wastes time.
            return data.removeprefix(BOM_UTF8)
        return web.html_to_unicode(None, data)[1]

    return _read_pages(source, HTML_SUFFIXES, read, domain, language, task)


def read_markdown(
    source: FilePath | Iterable[FilePath],
    *,
    domain: str | None = None,
    language: str | None = None,
    task: str | None = None,
    encoding: str = "utf-8",
) -> list[Sentence]:
    """Read the prose of Markdown files, with its links, bold and italics.

    The text is rendered as CommonMark, and then read like a page by `read_html`.
    Tables, ``$$`` blocks, front matter and footnote marks are left out. Needs the
    ``[text]`` extra.

    Parameters
    ----------
    source : path or list of paths
        Files, which may be gzipped, or folders to search for ``.md`` and
        ``.markdown`` files.
    domain, language, task : str, default=None
        As in `split_text`.
    encoding : str, default="utf-8"
        The files' text encoding.

    Returns
    -------
    list of Sentence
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
        options_update={"maxNesting": 100, "alerts": True, "tasklists": True}
    )
    parser.enable(["table", "strikethrough"])
    parser.use(require("mdit_py_plugins.footnote", "text").footnote_plugin)
    formulas = require("mdit_py_plugins.dollarmath", "text").dollarmath_plugin
    # Inline formulas stay off, or "$HOME/$USER" and "$5-$6" would be dropped.
    parser.use(formulas, allow_blank_lines=False).disable("math_inline")
    parser.add_render_rule("html_inline", _render_tag)

    def read(path: Path) -> str:
        return str(parser.render(_FRONT_MATTER.sub("", _read(path, encoding))))

    return _read_pages(source, MARKDOWN_SUFFIXES, read, domain, language, task)


def _read(path: Path, encoding: str) -> str:
    with open_text(path, encoding) as file:
        return file.read()


def _render_tag(_: Any, tokens: list[Any], at: int, *__: Any) -> str:
    """Escape a tag such as "<script>" if it is never closed, or it hides the rest."""
    tag: str = tokens[at].content
    name = tag[1:-1].lower()
    if name in UNREAD_TAGS and all(t.content.lower() != f"</{name}>" for t in tokens):
        return escape(tag)
    return tag


def parse_page(html: str | bytes) -> Prose:
    """Return the prose of a page."""
    parser = require("selectolax.lexbor", "text").LexborHTMLParser
    return find_prose(parser(html, scripting=True).body)


def _files(
    source: FilePath | Iterable[FilePath], suffixes: tuple[str, ...]
) -> Iterator[tuple[Path, str]]:
    """Yield each file that is named or lies in a named folder, with its own name."""
    for given in as_paths(source):
        if "://" in str(given) or str(given).lstrip().startswith("<"):
            raise ValueError(
                f"{given!r:.60} is not a path. Only local files and folders are read, "
                "so save the page first."
            )
        root = Path(given).expanduser()
        if not root.is_dir():
            yield root, root.name
            continue
        found = [file for file in files_in(root) if suffix_of(file[1]) in suffixes]
        if not found:
            raise FormatError(f"{root} holds no file that ends in one of {suffixes}.")
        yield from found


@collector_paused()
def _read_pages(
    source: FilePath | Iterable[FilePath],
    suffixes: tuple[str, ...],
    read: Callable[[Path], str | bytes],
    domain: str | None,
    language: str | None,
    task: str | None,
) -> list[Sentence]:
    """Split the prose of each file, which `read` returns as HTML."""
    split = Splitter(language)
    sentences: list[Sentence] = []
    for path, name in _files(source, suffixes):
        prose = parse_page(read(path))
        rows, markup = place_marks(prose, split(prose.paragraphs))
        if not rows:
            warnings.warn(
                f"{path} has no prose. Navigation, scripts and data are not read.",
                stacklevel=4,
            )
        if any("\ufffd" in paragraph for paragraph in prose.paragraphs):
            problem = (
                f"{path} has characters that could not be decoded. If it declares "
                "the wrong encoding, pass the right one, such as "
            )
            warning = InputWarning(problem, Option("encoding", "cp1252"), ".")
            warnings.warn(warning, stacklevel=4)
        page = object()
        for row, spans in zip(rows, markup, strict=True):
            sentence = Sentence(row, domain=domain, language=language, task=task)
            sentence.meta = {"markup": spans, "document": name}
            sentence._file = page
            sentences.append(sentence)
    return sentences
