"""Reading word-level eye-tracking tables."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from skfort._utils import Option
from skfort.corpus import Sentence
from skfort.io._files import FormatError
from skfort.io._members import Member, Source, read_members
from skfort.io._sheet import Header, Sheet, find_header, with_columns, wrong_columns

_MEASURES = {
    "total_time": "trt totaltime totalreadingtime tft totalfixationduration dwelltime "
    "iadwelltime wordtotalreadingtime",
    "first_fixation": "ffd firstfixation firstfixationduration "
    "iafirstfixationduration wordfirstfixationduration",
    "first_pass": "gd firstpass fprt gazeduration iafirstrundwelltime wordgazeduration",
    "go_past": "gpt gopast gopasttime rpd iaregressionpathduration wordgopasttime",
    "n_fixations": "nfix nfixations fixationcount iafixationcount wordfixationcount",
    "fixation_share": "fixprop fixationshare",
}
_TEXTS = {
    "word": "word token ialabel",
    "sentence": "sentenceid sentid sentence trialindex trial itemid item textid",
    "reader": "reader participant participantid subject subjectid subj ppnr "
    "recordingsessionlabel",
}
_PLACE = {"position": "wordid wordindex wordnumber iaid"}
_ROLES = {role: names.split() for role, names in (_TEXTS | _PLACE | _MEASURES).items()}
_EXPECTED = (
    "a column of words, one of sentence ids and a measure, such as 'word', "
    "'sentence_id' and 'TRT'. Name yours, as in ",
    Option("columns", {"total_time": "dwell"}),
)
_NAME_READERS = (
    "Expected one row for each reader and word. Name the column of readers, as in ",
    Option("columns", {"reader": "who"}),
    ".",
)
# A full stop may mark an abbreviation, so it is split off only the last word.
_INNER = re.compile(r"""([("“‘\[]*)(.+?)([)"”\],;:!?]*)""")
_LAST = re.compile(r"""([("“‘\[]*)(.+?)([)"”’'\],;:!?.]*)""")


def read_gaze(
    source: Source, *, columns: Mapping[str, str] | None = None, encoding: str = "utf-8"
) -> list[Sentence]:
    """Read an eye-tracking table, with a row of reading times for each word.

    Such tables keep punctuation on the word, as it was on the screen. The reader splits
    it off, so that tokens look as they do in tagged corpora. It gets no reading times.

    Parameters
    ----------
    source : str, path, list of paths or DataFrame
        A file, which may be gzipped, or a folder or archive of ``.csv`` and ``.tsv``
        files.
    columns : mapping of str to str, default=None
        Your table's names for any of ``word``, ``sentence``, ``reader``, ``position``
        (in the sentence) and the measures below. The usual names are known.
    encoding : str, default="utf-8"
        The files' text encoding.

    Returns
    -------
    list of Sentence
        With ``meta["reader"]``, and as ``extras`` those of ``total_time``,
        ``first_fixation``, ``first_pass``, ``go_past``, ``n_fixations`` and
        ``fixation_share`` that the table has. A missing value is None.

    See Also
    --------
    skfort.signals.GazeLabeler : Turns a measure into labels.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "gaze.csv"
    >>> _ = path.write_text("sentence_id,word,TRT\\n1,Dogs,210\\n1,bark.,340\\n")
    >>> [sentence] = read_gaze(path)
    >>> sentence, sentence.extras
    (Sentence(['Dogs', 'bark', '.']), {'total_time': [210.0, 340.0, None]})
    """
    roles = with_columns(_ROLES, columns)
    sentences = []
    for member in read_members(source, (".csv", ".tsv"), encoding):
        header = find_header(member.data, roles)
        found = set(header.columns)
        if not (found >= {"word", "sentence"} and found & set(_MEASURES)):
            raise wrong_columns(member.name, header, *_EXPECTED)
        header.check_given(member.name, columns)
        sentences += _read_table(member, header)
    if not sentences:
        raise FormatError(f"{source!s:.200} holds no table with a row for each word.")
    return sentences


def _refuse_scattered(sheet: Sheet, offsets: np.ndarray, readers: list[str]) -> None:
    """Refuse a sentence id that recurs after another, as in a second reading."""
    last_lines: dict[str, int] = {}
    for reader, (start, stop) in zip(readers, pairwise(offsets), strict=True):
        if sheet.lines[start] < last_lines.get(reader, 0):
            sheet.refuse(
                sheet.lines == last_lines[reader],
                "this row's sentence id was used before another sentence. Give each "
                "sentence its own id. ",
                *_NAME_READERS,
            )
        last_lines[reader] = sheet.lines[stop - 1]


def _read_table(member: Member, header: Header) -> list[Sentence]:
    sheet = Sheet(member.data, member.name, header, list(_TEXTS))
    sheet.refuse(sheet.mapped("sentence", str.strip, object) == "", "expected an id.")
    offsets, groups = sheet.group(["reader", "sentence"])
    if "position" in sheet:
        sentence = np.repeat(offsets[:-1], np.diff(offsets))
        sheet.keep(np.lexsort([sheet.numbers("position"), sentence]))
        sheet.refuse(
            (np.diff(sheet.numbers("position"), prepend=np.nan) == 0)
            & (sentence != np.arange(len(sheet))),
            "this word's position occurs twice in its sentence. ",
            *_NAME_READERS,
        )
    else:
        _refuse_scattered(sheet, offsets, [reader for reader, _ in groups])
    words = sheet.mapped("word", lambda t: t.strip().removesuffix("<EOS>"), object)
    sheet.refuse(words == "", "expected a word, but its cell is empty.")
    measures = {}
    for name in filter(sheet.__contains__, _MEASURES):
        values = sheet.numbers(name)
        sheet.refuse((values < 0) | np.isinf(values), f"expected {name} of 0 or more.")
        # Punctuation gets the row -1, and so the final None.
        measures[name] = [*np.where(np.isnan(values), None, values).tolist(), None]  # type: ignore[call-overload]
    sentences = []
    for (reader, _), (start, stop) in zip(groups, pairwise(offsets), strict=True):
        tokens, rows = [], []
        for row in range(start, stop):
            parts = (_LAST if row == stop - 1 else _INNER).fullmatch(words[row])
            before, word, after = parts.groups() if parts else ("", words[row], "")
            tokens += [*before, word, *after]
            rows += [-1] * len(before) + [row] + [-1] * len(after)
        extras = {name: [cells[r] for r in rows] for name, cells in measures.items()}
        meta = {"reader": reader or member.stem}
        sentences.append(Sentence(tokens, extras=extras, meta=meta))
    return sentences
