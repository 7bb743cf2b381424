"""Writing CoNLL-U and plain columns.

Neither format can escape anything. So before they touch the file, the writers read back
every sentence that is in doubt, and refuse what would change.
"""

from typing import Any

from skfort._utils import collector_paused
from skfort.io._columns._blanks import spell_blanks
from skfort.io._columns._conll import parse_conll
from skfort.io._columns._conllu import COLUMNS, parse_conllu, word_ids
from skfort.io._columns._doubts import doubtful_rows, first_rows
from skfort.io._columns._draft import Draft, as_text
from skfort.io._columns._source import restore, source_columns
from skfort.io._files import FilePath, suffix_of, write_atomically
from skfort.io._records import Collector, Corpus, declare_columns, plus_column
from skfort.io._writing import check_corpus


@collector_paused()
def write_conllu(
    path: FilePath,
    X: Any,
    y: Any = None,
    column: str = "upos",
    *,
    comments: bool = True,
) -> None:
    """Write sentences as CoNLL-U, replacing the file in one step.

    Extras go to the columns of their names, and None is written as ``_``. A sentence
    from `read_conllu` whose words are unchanged also gets back its multiword ranges,
    its empty nodes and the columns that were not read.

    Any name outside the standard ten adds a column, such as ``SKFORT:NER`` for
    ``"ner"``. That makes the file CoNLL-U Plus, so its name cannot end in ``.conllu``.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    X : sentences
    y : one list of tags a sentence, default=None
    column : str, default="upos"
        The column for `y`.
    comments : bool, default=True
        Whether to write each sentence's facts and ``meta``, as text. Dicts and lists
        in ``meta`` are left out.

    Raises
    ------
    ValueError
        If something would not be read back the same, such as a set of tags or a
        token with a tab. The file is then left as it was.

    Examples
    --------
    >>> from skfort import Sentence
    >>> path = getfixture("tmp_path") / "tiny.conllu"
    >>> write_conllu(path, [Sentence(["Hi"], language="eng")], [["INTJ"]])
    >>> print(path.read_text())
    # language = eng
    1   Hi  _   INTJ    _   _   _   _   _   _
    """
    X, y = check_corpus(X, y)
    y, unknown = spell_blanks(y, column := column.lower())
    draft, kept = Draft(X, y, comments), source_columns(X)
    wanted = [name.lower() for name in draft.extras] + [column] * (y is not None)
    given = [plus_column(name, [*dict.fromkeys([*COLUMNS, *kept])]) for name in wanted]
    _check_names(["id", "form", *given])
    is_plain = suffix_of(path) == ".conllu"
    others = [name for name in kept if name in given or (kept[name] and not is_plain)]
    names = list(dict.fromkeys([*COLUMNS, *others, *given]))
    if is_plain and len(names) > len(COLUMNS):
        raise ValueError(
            f"CoNLL-U has no column {names[len(COLUMNS)]!r}, so {path} would not be "
            "valid. Name it .conllup, or use a standard column such as 'xpos'."
        )
    values = dict(zip(given, draft.values, strict=True))
    cells = {name: as_text(rows) for name, rows in values.items()}
    cells.update(id=[word_ids(len(sentence)) for sentence in draft.X], form=draft.X)
    table = [cells.get(name) for name in names]

    def parse(text: str, collector: Collector) -> Corpus:
        tags = None if y is None else column
        return parse_conllu([text], collector, tags, draft.extras)

    top = declare_columns(names) * (len(names) > len(COLUMNS)) + unknown
    rows = sorted(doubtful_rows(draft.X, draft.notes, values))
    change = draft.first_change(top + draft.sample(table, rows), parse, rows)
    text = draft.render(table, range(len(X)))
    if kept and not change:
        text = restore(text, X, names, given)
    _save(path, top + text, change)


@collector_paused()
def write_conll(
    path: FilePath, X: Any, y: Any = None, *, comments: bool = True
) -> None:
    """Write sentences as tab-separated columns, replacing the file in one step.

    The token comes first, then any extras, then the tag, which is ``_`` if unknown.
    With extras, a ``# global.columns`` line names the columns.

    Parameters
    ----------
    path : str or path
        Gzipped if it ends in ``.gz``.
    X : sentences
    y : one list of tags a sentence, default=None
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
    >>> write_conll(path, [["New York", "calling"]], [["PROPN", None]])
    >>> path.read_text()
    'New York\\tPROPN\\ncalling\\t_\\n\\n'
    """
    X, y = check_corpus(X, y)
    y, unknown = spell_blanks(y, "tag")
    draft = Draft(X, [[None] * len(s) for s in X] if y is None else y, comments)
    names = ["form", *(name.lower() for name in draft.extras), "tag"]
    _check_names(names)
    values = dict(zip(names[1:], draft.values, strict=True))
    table = [X, *map(as_text, draft.values)]

    def parse(text: str, collector: Collector) -> Corpus:
        return parse_conll(text, collector, -1, None, {n: n for n in draft.extras})

    rows = [*first_rows(X)]
    if len(rows) < len(X):
        rows = sorted({*rows, *doubtful_rows(X, draft.notes, values)})
    sample, top, change = draft.sample(table, rows), unknown, None
    # Names also settle tokens that would pass for a header or for row numbers.
    if X and (draft.extras or draft.first_change(top + sample, parse, rows)):
        top = declare_columns(names) + unknown
        change = draft.first_change(top + sample, parse, rows)
    text = sample if len(rows) == len(X) else draft.render(table, range(len(X)))
    _save(path, top + text, change)


def _check_names(names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1 or name.split() != [name]:
            raise ValueError(
                f"Each column needs a one-word name of its own, but they would be "
                f"{names}. Rename or drop the extra {name!r}."
            )


def _save(path: FilePath, text: str, change: str | None) -> None:
    try:
        if not change:
            with write_atomically(path) as file:
                file.write(text)
            return
    except UnicodeEncodeError as error:
        change = f"{error.object[error.start]!a} is half of a character"
    raise ValueError(
        f"{path} was not written. {change}. Change it, or use write_jsonl for what "
        "columns cannot hold."
    )
