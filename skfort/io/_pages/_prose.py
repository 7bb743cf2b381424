"""Finding the prose in a parsed page, and the text that its mark-up covers.

*Clutter* is whatever is not prose: navigation, controls, notices and hidden text.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

# The first piece of text, the piece after the last, the kind and the target.
Mark = tuple[int, int, str, str | None]


class Prose(NamedTuple):
    """A page's paragraphs, the text nodes that they consist of, and marks on those."""

    paragraphs: list[str]
    pieces: list[str]
    marks: list[Mark]


# The roles of elements. They are compared by identity.
_INLINE, _BLOCK, _TABLE, _CELL = "inline", "block", "table", "cell"
_BREAK, _SUPERSCRIPT, _LINK = "break", "superscript", "link"
# The text of these is left out. A gap leaves a space, and a block ends the paragraph.
_SKIP, _GAP, _DROP_BLOCK = "skip", "gap", "drop block"
_TAGS_BY_ROLE = {
    _BLOCK: """address article blockquote body center dd details dialog div dl dt
        fieldset figcaption figure form h1 h2 h3 h4 h5 h6 header hgroup hr legend li
        main ol p section summary ul""",
    _SKIP: """-comment datalist link meta noembed noframes noscript rp rt script
        style template title""",
    _GAP: """audio button canvas iframe img input label math object select svg textarea
        video""",
    _DROP_BLOCK: "aside caption footer menu nav pre search xmp",
    _TABLE: "table",
    _CELL: "td th",
    _BREAK: "br",
    _SUPERSCRIPT: "sup",
    _LINK: "a",
    "bold": "b strong",
    "italic": "cite dfn em i",
}
_ROLES = {tag: role for role, tags in _TAGS_BY_ROLE.items() for tag in tags.split()}
UNREAD_TAGS = {
    t for t, role in _ROLES.items() if role in (_SKIP, _GAP, _DROP_BLOCK, _TABLE)
}
_KINDS = {_LINK, "bold", "italic"}
_ROLE_IF_CLUTTER = {
    **dict.fromkeys((_BLOCK, _DROP_BLOCK, _TABLE, _CELL), _DROP_BLOCK),
    _GAP: _GAP,
}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_PROSE_TAGS = {"p", *_HEADINGS}

_CLUTTER_ATTRIBUTES = {"aria-hidden", "class", "hidden", "id", "role", "style"}
_ARIA_CLUTTER = re.compile(
    r"banner|button|complementary|contentinfo|(alert)?dialog|menu(bar)?|navigation"
    r"|search|table|tablist|toolbar|tooltip|doc-(backlink|endnotes|noteref|toc)"
)
_COOKIE_NOTICE = r"""
    (cookie|gdpr)s?[-_]?(banner|bar|consent|notice|popup|law-info-bar)
    | onetrust-(consent|banner)-sdk | cybotcookiebotdialog | cc-window | didomi-host
"""
# These must match a whole class name or id, so that "has-sidebar" is kept.
_NAMED_CLUTTER = re.compile(
    rf"""((site|main|top|page|global|primary|mobile|left|right)[-_]?)?
        (nav|navbar|navigation|menu|sidebar|footer|masthead|breadcrumbs?)
    | (site|global)[-_]?header | dropdown-menu | pagination | toc | skip-link
    | headerlink | footnote-(back)?ref(erence)? | markdown-alert-title | katex
    | material-(icons|symbols)(-\w+)? | sr-only | visually-?hidden | screen-reader-text
    | {_COOKIE_NOTICE}
    # MediaWiki
    | catlinks | hatnote | navbox | noprint | printfooter | references | reflist
    | refbegin | mwe-math-element | magnify | sitesub
    | contentsub | mw-(editsection|jump|jump-link|ref|references-wrap|indicators)
    | infobox | wikitable | [acfiot]mbox | sistersitebox | mbox-small
    | pagelib_(collapse_table_container|edit_section_link_container)""",
    re.VERBOSE | re.IGNORECASE,
)
_COOKIE_ID = re.compile(_COOKIE_NOTICE, re.VERBOSE | re.IGNORECASE)
# Tailwind and Bootstrap hide on a phone what they show on a wider screen.
_SHOWN_WHEN_WIDE = re.compile(r"(d-)?(sm|md|lg|[2x]?xl)[:-](block|flex|grid|inline)")
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_TITLE_CLASS = re.compile(r"(article|entry|post)[-_]+header")
_CITATION = re.compile(r"\s*(\[[^][]{1,40}\][\s,]*)+")
_NUMBERS = re.compile(r"[-−]?\d+([,–-] ?\d+)*")
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_NOTE_SIGN = re.compile(r"\[\w{1,4}\]|[¶§#*†‡^↑↩🔗\ufe0e\ufe0f]+")
_WORD = re.compile(r"\w")
_SENTENCE_END = re.compile(
    r"""[.!?…։؟۔።][)”"’]*(?=\s*$)  # At the end, or between a long word and a capital.
    | (?<=[^\W\d]{4})[.!?։؟۔።](?=\s+[^\W\da-z]) | [。！？।]""",
    re.VERBOSE,
)
# A text this long is prose even in a script that has no full stop.
_LONG_TEXT = 100


