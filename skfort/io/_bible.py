"""Two Bibles, paired by the numbers of their verses."""

import re
import unicodedata
from collections.abc import Iterator
from math import log
from typing import NamedTuple

from lxml import etree

from skfort._utils import checked
from skfort.corpus import Sentence
from skfort.io._files import FilePath, FormatError, error_at, open_bytes, suffix_of
from skfort.io._parallel import read_lines, split_lines
from skfort.io._sheet import Sheet, find_header, simplify, wrong_columns

_BOOKS = """Genesis, Exodus, Leviticus, Numbers, Deuteronomy, Joshua, Judges, Ruth,
    1 Samuel, 2 Samuel, 1 Kings, 2 Kings, 1 Chronicles, 2 Chronicles, Ezra, Nehemiah,
    Esther, Job, Psalms, Psalm, Proverbs, Ecclesiastes, Song of Solomon, Song of Songs,
    Isaiah, Jeremiah, Lamentations, Ezekiel, Daniel, Hosea, Joel, Amos, Obadiah, Jonah,
    Micah, Nahum, Habakkuk, Zephaniah, Haggai, Zechariah, Malachi, Matthew, Mark, Luke,
    John, Acts, Romans, 1 Corinthians, 2 Corinthians, Galatians, Ephesians, Philippians,
    Colossians, 1 Thessalonians, 2 Thessalonians, 1 Timothy, 2 Timothy, Titus, Philemon,
    Hebrews, James, 1 Peter, 2 Peter, 1 John, 2 John, 3 John, Jude, Revelation,
    Revelation of John"""
# The XML files know a book by the start of its English name, unless that is taken.
_BOOK_CODES = {name: name[:3] for name in map(simplify, _BOOKS.split(","))} | {
    "judges": "jdg",
    "philemon": "phm",
}
_ROMAN_NUMBER = re.compile(r"^\s*(I{1,3})\s", re.IGNORECASE)
_COLUMNS = {role: [role] for role in ("book", "chapter", "verse", "text")}
# Verses that were translated as one, such as "3-4", go under the first number.
_NUMBER = re.compile(r"\s*(\d{1,9})(?:\.0|\s*[-–]\s*(\d{1,9}))?\s*")

_Row = tuple[int, str, str, str, str]  # Line, book, chapter, verse and text.


class Verse(NamedTuple):
    """The place of a verse in any Bible."""

    book: str
    chapter: int
    number: int

    def __str__(self) -> str:
        return f"{self.book} {self.chapter}:{self.number}"


@checked
def read_parallel_bible(
    source: FilePath,
    target: FilePath,
    *,
    source_language: str | None = None,
    target_language: str | None = None,
    encoding: str = "utf-8",
) -> list[tuple[Sentence, Sentence]]:
    """Read two Bibles, and pair their verses.

    A verse that only one of them has is left out, unless the lengths show that the
    other has merged it into the verse before. Then it is merged here too. Words are
    split as in `split_text`, which needs the ``[text]`` extra.

    Parameters
    ----------
    source, target : str or path
        The Bibles. An ``.xml`` file has verses such as ``<seg id="b.MAT.1.1">``, as in
        the corpus of Christodoulopoulos and Steedman (2015). Any other file is a table
        with the columns ``Book``, ``Chapter``, ``Verse`` and ``Text``. Its books have
        English names, or those that the other file uses. A file is decompressed if
        its name ends in ``.gz``.
    source_language, target_language : str, default=None
        Stored on each sentence of that side. They also select the rules that split
        words.
    encoding : str, default="utf-8"
        The encoding of a table. An XML file states its own.

    Returns
    -------
    list of (Sentence, Sentence)
        One pair for each verse, in the order of `source`. Each sentence has its
        place, such as ``"MAT 1:1"``, in ``meta["verse"]``.

    Raises
    ------
    FormatError
        If a verse has no number or occurs twice, the Bibles share no verse, or a book
        seems to have different names in the two.

    See Also
    --------
    skfort.datasets.fetch_parallel_bible : Downloads such Bibles, and reads them.

    Examples
    --------
    >>> english, latin = (getfixture("tmp_path") / n for n in ("en.csv", "la.xml"))
    >>> _ = english.write_text("Book,Chapter,Verse,Text\\nJohn,11,35,Jesus wept.")
    >>> _ = latin.write_text('<text><seg id="b.JOH.11.35">Iesus flevit.</seg></text>')
    >>> [(source, target)] = read_parallel_bible(english, latin)
    >>> source.meta["verse"], list(source), list(target)
    ('JOH 11:35', ['Jesus', 'wept', '.'], ['Iesus', 'flevit', '.'])
    """
    ranges: dict[Verse, int] = {}
    bibles = [_read_verses(path, encoding, ranges) for path in (source, target)]
    _check_book_names(source, target, *bibles)
    pairs = _pair_verses(bibles[0], bibles[1], ranges)
    if not pairs:
        raise FormatError(
            f"{source} and {target} have no verse in common: they start with "
            f"{next(iter(bibles[0]))} and {next(iter(bibles[1]))}. Check that they "
            "hold the same books."
        )
    sources = split_lines([texts[0] for texts in pairs.values()], source_language)
    targets = split_lines([texts[1] for texts in pairs.values()], target_language)
    for verse, one, other in zip(pairs, sources, targets, strict=True):
        one.meta["verse"] = other.meta["verse"] = str(verse)
    return list(zip(sources, targets, strict=True))


