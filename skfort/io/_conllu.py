"""Reading CoNLL-U and CoNLL-U Plus."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, repeat
from sys import intern

from skfort.corpus import collector_paused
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


@collector_paused()
def parse_conllu(
    lines: Iterable[str], collector: Collector, column: str | None, extras: list[str]
) -> Corpus:
    """Read the lines of a CoNLL-U file."""
    path = collector.path
    names: Sequence[str] = COLUMNS
    y = []
    for start, block in _blocks(lines):
        if block[0].startswith(DECLARATION):
            names = declared_columns(block.pop(0))
            start += 1
        n_comments = _count_comments(block, names)
        collector.add_comments(block[:n_comments])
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
    start, declared = 1, False
    for blank, run in groupby(lines, str.isspace):
        block = list(run)
        declared = declared or block[0].startswith(DECLARATION)
        if declared and not blank:
            # Joined CoNLL-U Plus files may have no blank line between them.
            cuts = [i for i, line in enumerate(block) if line.startswith(DECLARATION)]
            for first, last in pairwise(sorted({0, *cuts, len(block)})):
                yield start + first, block[first:last]
        elif not blank:
            yield start, block
        start += len(block)


def _count_comments(lines: list[str], names: Sequence[str]) -> int:
    # Where the first column is not the ID, a row can start with a hashtag.
    tabs = None if "id" in names[:1] else len(names) - 1
    for count, line in enumerate(lines):
        if line[0] != "#" or (line[1:2] != " " and line.count("\t") == tabs):
            return count
    return len(lines)


@lru_cache(maxsize=256)
def _word_ids(n_words: int) -> list[str]:
    return [str(number) for number in range(1, n_words + 1)]


class _Cells:
    """The words of one sentence, in one flat list from which columns are sliced."""

    def __init__(
        self, lines: list[str], names: Sequence[str], path: FilePath, start: int
    ) -> None:
        self.names, self.path, self.start = names, path, start
        self.width = len(names)
        if set(map(str.count, lines, repeat("\t"))) != {self.width - 1}:
            lines = [self._trim(line, index) for index, line in enumerate(lines)]
        text = "".join(lines)
        self.has_spaces = " " in text
        self.cells = text.removesuffix("\n").replace("\n", "\t").split("\t")
        if "id" in names and (ids := self["id"]) != _word_ids(len(lines)):
            self._keep_words(ids)

    def __getitem__(self, name: str) -> list[str]:
        try:
            cells = self.cells[self.names.index(str(name).lower()) :: self.width]
        except ValueError:
            raise FormatError(
                f"{self.path} has no column {name!r}. Name one of {list(self.names)}."
            ) from None
        return [cell.strip(" ") for cell in cells] if self.has_spaces else cells

    def _trim(self, line: str, index: int) -> str:
        """Return a line without its trailing empty cells, if those are all it adds."""
        row = line.removesuffix("\n").split("\t")
        if len(row) < self.width or "".join(row[self.width :]).strip():
            problem = (
                f"CoNLL-U has {self.width} columns separated by tabs, but "
                f"{line.rstrip()!r:.60} has {len(row)}. Mend the line or, if the file "
                "has other columns, read it with read_conll."
            )
            raise error_at(self.path, self.start + index, problem)
        return "\t".join(row[: self.width]) + "\n"

    def _keep_words(self, ids: list[str]) -> None:
        expected, n_words = _word_ids(len(ids)), 0
        for index, id_ in enumerate(ids):
            if id_ == expected[n_words]:
                n_words += 1
            elif NOT_A_WORD.fullmatch(id_):
                del self.cells[n_words * self.width : (n_words + 1) * self.width]
            else:
                problem = (
                    f"the word ID is {id_!r:.30} where CoNLL-U has {n_words + 1}. "
                    "Put a blank line between sentences and none inside them or, if "
                    "the file has other columns, read it with read_conll."
                )
                raise error_at(self.path, self.start + index, problem)
