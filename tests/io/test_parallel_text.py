"""Line-aligned files, and Bibles."""

import gzip

import pytest

from skfort.io import FormatError, read_parallel, read_parallel_bible

PAIRS = [(["Yes", ",", "sir", "."], ["Ja", "."]), ([], []), (["Go"], ["Geh", "!"])]
HEADER = "Book,Chapter,Verse,Text\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if ".gz" in name else data)
        return tmp_path / name

    return save


def xml(verses):
    segments = (f'<seg id="b.{name}">\n {text} </seg>' for name, text in verses.items())
    return f"<text>{''.join(segments)}</text>"


@pytest.mark.parametrize(
    "target", ["Ja.\n\nGeh!", "\ufeffJa.\r\n \r\nGeh!\r\n\r\n", "Ja.\r\rGeh\u2028!\r"]
)
def test_lines_keep_their_place(saved, target):
    source = saved("en.txt.gz", "Yes, sir.\n\nGo\n\n\n")
    assert read_parallel(source, saved("de.txt", target)) == PAIRS


def test_each_side_is_split_by_its_own_language_and_a_line_stays_whole(saved):
    paths = saved("a", "I don't. Well-fed.\nNo"), saved("b", "L'ami bien-aimé.\n\n")
    pairs = read_parallel(*paths, source_language="en", target_language="fr")
    assert [" ".join(side) for side in pairs[0]] == [
        "I do n't . Well - fed .",
        "L' ami bien-aimé .",
    ]
    assert pairs[1] == (["No"], [])
    assert [side.language for side in pairs[0]] == ["en", "fr"]
    assert read_parallel(*paths, tokenized=True)[0][1] == ["L'ami", "bien-aimé."]


def test_files_of_unequal_length_are_refused(saved):
    with pytest.raises(FormatError, match=r"unequal.*a has 2 lines.*b has 3"):
        read_parallel(saved("a", "1\n2\n"), saved("b", "1\n\n2\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "Yes, sir.\tJa.\t\n\nGo\tGeh!\n"),
        ("a.txt", '"Yes, sir."\t"Ja."\n""\t""\n"Go"\t"Geh!"\n'),
        ("a.txt", "Yes, sir. ||| Ja.\n|||\nGo\t|||Geh!\n"),
        ("a.csv", '"Yes, sir.",Ja.\n,\nGo,Geh!\n'),
        ("a.CSV", "Yes, sir.;Ja.\n;\nGo;Geh!\n;\n"),
    ],
)
def test_one_file_may_hold_both_sides(saved, name, text):
    assert read_parallel(saved(name, text)) == PAIRS


@pytest.mark.parametrize(
    ("name", "text"),
    [("a", "a\tb\nc, d"), ("a", "a\tb\nc\td\te"), ("a.csv", 'a,b\n"c,d\ne,f')],
)
def test_a_line_without_two_sides_is_refused(saved, name, text):
    with pytest.raises(FormatError, match="line 2: expected a text and its transl"):
        read_parallel(saved(name, text))


LONG = [(f"We see {n} old dogs", f"Wir sehen {n} alte Hunde") for n in ("2", "no", "3")]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.tsv", "English\tWolof\n", "{1}\t{2}"),
        ("a.tsv", "en\tde\n", "{1}\t{2}"),
        ("a.csv", "id,source_text,target_text\n", "s-{0},{1},{2}"),
        ("a.csv", ",eng,deu\n", "{0},{1},{2}"),
        ("a.tsv", "", "{0}\t{1}\t7{0}\t{2}"),
        ("a.tsv", "", "{1}\t{2}\t1 John 3:{0}"),
        ("a.txt", "", "{0}\t{1} ||| {2}"),
    ],
)
def test_a_header_and_ids_are_no_tokens(saved, name, header, row):
    rows = "\n".join(row.format(at, *pair) for at, pair in enumerate(LONG))
    expected = [(one.split(), other.split()) for one, other in LONG]
    assert read_parallel(saved(name, header + rows)) == expected


@pytest.mark.parametrize(("suffix", "mark"), [("txt", "\t"), ("csv", ",")])
def test_two_files_may_have_a_header_and_ids(saved, suffix, mark):
    paths = [
        saved(f"{at}.{suffix}", f"id{mark}text\n1{mark}{one}\n2{mark}{two}\n")
        for at, (one, two) in enumerate(zip(*LONG[:2], strict=True))
    ]
    assert read_parallel(*paths) == [(a.split(), b.split()) for a, b in LONG[:2]]


def test_ids_are_not_taken_for_a_side_nor_a_word_list_for_a_header(saved):
    with pytest.raises(FormatError, match="line 1: expected a text and its transl"):
        read_parallel(saved("a.tsv", "1\tGo home\n2\tCome here\n"))
    assert len(read_parallel(saved("a.tsv", "text\tText\ndog\tHund\n"))) == 2


@pytest.mark.parametrize(
    "first", [("Yes", "Oui"), ("no", "non"), ("I speak English", "Je parle")]
)
def test_a_short_first_sentence_is_no_header(saved, first):
    rows = [first, *LONG]
    assert len(read_parallel(saved("a.tsv", "\n".join(map("\t".join, rows))))) == len(
        rows
    )


def test_plain_text_has_no_header(saved):
    sides = zip(("English", "Englisch"), *LONG, strict=True)
    paths = [saved(f"{at}.txt", "\n".join(side)) for at, side in enumerate(sides)]
    assert len(read_parallel(*paths)) == len(LONG) + 1