def is_bible(path: FilePath, encoding: str) -> bool:
    """Tell whether a file is XML, or a table with the columns of a Bible."""
    if suffix_of(path) not in (".csv", ".tsv"):  # A pipe can be read only once.
        return suffix_of(path) == ".xml"
    header = find_header("".join(read_lines(path, encoding)).encode(), _COLUMNS)
    return len(header.columns) == len(_COLUMNS)


def xml_verses(document: bytes) -> Iterator[tuple[int, str, str]]:
    """Yield the line, the identifier and the text of each verse of an XML Bible."""
    root = etree.fromstring(document, etree.XMLParser(resolve_entities=False))
    for verse in root.iter("{*}seg"):
        text = " ".join("".join(verse.itertext()).split())
        yield verse.sourceline, verse.get("id", ""), text


def _xml_rows(path: FilePath) -> Iterator[_Row]:
    with open_bytes(path) as file:
        document = file.read()
    try:
        for line, name, text in xml_verses(document):
            if len(parts := name.split(".")) != 4:
                problem = f"expected an id such as 'b.MAT.1.1', but found {name!r:.40}."
                raise error_at(path, line, problem)
            yield line, parts[1], parts[2], parts[3], text
    except etree.XMLSyntaxError as error:
        problem = f"this is not whole XML ({error.msg}). Copy the file again."
        raise error_at(path, error.lineno or 1, problem) from None


def _table_rows(path: FilePath, encoding: str) -> Iterator[_Row]:
    data = "".join(read_lines(path, encoding)).encode()
    header = find_header(data, _COLUMNS)
    if len(header.columns) < len(_COLUMNS):
        raise wrong_columns(str(path), header, "Book, Chapter, Verse and Text")
    sheet = Sheet(data, str(path), header, list(_COLUMNS))
    columns = (sheet.mapped(role, str.strip, object) for role in _COLUMNS)
    return zip(sheet.lines.tolist(), *columns, strict=True)


def _book_code(book: str) -> str:
    book = unicodedata.normalize("NFKC", book)
    name = simplify(_ROMAN_NUMBER.sub(lambda found: str(len(found[1])), book))
    return _BOOK_CODES.get(name, name).upper()


def _read_verses(
    path: FilePath, encoding: str, ranges: dict[Verse, int]
) -> dict[Verse, str]:
    """Return the verses that have any text, and add their last numbers to `ranges`."""
    rows = _xml_rows(path) if suffix_of(path) == ".xml" else _table_rows(path, encoding)
    verses: dict[Verse, str] = {}
    for line, book, chapter, number, text in rows:
        if not text:
            continue
        in_book, in_chapter = _NUMBER.fullmatch(chapter), _NUMBER.fullmatch(number)
        if not (book and in_book and in_chapter):
            problem = "expected a book and the numbers of a chapter and a verse, but "
            raise error_at(
                path, line, f"{problem}found {(book, chapter, number)!r:.80}."
            )
        verse = Verse(_book_code(book), int(in_book[1]), int(in_chapter[1]))
        if in_chapter[2]:
            ranges[verse] = max(int(in_chapter[2]), ranges.get(verse, 0))
        if verses.setdefault(verse, text) != text:
            raise error_at(path, line, f"{verse} occurs twice. Keep one of the two.")
    if not verses:
        raise FormatError(f"{path} has no verses. Check that it is the right file.")
    return verses


def _check_book_names(
    source: FilePath, target: FilePath, *bibles: dict[Verse, str]
) -> None:
    """Refuse an unknown book that the other Bible may have under another name."""
    one, other = ({verse.book for verse in bible} for bible in bibles)
    unknown = {book.lower() for book in one ^ other} - set(_BOOK_CODES.values())
    if unknown and one - other and other - one:
        raise FormatError(
            f"Only {source} has the books {sorted(one - other)}, and only {target} has "
            f"{sorted(other - one)}. Give each book its full English name or the name "
            "that it has in the other file, or delete it."
        )


def _pair_verses(
    source: dict[Verse, str], target: dict[Verse, str], ranges: dict[Verse, int]
) -> dict[Verse, tuple[str, str]]:
    """Return both texts of each shared verse, with any verses merged into it."""
    shared = [verse for verse in source if verse in target]
    sizes = [sum(len(bible[verse]) for verse in shared) for bible in (source, target)]

    def mismatch(texts: tuple[str, str]) -> float:
        return abs(log(len(texts[0]) * sizes[1] / (len(texts[1]) * sizes[0])))

    pairs = {}
    for verse in shared:
        texts = best = source[verse], target[verse]
        later = verse._replace(number=verse.number + 1)
        last = ranges.get(verse, 0)
        while (later in source) != (later in target):
            if later in source:
                texts = f"{texts[0]} {source[later]}", texts[1]
            else:
                texts = texts[0], f"{texts[1]} {target[later]}"
            if later.number <= last:
                best, last = texts, max(last, ranges.get(later, 0))
            else:
                best = min(best, texts, key=mismatch)
            later = later._replace(number=later.number + 1)
        pairs[verse] = best
    return pairs
