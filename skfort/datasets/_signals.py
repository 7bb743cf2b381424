"""Keystroke logs and eye-tracking tables."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from skfort._utils import checked
from skfort.corpus import Sentence
from skfort.datasets._registry import fetch_folder, find_archive, registry
from skfort.io import KeystrokeLog, WordLog, read_gaze, read_keystrokes

LogSource = Literal[
    "argumentation", "villani", "typeshift", "aalto", "scriptlog", "tprdb"
]


@checked
def fetch_keystrokes(
    source: LogSource = "argumentation",
) -> list[KeystrokeLog | WordLog]:
    """Fetch public keystroke logs.

    Each typist's name starts with that of the source, so sources can be pooled.

    ``"argumentation"``
        89 English essays by second-language undergraduates, from Inputlog. Ten more
        logs, which record other windows, are never downloaded. Tian, Kim and Crossley
        (2024); MIT licence.
    ``"villani"``
        55 typists' free English answers, cut at 500 keys; a few are offensive. Villani
        et al. (2006), in the subset of Monaco and Tappert; for non-commercial research.
    ``"typeshift"``
        43 typists' free English answers, as timed words with automatic parts of
        speech. Adam Goodkind and Louisiana Tech University; no licence is stated.
    ``"aalto"``
        30 typists who copy English sentences. Dhakal, Feit, Kristensson and Oulasvirta
        (2018); for non-commercial use with attribution.
    ``"scriptlog"``
        Two German texts. Mahlow, Ulasik and Tuggener (2022); MIT licence.
    ``"tprdb"``
        Nine translations into Dutch from LeConTra. Vanroy and Macken (2022); CC BY 4.0.

    Parameters
    ----------
    source : str, default="argumentation"
        One of the six names above.

    Returns
    -------
    list of KeystrokeLog, or of WordLog for "typeshift"
        A log for each typist and session.
    """
    encoding = "cp1252" if source == "aalto" else "utf-8"
    logs = read_keystrokes(_fetch_files(f"keystrokes-{source}"), encoding=encoding)
    return [replace(log, typist=f"{source}-{log.typist}") for log in logs]


def fetch_gaze() -> list[Sentence]:
    """Fetch 800 English sentences with the time that readers spent on each word.

    The measures are averaged over readers and scaled from 0 to 100, so they are not
    milliseconds.

    Credit: the CMCL 2021 shared task (Hollenstein et al. 2021), from the ZuCo corpora
    (Hollenstein et al. 2018, 2020). No licence is stated: it was released for research.

    Returns
    -------
    list of Sentence
        As from `skfort.io.read_gaze`.
    """
    return read_gaze(_fetch_files("eyetracking-cmcl2021"))


def _fetch_files(corpus: str) -> list[Path]:
    """Return a corpus's archive from ``$SKFORT_DATA``, or else each of its files."""
    entry = registry("signals")[corpus]
    archive = find_archive(corpus, entry)
    return [archive] if archive else list(fetch_folder(corpus, entry))