def test_a_side_that_is_already_tokenized_is_not_split_again(saved):
    [pair] = read_parallel(saved("a", "Well-fed , I ca n't .\tSatt, nein.\n"))
    assert pair == (
        ["Well-fed", ",", "I", "ca", "n't", "."],
        ["Satt", ",", "nein", "."],
    )


def test_quotes_between_tabs_stay_unless_a_spreadsheet_added_them(saved):
    expected = [(['"', "Go", '"'], ['"', "Geh", '"', "!"])]
    assert read_parallel(saved("a.tsv", '"Go"\t"Geh"!')) == expected
    assert read_parallel(saved("a.tsv", '"""Go"""\t"""Geh""!"')) == expected


def test_another_encoding_must_be_named(saved):
    path = saved("a", "né\tborn", "utf-16-le")
    with pytest.raises(FormatError, match="encoding="):
        read_parallel(path)
    assert read_parallel(path, encoding="utf-16-le") == [(["né"], ["born"])]


def test_verses_are_paired_by_book_and_number(saved):
    books = {"Judges": "JDG", "Jude": "JUD", "Philemon": "PHM", "Philippians": "PHI"}
    books |= {"III John": "3JO", "1 john": "1JO", "Isaiah": "ISA"}
    table = HEADER + "".join(f"{book},1,2,{code}\n" for book, code in books.items())
    verses = {f"{code}.1.2": code for code in sorted(books.values())}
    pairs = read_parallel_bible(saved("a.csv", table), saved("b.xml.gz", xml(verses)))
    assert pairs == [([code], [code]) for code in books.values()]
    assert pairs[0][1].meta == {"verse": "JDG 1:2"}


@pytest.mark.parametrize("step", [1, -1])
def test_a_missing_verse_is_dropped_and_a_merged_one_is_joined(saved, step):
    rows = ["1,a a a", "2,b b b", "3,", "4-5,d d d e e e", "6,f f f"]
    table = HEADER + "".join(f"Mark,1,{row}\n" for row in rows)
    verses = {f"MAR.1.{n}": f"{c} {c} {c}" for n, c in enumerate("abcdef", 1)}
    paths = saved("a.csv", table), saved("b.xml", xml(verses))
    expected = ["aaa", "bbb", "dddeee", "fff"]
    assert read_parallel_bible(*paths[::step]) == [(list(v), list(v)) for v in expected]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("b.csv", "Book,Verse,Text\n", "expected Book, Chapter, Verse and Text"),
        ("b.csv", HEADER, "has no verses"),
        ("b.csv", HEADER + "Mark,1,one,a", "line 2: expected a book and the numbers"),
        ("b.csv", HEADER + "Mark,1,1,a\nMark,1,1,b", "line 3: MAR 1:1 occurs twice"),
        ("b.csv", HEADER + "Luke,1,1,a", "no verse in common.*LUK 1:1"),
        ("b.csv", HEADER + "Markus,1,1,a", "'MAR'.*'MARKUS'.*English name"),
        ("b.xml", "<text>\n<seg>a</seg></text>", "line 2: expected an id"),
        ("b.xml", "<text>\n<seg>", "line 2: this is not whole XML"),
    ],
)
def test_a_faulty_bible_is_explained(saved, name, text, message):
    with pytest.raises(FormatError, match=message):
        read_parallel_bible(saved("a.csv", HEADER + "Mark,1,1,a"), saved(name, text))


@pytest.mark.parametrize("step", [1, -1])
def test_a_range_of_verses_is_joined_whatever_its_length(saved, step):
    tables = ["1-2,a a a", "3,c c c"], ["1,a a a", "2,b b b", "3,c c c"]
    paths = [
        saved(f"{n}.csv", HEADER + "".join(f"Mark,1,{row}\n" for row in rows))
        for n, rows in enumerate(tables)
    ]
    first = read_parallel_bible(*paths[::step])[0]
    assert first[::step] == (list("aaa"), list("aaabbb"))


def test_ids_in_different_rows_are_refused_unless_each_file_has_its_own(saved):
    english = saved("a.tsv", "1\tOne .\n2\tTwo .\n3\tThree .\n")
    with pytest.raises(FormatError, match=r"Row 2 has the ID '2' in .* but '3'"):
        read_parallel(english, saved("b.tsv", "1\tEins .\n3\tDrei .\n4\tVier .\n"))
    german = saved("b.tsv", "7\tEins .\n9\tZwei .\n8\tDrei .\n")
    assert read_parallel(english, german)[1] == (["Two", "."], ["Zwei", "."])


def test_a_long_name_of_a_book_is_part_of_an_id(saved):
    path = saved("a.tsv", "John 1:1\ta .\tb .\nSong of Solomon 1:1\tc .\td .\n")
    assert read_parallel(path)[1] == (["c", "."], ["d", "."])


def test_a_spreadsheets_quotes_and_line_breaks_are_no_tokens(saved):
    one = saved("a.csv", 'Go .\n"Yes , ""sir"" ."\n')
    assert read_parallel(one, one)[1][0] == ["Yes", ",", '"sir"', "."]
    both = saved("b.csv", '"a .\nb .","c .\nd ."\ne .,f .\n')
    assert read_parallel(both) == [([*"a.b."], [*"c.d."]), ([*"e."], [*"f."])]
