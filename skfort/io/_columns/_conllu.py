"""Reading CoNLL-U and CoNLL-U Plus."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby, pairwise

from skfort._utils import Option, as_list, collector_paused
from skfort.corpus import flatten
from skfort.io._columns._blanks import fill_blanks
from skfort.io._columns._source import Reading
from skfort.io._files import FilePath, FormatError, error_at, open_text
from skfort.io._records import (
    DECLARATION,
    NOT_A_WORD,
    QUOTED_SIGNS,
    Collector,
    ColumnReader,
    Corpus,
    Fact,
    Places,
    declared_columns,
    find_column,
)

COLUMNS = (
    *("id", "form", "lemma", "upos", "xpos"),
    *("feats", "head", "deprel", "deps", "misc"),
)
_COMMENTS = re.compile(r"(?:#(?! global\.columns).*\n)*+")
_AS_CONLL = Option("format", "conll", "read_conll")
_PIECE = 2**15
_UNQUOTE = (
    "A spreadsheet adds such quotes, and CoNLL-U has none. Save the file without "
    "quoting, or mend the cells."
)


def read_conllu(
    path: FilePath,
    column: str | None = "upos",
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
        Gzipped if it ends in ``.gz``.
    column : str or None, default="upos"
        The column with the tags, such as ``"xpos"`` or ``"deprel"``, or None for
        untagged text. ``_`` is an unknown tag, and is read as None. But among features
        it is the tag ``"_"``, and among span tags that have no ``O`` it is ``O``.
    extras : str or list of str, default=()
        Further columns to keep in ``Sentence.extras``. Heads are integers, which
        count words from 1 and are 0 for the root.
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
    collector = Collector(path, (domain, language, task))
    with open_text(path, encoding) as file:
        pieces = iter(partial(file.read, _PIECE), "")
        X, y = parse_conllu(pieces, collector, column, as_list(extras))
    return X, fill_blanks(y, column, collector)


@collector_paused()
def parse_conllu(
    pieces: Iterable[str], collector: Collector, column: str | None, extras: list[str]
) -> Corpus:
    """Read the text of a CoNLL-U file, which may come in lines or any other pieces."""
    parser = _Parser(collector, column, extras)
    for paragraph in _paragraphs(pieces):
        if not paragraph:
            parser.line += 1
        elif not parser.read_regular(paragraph):
            parser.read_lines(paragraph.split("\n"))
        parser.line += 1
    return parser.reader.corpus()


def _paragraphs(pieces: Iterable[str]) -> Iterator[str]:
    """Yield the runs of text between empty lines."""
    held: list[str] = []
    for piece in pieces:
        first, *others = piece.split("\n\n")
        held.append(first)
        if others:
            yield "".join(held)
            held = [others.pop()]
            yield from others
    yield from "".join(held).split("\n\n")


@lru_cache(maxsize=256)
def word_ids(n_words: int) -> list[str]:
    """Return the IDs of a sentence's words."""
    return [str(number) for number in range(1, n_words + 1)]


