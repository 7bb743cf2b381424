"""Finding the prose in a parsed page, and what its links and emphasis cover."""

import re
from functools import lru_cache
from typing import Any

# The first piece of text, the piece after the last, the kind and the target.
Mark = tuple[int, int, str, str | None]
Paragraph = tuple[list[str], list[Mark]]

_INLINE, _BLOCK, _BREAK, _DROP, _DROP_BLOCK, _LINK, _BOLD, _ITALIC = (
    *("inline", "block", "break", "drop", "drop block"),
    *("link", "bold", "italic"),
)
_TAGS_BY_ROLE = {
    _BLOCK: """address article blockquote body center dd details dialog div dl dt
        fieldset figcaption figure form h1 h2 h3 h4 h5 h6 header hgroup hr legend li
        main ol p section summary ul""",
    _DROP: """-comment audio button canvas datalist iframe img input label link math
        meta noembed noframes noscript object rp rt script select style svg template
        textarea title video""",
    _DROP_BLOCK: "aside footer menu nav pre search table xmp",
    _BREAK: "br",
    _LINK: "a",
    _BOLD: "b strong",
    _ITALIC: "cite dfn em i",
}
_ROLES = {tag: role for role, tags in _TAGS_BY_ROLE.items() for tag in tags.split()}
_PROSE_TAGS = {"p", "h1", "h2", "h3", "h4", "h5", "h6"}

