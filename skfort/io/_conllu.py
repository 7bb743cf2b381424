"""Reading CoNLL-U and CoNLL-U Plus."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from sys import intern

from skfort.io._files import FilePath, FormatError, error_at, open_text
from skfort.io._records import (
    DECLARATION,
    NOT_A_WORD,
    Collector,
    Corpus,
    Fact,
    as_names,
    declared_columns,
)

COLUMNS = (
    *("id", "form", "lemma", "upos", "xpos"),
    *("feats", "head", "deprel", "deps", "misc"),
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

    A sentence's tokens are its syntactic words: multiword ranges and empty nodes
    are skipped. Its comments go to ``Sentence.meta``, with the id of its document
    under ``"document"``. A ``# global.columns`` line (CoNLL-U Plus) is followed.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    column : str or None, default="upos"
        The column with the tags, such as ``"xpos"`` or ``"deprel"``, or None for
        untagged text. ``_`` is an unknown tag, and is read as None.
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
        return parse_conllu(file, collector, column, as_names(extras))


def parse_conllu(
    lines: Iterable[str], collector: Collector, column: str | None, extras: list[str]
) -> Corpus:
    """Read the lines of a CoNLL-U file."""
    path = collector.path
    names: Sequence[str] = COLUMNS
    y = []
    for start, block in _blocks(lines):
        n_comments = 0
        for line in block:
            if line.startswith(DECLARATION):
                names = declared_columns(line)
            elif _is_comment(line, names):
                collector.comment(line)
            else:
                break
            n_comments += 1
        if n_comments == len(block):
            continue
        start += n_comments
        cells = _Cells(block[n_comments:], names, path, start)
        wanted = {name: collector.values(cells[name], name, start) for name in extras}
        collector.add(start, map(intern, cells["form"]), wanted)
        if column is not None:
            y.append(collector.values(cells[column], column, start))
    return collector.sentences, None if column is None else y


def _blocks(lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each run of lines that are not blank, with the number of its first."""
    start, block = 1, list[str]()
    for line in lines:
        # Joined CoNLL-U Plus files may have no blank line between them.
        if line.isspace() or (line[0] == "#" and line.startswith(DECLARATION)):
            if block:
                yield start, block
            start, block = start + len(block), []
            if line.isspace():
                start += 1
                continue
        block.append(line)
    if block:
        yield start, block


def _is_comment(line: str, names: Sequence[str]) -> bool:
    # Where the first column is not the ID, a row can start with a hashtag.
    return line[0] == "#" and (
        line[1:2] == " " or "id" in names[:1] or line.count("\t") != len(names) - 1
    )


@lru_cache(maxsize=256)
def _word_ids(n_words: int) -> list[str]:
    return [str(number) for number in range(1, n_words + 1)]


class _Cells:
    """The words of one sentence, column by column."""

    def __init__(
        self, lines: list[str], names: Sequence[str], path: FilePath, start: int
    ) -> None:
        self.names, self.path, self.start = names, path, start
        self.rows = [line.split("\t") for line in lines]
        if set(map(len, self.rows)) != {len(names)}:
            self._check_widths(lines)
        if "id" in names and self["id"] != _word_ids(len(lines)):
            self._keep_words()

    def __getitem__(self, name: str) -> list[str]:
        try:
            index = self.names.index(str(name).lower())
        except ValueError:
            raise FormatError(
                f"{self.path} has no column {name!r}. Name one of {list(self.names)}."
            ) from None
        return [row[index].strip(" \n") for row in self.rows]

    def _check_widths(self, lines: list[str]) -> None:
        width = len(self.names)
        for index, row in enumerate(self.rows):
            if len(row) < width or "".join(row[width:]).strip():
                problem = (
                    f"CoNLL-U has {width} columns separated by tabs, but "
                    f"{lines[index].rstrip()!r:.60} has {len(row)}. Mend the line or, "
                    "if the file has other columns, read it with read_conll."
                )
                raise error_at(self.path, self.start + index, problem)

    def _keep_words(self) -> None:
        words: list[list[str]] = []
        for index, (row, id_) in enumerate(zip(self.rows, self["id"], strict=True)):
            if id_ == str(len(words) + 1):
                words.append(row)
            elif not NOT_A_WORD.fullmatch(id_):
                problem = (
                    f"the word ID is {id_!r:.30} where CoNLL-U has {len(words) + 1}. "
                    "Put a blank line between sentences and none inside them or, if "
                    "the file has other columns, read it with read_conll."
                )
                raise error_at(self.path, self.start + index, problem)
        self.rows = words