@lru_cache(4096)
def _is_clutter_name(tag: str, value: str) -> bool:
    """Tell whether a class or an id names something other than prose."""
    names = value.split()
    is_hidden = "hidden" in names or "d-none" in names
    if is_hidden and not any(map(_SHOWN_WHEN_WIDE.match, names)):
        return True
    if names[:1] == ["math"] and len(names) > 1:  # As in "math display".
        return True
    # Pandoc's <span class="citation"> holds words that belong to the sentence.
    if "citation" in names and (tag != "span" or len(names) > 1):
        return True
    if tag == "sup" and "reference" in value:
        return True
    return any(map(_NAMED_CLUTTER.fullmatch, names))


def _is_hidden(attributes: dict[str, Any]) -> bool:
    return bool(
        attributes.get("hidden", "until-found") != "until-found"
        or ("style" in attributes and _HIDING_STYLE.search(attributes["style"] or ""))
    )


def _is_clutter(tag: str, attributes: dict[str, Any]) -> bool:
    """Tell whether an element's attributes hide it, or say that it is not prose."""
    if (names := attributes.get("class")) and _is_clutter_name(tag, names):
        return True
    if name := attributes.get("id"):
        # The id of a heading or a section names its subject, so it is not checked.
        if tag in ("div", "ul", "ol", "table", "td") and _is_clutter_name(tag, name):
            return True
        if tag == "section" and _COOKIE_ID.fullmatch(name):
            return True
    if (role := attributes.get("role")) and _ARIA_CLUTTER.fullmatch(role.lower()):
        return True
    return attributes.get("aria-hidden") == "true" or _is_hidden(attributes)


def _is_note_sign(link: Any) -> bool:
    return bool(_NOTE_SIGN.fullmatch(link.text(strip=True)))


def _has_headers(table: Any) -> bool:
    """Tell whether a table names its columns or rows, as a table of data does."""
    if table.attributes.get("role") in ("presentation", "none"):
        return False
    n_headers = 0
    for part in table.iter():
        for row in part.iter():
            n_headers += sum(cell.tag == "th" for cell in row.iter())
            if n_headers > 1 or part.tag in ("thead", "caption"):
                return True
    return False


def _count_sentences(text: str) -> int:
    """Estimate the number of sentences. A number, name or abbreviation has none."""
    if text.isascii() and len(text.split(maxsplit=1)) < 2:
        return 0
    return len(_SENTENCE_END.findall(text)) or len(text.strip()) >= _LONG_TEXT


class _CellStart(NamedTuple):
    """How much of the page had been read when a table's cell opened."""

    n_paragraphs: int
    n_pieces: int
    n_marks: int
    n_sentences: int
    has_main: bool


