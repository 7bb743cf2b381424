"""A text beside its translation, line by line."""

import re
from itertools import pairwise

from skfort._utils import checked, collector_paused
from skfort.corpus import Sentence, batches, offsets_of
from skfort.io._files import (
    FilePath,
    FormatError,
    open_text,
    refuse_zero_bytes,
    suffix_of,
)
from skfort.io._parallel_tables import has_header, split_ids, two_columns
from skfort.io._text import locate_tokens

_BATCH_CHARACTERS = 1 << 22
_STOP = r"(?:,(?=\s)|[，。]|[.।۔።](?=\s*$))"
_SPACED_STOP = re.compile(rf"(?<=\S\s){_STOP}", re.MULTILINE)
_ATTACHED_STOP = re.compile(rf"(?<=[^\s.]){_STOP}", re.MULTILINE)
_SAMPLE_LINES = 2000


@checked
def read_parallel(
    source: FilePath,
    target: FilePath | None = None,
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    tokenized: bool | None = None,
    encoding: str = "utf-8",
) -> list[tuple[Sentence, Sentence]]:
    """Read a text and its translation, in which the same lines say the same.

    Parameters
    ----------
    source : str or path
        The text, such as the English one. Without `target`, each of its lines holds
        both sides, with ``|||`` or a tab between them, or as two cells of a ``.csv``
        file. A file is decompressed if its name ends in ``.gz``.
    target : str or path, default=None
        The translation, with as many lines as `source`.
    source_language, target_language : str, default=None
        Stored on each sentence of that side. They also select the rules that split
        words, as in `split_text`.
    tokenized : bool or None, default=None
        Whether spaces already separate all tokens. If not, the ``[text]`` extra is
        needed. With None, a side counts as tokenized if nearly all its commas and
        final full stops have a space before them.
    encoding : str, default="utf-8"
        The files' text encoding.

    Returns
    -------
    list of (Sentence, Sentence)
        One pair for each line, even if the line has several sentences. A blank line
        is an empty sentence, so pair ``i`` is line ``i + 1`` below any header. Blank
        lines at the end are left out, and so are a table's header and columns of IDs.

    Raises
    ------
    FormatError
        If the files differ in length or in the order of their IDs, or a line of a
        single file has not two sides.

    See Also
    --------
    read_parallel_bible : The same for two Bibles, verse by verse.
    skfort.signals.WordAligner : Finds which words translate each other.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> _ = (folder / "en.txt").write_text("It isn't far.\\n")
    >>> _ = (folder / "de.txt").write_text("Es ist nicht weit.\\n")
    >>> [(english, german)] = read_parallel(folder / "en.txt", folder / "de.txt")
    >>> list(english), list(german)
    (['It', 'is', "n't", 'far', '.'], ['Es', 'ist', 'nicht', 'weit', '.'])
    """
    if target is None:
        sources, targets = two_columns(read_lines(source, encoding), source)
    else:
        sources, targets = _read_two_files(source, target, encoding)
    if (target is None or _is_table(source, encoding)) and has_header(sources, targets):
        del sources[0], targets[0]
    while sources and not (sources[-1].strip() or targets[-1].strip()):
        del sources[-1], targets[-1]
    return list(
        zip(
            split_lines(sources, source_language, tokenized),
            split_lines(targets, target_language, tokenized),
            strict=True,
        )
    )


@collector_paused()
def split_lines(
    lines: list[str], language: str | None, tokenized: bool | None = None
) -> list[Sentence]:
    """Return the tokens of each line as one sentence."""
    if _looks_tokenized(lines) if tokenized is None else tokenized:
        return [Sentence(line.split(), language=language) for line in lines]
    sentences = []
    for part in batches(offsets_of(lines), _BATCH_CHARACTERS):
        tokens, starts, _, _ = locate_tokens(lines[part], language)
        edges = starts.searchsorted(offsets_of(lines[part])).tolist()
        sentences += [
            Sentence(tokens[first:stop], language=language)
            for first, stop in pairwise(edges)
        ]
    return sentences


def _is_table(path: FilePath, encoding: str) -> bool:
    with open_text(path, encoding) as file:
        return suffix_of(path) in (".csv", ".tsv") or "\t" in file.readline()


def _looks_tokenized(lines: list[str]) -> bool:
    sample = "\n".join(lines[:: len(lines) // _SAMPLE_LINES + 1])
    return len(_SPACED_STOP.findall(sample)) > 9 * len(_ATTACHED_STOP.findall(sample))


def read_lines(path: FilePath, encoding: str) -> list[str]:
    """Return a file's lines, with their ends."""
    with open_text(path, encoding) as file:
        lines = list(file)
    refuse_zero_bytes("".join(lines), path)
    return lines


def _read_two_files(
    source: FilePath, target: FilePath, encoding: str
) -> tuple[list[str], list[str]]:
    (source_ids, sources), (target_ids, targets) = (
        split_ids(read_lines(path, encoding), path) for path in (source, target)
    )
    # Each file may also have IDs of its own, which say nothing about the other.
    shared = set(source_ids) & set(target_ids)
    for at, (one, other) in enumerate(zip(source_ids, target_ids, strict=False), 1):
        if one and other and one != other and shared & {one, other}:
            raise FormatError(
                f"Row {at:,} has the ID {one!r} in {source}, but {other!r} in "
                f"{target}. Give both files the same rows in the same order, with no "
                "text where a translation is missing. If they do match, delete the IDs."
            )
    n_lines = min(len(sources), len(targets))
    if any(map(str.strip, sources[n_lines:] + targets[n_lines:])):
        raise FormatError(
            f"The files are of unequal length: {source} has {len(sources):,} lines, "
            f"and {target} has {len(targets):,}. Each line must translate the same "
            "line of the other file. Look for a title, or for a line that was lost or "
            "broken in two, and leave a blank line where a translation is missing."
        )
    return sources[:n_lines], targets[:n_lines]