class _Parser:
    """Follows the line number and the declared columns through a file."""

    def __init__(
        self, collector: Collector, column: str | None, extras: list[str]
    ) -> None:
        self.collector, self.column, self.extras = collector, column, extras
        self.reader = ColumnReader(collector, column, extras)
        self.line = 1
        self._declare(list(COLUMNS))

    def _declare(self, names: list[str]) -> None:
        self.names, self.width = names, len(names)
        self.ids = self._find("id") if "id" in names else None
        self.starts_with_id = names[:1] == ["id"]
        self.places: Places | None = None

    def _find_places(self) -> Places:
        """Look up the wanted columns, which must exist only once there is a word."""
        self.places = Places(
            self._find("form"),
            None if self.column is None else self._find(self.column),
            {name: self._find(name) for name in self.extras},
        )
        wanted = filter(None, [self.column, *self.extras])
        taken = frozenset(find_column(name, self.names) for name in wanted)
        self.reading = Reading(tuple(self.names), taken)
        return self.places

    def _find(self, name: str) -> slice:
        if (found := find_column(name, self.names)) is None:
            raise FormatError(
                f"{self.collector.path} has no column {name!r}. Name one of "
                f"{self.names}."
            )
        return slice(self.names.index(found), None, self.width)

    def read_regular(self, paragraph: str) -> bool:
        """Read comments and then rows at one go, if the paragraph is no more than that.

        A cell too many or too few would shift the IDs, so they vouch for the rows.
        """
        end = _COMMENTS.match(paragraph).end()  # type: ignore[union-attr]
        rows = paragraph[end:]
        cells = rows.replace("\n", "\t").split("\t")
        n_cells = len(cells)
        if not self.starts_with_id or n_cells % self.width or self._keep_words(cells):
            return False
        if end:
            comments = paragraph[: end - 1].split("\n")
            self.collector.add_comments(comments)
            self.line += len(comments)
        places = self.places or self._find_places()
        if '"' in rows:
            self._refuse_quoting(cells[places.tokens], self.line)
        if " " in rows:
            for at in filter(
                None, [places.tokens, places.tags, *places.extras.values()]
            ):
                cells[at] = [cell.strip(" ") or cell for cell in cells[at]]
        self.reader.add(self.line, cells, places)
        self.collector.sentences[-1].source = self.reading, paragraph, end
        self.line += n_cells // self.width
        return True

    def read_lines(self, lines: list[str]) -> None:
        """Read any lines, or say which of them is at fault."""
        for _, run in groupby(lines, lambda line: not line.strip()):
            block = list(run)
            # Joined CoNLL-U Plus files may have no blank line between them.
            cuts = [i for i, line in enumerate(block) if line.startswith(DECLARATION)]
            for first, last in pairwise(sorted({0, *cuts, len(block)})):
                if block[0].strip():
                    self._read_sentence(block[first:last], self.line + first)
            self.line += len(block)

    def _read_sentence(self, lines: list[str], start: int) -> None:
        if lines[0].startswith(DECLARATION):
            self._declare(declared_columns(lines.pop(0)))
            start += 1
        n_comments = self._count_comments(lines)
        self.collector.add_comments(lines[:n_comments])
        start += n_comments
        rows = [self._split(x, at) for at, x in enumerate(lines[n_comments:], start)]
        cells = flatten(rows)
        if fault := self._keep_words(cells):
            raise error_at(self.collector.path, start + fault[0], *fault[1:])
        if n_comments < len(lines):
            places = self.places or self._find_places()
            self._refuse_quoting(cells[places.tokens], start)
            self.reader.add(start, cells, places)
            top = "".join(line.rstrip("\t") + "\n" for line in lines[:n_comments])
            text = top + "\n".join(map("\t".join, rows))
            self.collector.sentences[-1].source = self.reading, text, len(top)

    def _refuse_quoting(self, words: list[str], line: int) -> None:
        text = self.collector.meta.get("text") or ""
        for quoted in QUOTED_SIGNS.values():
            if quoted in words and quoted not in text:
                problem = f"this sentence has the token {quoted}. {_UNQUOTE}"
                raise error_at(self.collector.path, line, problem)

    def _count_comments(self, lines: list[str]) -> int:
        # Where the first column is not the ID, a row can start with a hashtag.
        tabs = None if self.starts_with_id else self.width - 1
        for count, line in enumerate(lines):
            if line[0] != "#" or (line[1:2] != " " and line.count("\t") == tabs):
                return count
        return len(lines)

    def _split(self, line: str, number: int) -> list[str]:
        """Return the cells of a row, without any empty ones past the last column."""
        row = line.split("\t")
        if " " in line:
            row = [cell.strip(" ") or cell for cell in row]
        if len(row) < self.width or "".join(row[self.width :]).strip():
            problem = (
                f"CoNLL-U has {self.width} columns separated by tabs, but "
                f"{line.rstrip()!r:.60} has {len(row)}. Mend the line or, if the file "
                "has other columns, read it with "
            )
            raise error_at(self.collector.path, number, problem, _AS_CONLL, ".")
        return row[: self.width]

    def _keep_words(self, cells: list[str]) -> tuple[int, *tuple[object, ...]] | None:
        """Delete the rows that are no words, or return a wrong one and its fault."""
        ids = cells[self.ids] if self.ids else []
        expected = word_ids(len(ids))
        if ids == expected:
            return None
        n_words = 0
        for row, id_ in enumerate(ids):
            if id_ == expected[n_words]:
                n_words += 1
            elif NOT_A_WORD.fullmatch(id_):
                del cells[n_words * self.width : (n_words + 1) * self.width]
            elif id_.startswith('"'):
                return row, f"the row starts with {id_!r:.30}. {_UNQUOTE}"
            else:
                return (
                    row,
                    f"the word ID is {id_!r:.30} where CoNLL-U has {n_words + 1}. "
                    "Put a blank line between sentences and none inside them or, if "
                    "the file has other columns, read it with ",
                    _AS_CONLL,
                    ".",
                )
        if not n_words:
            return 0, "this sentence has no word: its rows should have the IDs 1, 2, 3."
        return None