class _ProseCollector:
    """Gathers the paragraphs of a page, as its elements open and close."""

    def __init__(self) -> None:
        self.paragraphs: list[str] = []
        self.pieces: list[str] = []
        self.marks: list[Mark] = []
        # Where the present paragraph begins among the pieces and the marks.
        self.start = self.first_mark = 0
        # The outermost open element of each kind: its first piece and its target.
        self.open_marks: dict[str, tuple[int, str | None]] = {}
        self.block = ""
        self.in_main = self.has_main = self.in_superscript = False
        self.in_section = 0
        self.last_break = -1
        # For each open table, how many sentences make one of its cells prose.
        self.tables: list[int] = []
        self.cells: list[_CellStart] = []
        self.n_sentences = 0

    def end_paragraph(self) -> None:
        pieces, marks, start = self.pieces, self.marks, self.start
        if start == len(pieces):
            return
        for kind in self.open_marks:  # They continue in the next paragraph.
            first, target = self.open_marks[kind]
            marks.append((first, len(pieces), kind, target))
        text = "".join(pieces[start:])
        if text.isspace() or self.has_main > self.in_main or self._is_menu():
            del pieces[start:], marks[self.first_mark :]
        else:
            if self.in_main > self.has_main:  # Drop the text before the main part.
                pieces[:start] = [""] * start
                self.paragraphs, self.has_main = [], True
            self.paragraphs.append(text)
            if self.cells:
                self.n_sentences += self.block in _HEADINGS or _count_sentences(text)
        self._start_paragraph()

    def _start_paragraph(self) -> None:
        self.start, self.first_mark = len(self.pieces), len(self.marks)
        self.last_break = -1
        for kind in self.open_marks:
            self.open_marks[kind] = self.start, self.open_marks[kind][1]

    def _is_menu(self) -> bool:
        """Tell whether the paragraph has links, but no word outside them."""
        at, n_links = self.start, 0
        for start, stop, kind, _ in self.marks[self.first_mark :]:
            if kind is _LINK:
                if _WORD.search("".join(self.pieces[at:start])):
                    return False
                at, n_links = stop, n_links + 1
        if n_links <= (self.block in _PROSE_TAGS):
            return False
        return not _WORD.search("".join(self.pieces[at:]))

    def _break_line(self) -> None:
        if self.last_break >= 0 and "".join(self.pieces[self.last_break :]).isspace():
            self.end_paragraph()
        else:
            self.last_break = len(self.pieces)
            self.pieces.append("\n")

    def enter(self, node: Any, tag: str, role: str, attributes: dict[str, Any]) -> str:
        """Open an element. Return the role to pass to `leave`, or `_SKIP`."""
        if role is _BLOCK:
            return self._enter_block(tag, attributes)
        if role is _SUPERSCRIPT:
            return _INLINE if self.in_superscript else self._enter_superscript(node)
        if role is _TABLE:
            return self._enter_table(node)
        if role is _CELL and self.tables:
            self.end_paragraph()
            sizes = len(self.paragraphs), len(self.pieces), len(self.marks)
            self.cells.append(_CellStart(*sizes, self.n_sentences, self.has_main))
            return _CELL
        if role is _BREAK:
            self._break_line()
        elif role is _GAP and not _is_hidden(attributes):
            self.pieces.append(" ")
        elif role is _DROP_BLOCK and not _is_hidden(attributes):
            self.end_paragraph()
        return _SKIP

    def _enter_table(self, table: Any) -> str:
        """Open a table, unless it clearly holds data. It may serve only as layout."""
        self.end_paragraph()
        has_headers = _has_headers(table)
        if has_headers and table.css_first("p, br") is None:
            return _SKIP
        self.tables.append(2 if has_headers else 1)
        return _TABLE

    def _leave_cell(self) -> None:
        """Close a cell, and discard its text if that was not prose."""
        cell = self.cells.pop()
        is_prose = self.n_sentences - cell.n_sentences >= self.tables[-1]
        if not is_prose and self.has_main == cell.has_main:
            del self.paragraphs[cell.n_paragraphs :], self.pieces[cell.n_pieces :]
            del self.marks[cell.n_marks :]
            self.n_sentences = cell.n_sentences
            self._start_paragraph()

    def _enter_superscript(self, node: Any) -> str:
        """Tell a citation mark from an exponent or an ordinal's ending."""
        text, around = node.text(), node.parent.attributes.get("href") or ""
        is_linked = around.startswith("#") or node.css_first("[href*='#']")
        if is_linked or _CITATION.fullmatch(text):
            return _SKIP
        if not _NUMBERS.fullmatch(text):
            self.in_superscript = True
            return _SUPERSCRIPT
        if not "".join(self.pieces[-1:]).endswith((*'.,;:!?”"',)):
            self.pieces.append(text.translate(_SUPERSCRIPT_DIGITS))  # 10³ is not 103.
        return _SKIP

    def _enter_block(self, tag: str, attributes: dict[str, Any]) -> str:
        self.end_paragraph()
        self.block = tag
        if not self.in_main and (tag == "main" or attributes.get("role") == "main"):
            self.in_main = True
            return "main"
        if tag in ("article", "section"):
            self.in_section += 1
            return "section"
        if tag == "header" and not (self.in_main or self.in_section):
            is_title = _TITLE_CLASS.search(attributes.get("class") or "")
            return _BLOCK if is_title else _SKIP
        return _SKIP if tag == "dialog" and "open" not in attributes else _BLOCK

    def leave(self, opened: str) -> None:
        if opened is _SUPERSCRIPT:
            self.in_superscript = False
        else:
            self.end_paragraph()
            self.block = ""
            if opened == "main":
                self.in_main = False
            elif opened == "section":
                self.in_section -= 1
            elif opened is _CELL:
                self._leave_cell()
            elif opened is _TABLE:
                self.tables.pop()


def find_prose(body: Any) -> Prose:
    """Return the prose of a page's main part, or of the whole page if it has none."""
    page = _ProseCollector()
    pieces, marks, open_marks = page.pieces, page.marks, page.open_marks
    # An explicit stack, because pages can nest deeper than Python's recursion limit.
    stack: list[tuple[Any, str]] = []
    node = None if body is None else body.first_child
    # Most elements are inline. For speed, this loop handles those without a call.
    while node is not None or stack:
        if node is None:
            node, role = stack.pop()
            if role in open_marks:
                start, target = open_marks.pop(role)
                marks.append((start, len(pieces), role, target))
            elif role is not _INLINE:
                page.leave(role)
        elif (text := node.text_content) is not None:
            pieces.append(text)
        else:
            tag, attributes = node.tag, node.attributes
            role = _ROLES.get(tag, _INLINE)
            if not _CLUTTER_ATTRIBUTES.isdisjoint(attributes) and _is_clutter(
                tag, attributes
            ):
                role = _ROLE_IF_CLUTTER.get(role, _SKIP)
            if role in _KINDS:
                target = attributes.get("href")
                if target and target[0] == "#" and _is_note_sign(node):
                    role = _SKIP
                elif role in open_marks or (role is _LINK and not target):
                    role = _INLINE
                else:
                    open_marks[role] = len(pieces), target
            elif role is not _INLINE and role is not _SKIP:
                role = page.enter(node, tag, role, attributes)
            if role is not _SKIP:
                stack.append((node, role))
                node = node.first_child
                continue
        node = node.next
    page.end_paragraph()
    return Prose(page.paragraphs, pieces, marks)