_ARIA_CLUTTER = re.compile(
    r"banner|button|complementary|contentinfo|(alert)?dialog|menu(bar)?|navigation"
    r"|search|table|tablist|toolbar|tooltip|doc-(backlink|endnotes|noteref|toc)"
)
# Whole class names and ids, so that a wrapper like "has-sidebar" is not one.
_NAMED_CLUTTER = re.compile(
    r"""((site|main|top|page|global|primary|mobile|left|right)[-_]?)?
        (nav|navbar|navigation|menu|sidebar|footer|masthead|breadcrumbs?)
    | (site|global)[-_]?header | dropdown-menu | pagination | toc | skip-link
    | cookie[-_]?(banner|bar|consent|notice) | headerlink | footnote-(back)?ref(erence)?
    | hidden | d-none | sr-only | visually-?hidden | screen-reader-text
    # MediaWiki
    | catlinks | hatnote | navbox | noprint | printfooter | references | reflist
    | refbegin | citation | sistersitebox | mwe-math-element | magnify | sitesub
    | contentsub | mw-(editsection|jump|jump-link|ref|references-wrap|indicators)
    | pagelib_(collapse_table_container|edit_section_link_container)""",
    re.VERBOSE | re.IGNORECASE,
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_CITATION = re.compile(r"\s*(\[[^][]{1,40}\][\s,]*)+")
_NOTE_SIGN = re.compile(r"\[\w{1,4}\]|[¶§#*†‡^↑↩\ufe0e\ufe0f]+")
_WORD = re.compile(r"\w")


@lru_cache(4096)
def _names_clutter(names: str) -> bool:
    return any(map(_NAMED_CLUTTER.fullmatch, names.split()))


def _is_clutter(tag: str, attributes: dict[str, str | None]) -> bool:
    """Tell whether an element's attributes hide it, or say that it is not prose."""
    for name, value in attributes.items():
        if name == "class":
            found: Any = value and _names_clutter(value)
        elif name == "id":  # Headings and sections are named after their subject.
            found = value and tag in ("div", "ul", "ol") and _names_clutter(value)
        elif name == "style":
            found = value and _HIDING_STYLE.search(value)
        elif name == "role":
            found = value and _ARIA_CLUTTER.fullmatch(value.lower())
        else:
            found = name == "hidden" or (name == "aria-hidden" and value == "true")
        if found:
            return True
    return False


def _is_citation(sup: Any) -> bool:
    """Tell a raised citation mark from an exponent or an ordinal's ending."""
    around = sup.parent.attributes.get("href") or ""
    return bool(
        _CITATION.fullmatch(sup.text())
        or around.startswith("#")
        or sup.css_first("a[href^='#']")
    )


class _Page:
    """Gathers the paragraphs of a page, as its elements open and close."""

    def __init__(self) -> None:
        self.paragraphs: list[Paragraph] = []
        self.main: list[Paragraph] = []
        self.pieces: list[str] = []
        self.marks: list[Mark] = []
        # The outermost open element of each kind: its first piece and its target.
        self.open_marks: dict[str, tuple[int, str | None]] = {}
        self.block = ""
        self.in_main = self.is_raised = False
        self.in_article = 0
        self.last_break = -1

    def end_paragraph(self) -> None:
        pieces, marks = self.pieces, self.marks
        for kind, (start, target) in self.open_marks.items():
            marks.append((start, len(pieces), kind, target))
            self.open_marks[kind] = 0, target
        if "".join(pieces).strip() and not (marks and self._is_menu()):
            (self.main if self.in_main else self.paragraphs).append((pieces[:], marks))
        pieces.clear()
        self.marks, self.last_break = [], -1

    def _is_menu(self) -> bool:
        """Tell whether the paragraph has links, but no word outside them."""
        at = n_links = 0
        for start, stop, kind, _ in self.marks:
            if kind == _LINK:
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

    def enter(self, node: Any, tag: str) -> str | None:
        """Return what `leave` must close, or None if the element is to be skipped."""
        role = _ROLES.get(tag, _INLINE)
        if role is _DROP:
            return None
        attributes = node.attributes
        if tag == "sup" and "reference" in (attributes.get("class") or ""):
            return None
        if role is _DROP_BLOCK or (attributes and _is_clutter(tag, attributes)):
            is_shown = "hidden" not in attributes and "style" not in attributes
            if role is _DROP_BLOCK or (role is _BLOCK and is_shown):
                self.end_paragraph()
            return None
        if role is _BLOCK:
            return self._enter_block(tag, attributes)
        if role is _BREAK:
            self._break_line()
            return None
        if tag == "sup" and not self.is_raised:
            self.is_raised = not _is_citation(node)
            return "sup" if self.is_raised else None
        if role is _INLINE or role in self.open_marks:
            return _INLINE
        target = attributes.get("href") if role is _LINK else None
        if role is _LINK and not target:
            return _INLINE
        if target and target[0] == "#" and _NOTE_SIGN.fullmatch(node.text(strip=True)):
            return None
        self.open_marks[role] = len(self.pieces), target
        return role

    def _enter_block(self, tag: str, attributes: dict[str, Any]) -> str | None:
        if self.pieces:
            self.end_paragraph()
        self.block = tag
        if not self.in_main and (tag == "main" or attributes.get("role") == "main"):
            self.in_main = True
            return "main"
        if tag == "article":
            self.in_article += 1
            return "article"
        is_banner = tag == "header" and not (self.in_main or self.in_article)
        is_closed = tag == "dialog" and "open" not in attributes
        return None if is_banner or is_closed else _BLOCK

    def leave(self, opened: str) -> None:
        if opened in self.open_marks:
            start, target = self.open_marks.pop(opened)
            self.marks.append((start, len(self.pieces), opened, target))
            return
        if opened == "sup":
            self.is_raised = False
            return
        if self.pieces:
            self.end_paragraph()
        self.block = ""
        if opened == "main":
            self.in_main = False
        elif opened == "article":
            self.in_article -= 1


def find_prose(body: Any) -> list[Paragraph]:
    """Return the paragraphs of a page's main part, or of all if it names none."""
    page = _Page()
    add_text, enter = page.pieces.append, page.enter
    # A stack of our own, as pages can nest deeper than Python's calls.
    stack: list[tuple[Any, str]] = []
    node = body.first_child
    while node is not None or stack:
        if node is None:
            node, opened = stack.pop()
            if opened is not _INLINE:
                page.leave(opened)
        elif (tag := node.tag) == "-text":
            add_text(node.text_content)
        elif entered := enter(node, tag):
            stack.append((node, entered))
            node = node.first_child
            continue
        node = node.next
    page.end_paragraph()
    return page.main or page.paragraphs
