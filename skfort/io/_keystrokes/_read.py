"""Reading keystroke logs."""

from collections.abc import Mapping
from typing import Literal

from skfort._utils import checked
from skfort.io._files import FormatError
from skfort.io._keystrokes._idfx import is_idfx, read_idfx
from skfort.io._keystrokes._logs import KeystrokeLog, WordLog
from skfort.io._keystrokes._tables import ROLES, TaskWindow, is_log, read_table
from skfort.io._members import Source, read_members
from skfort.io._sheet import find_header, with_columns

_LOG_SUFFIXES = (".csv", ".tsv", ".kd", ".idfx")
# Essays and notes also have these suffixes, so such files are read only if logs.
_OTHER_SUFFIXES = (".txt", ".xml", ".log")


@checked
def read_keystrokes(
    source: Source,
    *,
    columns: Mapping[str, str | None] | None = None,
    time_unit: Literal["s", "ms", "us", "ns"] | None = None,
    window: str | None = None,
    encoding: str = "utf-8",
) -> list[KeystrokeLog | WordLog]:
    """Read what a keystroke logger wrote, and keep nothing but keys and times.

    The format is detected from the content: a table of presses and releases (Aalto's
    included), IDFX from Inputlog or ScriptLog, a TPR-DB ``.kd`` table, or a table of
    words with their start and end, such as TypeShift's.

    Loggers record more than the writing task. Window titles, paths, pasted text and,
    where the log names windows, all keys typed in other windows are discarded.

    Parameters
    ----------
    source : str, path, list of paths or DataFrame
        A file, which may be gzipped, a folder, or a tar or zip archive. In the last
        two, every ``.csv``, ``.tsv``, ``.kd`` and ``.idfx`` file must be a log, and
        ``.txt``, ``.xml`` and ``.log`` files are read if they are logs.
    columns : mapping of str to str, default=None
        Your table's names for any of ``press``, ``release``, ``key``, ``code``,
        ``typist``, ``session``, ``event``, ``position``, ``window``, ``word``,
        ``revisions`` and ``pos``. The usual names are known. None says that no column
        has that role.
    time_unit : {"s", "ms", "us", "ns"}, default=None
        The unit of a table's times. None means milliseconds for a table of keys, and
        seconds for a table of words.
    window : str, default=None
        A part of the title of the window to keep. None means the log's main document
        or, if nothing was typed there, the window in which the log starts, provided
        that most of the typing happened in it.
    encoding : str, default="utf-8"
        The files' text encoding.

    Returns
    -------
    list of KeystrokeLog or WordLog
        One for each typist and session. A log that names no typist gets its file's
        name, without the suffix.

    Raises
    ------
    FormatError
        If the columns are unknown or the times impossible. It names the file and line.

    See Also
    --------
    skfort.signals.KeystrokeReplay : Turns the logs into sentences.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "ann.csv"
    >>> rows = "shift,0,150", "h,100,180", "i,260,330"
    >>> _ = path.write_text("\\n".join(["keyname,timepress,timerelease", *rows]))
    >>> logs = read_keystrokes(path)
    >>> logs, logs[0].to_frame()["key"].tolist()
    ([<KeystrokeLog of typist 'ann': 3 events>], ['SHIFT', 'H', 'i'])
    """
    columns = dict(columns or {})
    task_window = TaskWindow(window, "window" in columns)
    named = {role: name for role, name in columns.items() if name is not None}
    roles = {
        role: names
        for role, names in with_columns(ROLES, named).items()
        if role in named or role not in columns
    }
    logs: list[KeystrokeLog | WordLog] = []
    for member in read_members(source, _LOG_SUFFIXES + _OTHER_SUFFIXES, encoding):
        if member.suffix == ".idfx" or is_idfx(member.data):
            logs.append(read_idfx(member, window))
            continue
        header = find_header(member.data, roles)
        if member.is_named or member.suffix in _LOG_SUFFIXES or is_log(header):
            header.check_given(member.name, named)
            logs += read_table(member, header, time_unit, task_window)
    if not logs:
        names = ", ".join(map(str, source)) if isinstance(source, list) else str(source)
        raise FormatError(
            f"{names:.200} holds no keystrokes. Expected IDFX files, or tables with a "
            "header and a row for each key."
        )
    return logs
