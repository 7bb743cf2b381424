import io
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort.io import (
    FormatError,
    TagWriter,
    _files,
    open_corpus,
    read_conll,
    read_conllu,
    read_jsonl,
)
from skfort.io._stream import _pieces

REST = "\t_" * 6
WORDS = ["Ann", "met", "#bob", "in", "Århus", "😀", "today"]


def repeated(template, n=260):
    words = (WORDS[i % 7] + str(i) for i in range(n))
    return "".join(template.format(n=i + 1, w=w) for i, w in enumerate(words))


CONLLU = (
    "# newdoc id = d{n}\n# sent_id = {n}\n1-2\tdu\t_\t_" + REST + "\n"
    "1\tde\t_\tADP" + REST + "\n2\t{w}\t_\tDET" + REST + "\n"
    "2.1\tgap\t_\t_" + REST + "\n\n"
)
FILES = {
    "spaces.conll": repeated("{w} NNP B-PER\nsays  VBZ   O \n\n"),
    "documents.conll": repeated("-DOCSTART- -X- O\n\n# id = {n}\n{w} NN O\n# # O\n\n"),
    "numbered.conll": repeated(
        "1-2\tab\t_\n1\ta b\tO\n2\t{w}\tB-X\n3\tc\tO\n3.1\tz\t_\n\n"
    ),
    "header.csv": "My corpus\nword,tag\n" + repeated('{w},B-X\n",",O,\n,\n'),
    "spare.tsv": "word\ttag\t\n" + repeated("{w}\tB-X\t\nis\tO\t\n\n"),
    "ids.csv": "sentence_id;word;tag\n" + repeated("{n};{w};O\n;is;O\n\n;here;B-X\n"),
    "plain.conllu": repeated(CONLLU),
    "plus.conllu": "# global.columns = FORM UPOS\n"
    + repeated("{w}\tX\nb\u2028\tY\n\n"),
    "plain.jsonl": repeated('{{"tokens": ["{w}"], "tags": ["X"], "id": {n}}}\n\n'),
}
READERS = {"conllu": read_conllu, "jsonl": read_jsonl}


def read_whole(path, *column):
    return READERS.get(path.suffix[1:], read_conll)(path, *column)


def tagged(source, format=None, tag=str.upper, **options):
    writer = TagWriter(**options)
    source = io.BytesIO(source.encode()) if isinstance(source, str) else source
    with open_corpus(source, format) as corpus:
        return "".join(
            writer.render(batch, [[*map(tag, sentence)] for sentence in batch.X])
            for batch in corpus.batches(meta=False)
        )


@pytest.fixture(params=FILES)
def path(request, tmp_path, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 701)
    path = tmp_path / request.param
    path.write_text(FILES[request.param], "utf-8")
    return path


def test_batches_are_what_the_whole_file_reader_gives(path):
    X, y = read_whole(path)
    with open_corpus(path) as corpus:
        batches = list(corpus.batches(-1))
    streamed = [sentence for batch in batches for sentence in batch.X]
    assert len(batches) > 1
    assert (streamed, [tags for batch in batches for tags in batch.y]) == (X, y)
    assert [s.meta for s in streamed] == [s.meta for s in X]
    assert "".join(batch.text for batch in batches) == FILES[path.name]


def outcome(text, format, meta):
    try:
        with open_corpus(io.BytesIO(text.encode()), format) as corpus:
            writer, found = TagWriter(), []
            for batch in corpus.batches(meta=meta):
                found += [(sentence, sentence.language) for sentence in batch.X]
                found += [writer.render(batch, [["T"] * len(s) for s in batch.X])]
            return found
    except ValueError as error:
        return str(error)


ODD_CELLS = [
    *("", " a", "a ", "a b", '"', '","', '"a"', '"a', '""', "#", "#a"),
    *("é\xa0", "\f", "\0", "_"),
    *("1", "2", "01", "1-2", "1.1", "1-0", "0.1", "1-2-3", "-DOCSTART-", "a\tb"),
]
ODD_LINES = [
    "",
    " ",
    "# a = b",
    "# language = dan",
    "#end document",
    "#begin document",
    "#a=b\tX",
    "# a",
    "#\tX\n# a = b",
    "-DOCSTART- -X- O",
    "word\ttag",
]
ROWS = {
    "tabs": ("conll", "\t", ["w", "X"]),
    "spaces": ("conll", " ", ["w", "X"]),
    "alone": ("conll", "\t", ["w"]),
    "numbered": ("conll", "\t", ["{}", "w", "X"]),
    "conllu": ("conllu", "\t", ["{}", "w", *"_" * 8]),
}


@pytest.mark.parametrize("kind", ROWS)
def test_leaving_out_meta_changes_no_token_fact_or_error(kind):
    format, separator, row = ROWS[kind]
    rows = [
        [cell.format(n).replace("w", w) for cell in row]
        for n, w in ((1, "a"), (2, "b"), (3, "c"))
    ]
    lines = [*map(separator.join, rows), ""]
    odd = [(at, line) for at in range(4) for line in ODD_LINES] + [
        (at, separator.join([*rows[at][:column], cell, *rows[at][column + 1 :]]))
        for at in range(3)
        for column in range(min(len(row), 3))
        for cell in ODD_CELLS
    ]
    for at, line in odd:
        for rest in (lines[at:], lines[at + 1 :]):
            text = "\n".join([*lines * 3, *lines[:at], line, *rest, *lines])
            assert outcome(text, format, False) == outcome(text, format, True), text


def test_a_fact_that_awaits_the_next_piece_is_kept_without_meta():
    for format, row in ("conll", "a\tX"), ("conllu", f"1\ta\t_\t_{REST}"):
        text = f"{row}\n\n# language = dan\n\n{row}\n\n"

        class Trickle(io.BytesIO):
            def read1(self, _):
                return self.readline()

        with open_corpus(Trickle(text.encode()), format) as corpus:
            X = [s for batch in corpus.batches(meta=False) for s in batch.X]
        assert [sentence.language for sentence in X] == [None, "dan"]


def test_an_open_stream_has_the_limits_of_a_file(monkeypatch):
    monkeypatch.setattr(_files, "LONGEST_LINE", 100)
    with pytest.raises(FormatError, match="line 2: the line is past the limit"):
        tagged("a\n" + "word " * 30_000, "lines")


@pytest.mark.parametrize(
    ("text", "format", "message"),
    [
        ("a\nH\0i\0", "text", "line 2: a zero byte"),
        ("H\0i\0", "lines", "zero byte"),
        ("<!DOCTYPE html>\n<p>Hi</p>", None, "format='html'"),
        ("1\tThe dog sleeps on the mat.\n2\tA cat runs up a tree.", None, "sentences"),
    ],
)
def test_what_is_no_corpus_is_not_tagged(text, format, message):
    with pytest.raises(FormatError, match=message):
        tagged(text, format)


def test_reading_imports_neither_numba_nor_scikit_learn():
    script = "import sys, skfort.io; print({'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"set()"


def test_the_layout_of_a_short_file_is_learnt_from_all_of_it(tmp_path):
    (tmp_path / "a.conll").write_text("1 a O\n2 b O\n\nOslo c O\nis d O\nfar e O")
    with open_corpus(tmp_path / "a.conll") as corpus:
        assert corpus.read(-1) == read_conll(tmp_path / "a.conll")


def test_an_error_deep_in_a_file_gives_its_true_line(path):
    with path.open("a") as file:
        file.write("a\tb\tc\td;e;f;g,h,i\n\n")
    with pytest.raises(FormatError, match=r"line \d{3}") as whole:
        read_whole(path)
    with pytest.raises(FormatError) as streamed, open_corpus(path) as corpus:
        corpus.read(-1)
    assert str(streamed.value) == str(whole.value)


def test_tags_are_added_and_the_gold_ones_stay(path):
    X, y = read_whole(path)
    with open_corpus(path) as corpus:
        corpus.read(-1)
    path.write_text(tagged(path, tag=lambda word: f"T{len(word)}"), "utf-8")
    added = "predicted" if "predicted" in path.read_text("utf-8").lower() else 3
    new_X, new_y = read_whole(path, corpus.tag_column)
    assert (new_X, new_y, [s.meta for s in new_X]) == (X, y, [s.meta for s in X])
    assert read_whole(path, added)[1] == [[f"T{len(w)}" for w in s] for s in X]


def test_writing_the_same_tags_into_their_column_changes_nothing(path):
    with open_corpus(path) as corpus:
        batches = list(corpus.batches(-1))
    writer = TagWriter(corpus.tag_column)
    assert "".join(writer.render(b, b.y) for b in batches) == FILES[path.name]


@given(st.integers(1, 40), st.sampled_from(["\n", "\r\n", "\r"]))
def test_a_pipe_may_break_anywhere(size, line_end):
    text = "\ufeff# id = 1\né\tX\n😀\tY\n\n-DOCSTART-\n\nb\tZ".replace("\n", line_end)

    class Trickle(io.BytesIO):
        def read1(self, _):
            return super().read1(size)

    with open_corpus(Trickle(text.encode())) as corpus:
        X, y = corpus.read(-1)
    assert (X, y) == ([["é", "😀"], ["b"]], [["X", "Y"], ["Z"]])
    assert [s.meta for s in X] == [{"id": "1"}, {"document": "1"}]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot wait on a pipe")
@pytest.mark.parametrize(
    ("format", "text"),
    [
        (None, "hi\tX\n\nunfini"),
        (None, '{"tokens": ["hi"]}\n{"tok'),
        ("lines", "hi\nunfini"),
        ("text", "hi\nunfini"),
    ],
)
def test_a_whole_sentence_comes_while_the_pipe_is_open(format, text, monkeypatch):
    monkeypatch.setattr(_pieces, "_IDLE", 0.01)
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, open(writing, "wb", 0) as feed:
        feed.write(text.encode())
        with open_corpus(pipe, format) as corpus:
            assert next(corpus.batches()).X == [["hi"]]


def test_wrapped_text_is_not_cut_inside_a_sentence(tmp_path, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 50)
    (tmp_path / "a.txt").write_text("The dog\nbarks at cats.\n" * 20)
    with open_corpus(tmp_path / "a.txt") as corpus:
        assert corpus.read()[0] == [["The", "dog", "barks", "at", "cats", "."]] * 20


@pytest.mark.parametrize(
    ("text", "format"),
    [
        ("Dogs bark", "text"),
        ("Dogs bark.\nCats purr.\n", "text"),
        ("我们走吧。\n好。\n", "text"),
        ("Dogs NN O\nbark VB O\n" * 15, "conll"),
        ("Dogs\tNN\n", "conll"),
        ("# text = a b\n1\ta\t_\t_" + REST, "conllu"),
        ('\n{"tokens": []}', "jsonl"),
    ],
)
def test_the_format_is_told_from_the_first_lines(text, format):
    with open_corpus(io.BytesIO(text.encode())) as corpus:
        assert corpus.format == format


def test_a_doubtful_format_is_not_guessed():
    with pytest.raises(FormatError, match=r"format='conll'.*format='lines'"):
        tagged("dogs NN\nbark VB\n")


def test_text_in_which_no_sentence_ends_is_refused(monkeypatch):
    monkeypatch.setattr(_pieces, "_MAX_UNCUT", 100)
    with pytest.raises(FormatError, match="no sentence ends"):
        tagged("word " * 30, "lines")


def test_only_upos_tags_fill_an_empty_upos_column():
    text = f"1\tx\t_\t_{REST}\n"
    assert tagged(text) == f"1\tx\t_\tX{REST}\n"
    declaration, row = tagged(text, classes=["X", "NNP"]).splitlines()
    assert (declaration.split()[-1], row) == ("SKFORT:PREDICTED", f"{text[:-1]}\tX")


@pytest.mark.parametrize(
    ("name", "empty", "filled"),
    [
        ("a.conllu", f"1\tx\t_\t_{REST}\n\n", f"1\tx\t_\tADJ{REST}\n\n"),
        ("a.jsonl", '{"tokens": ["x"]}\n\n', '{"tokens": ["x"], "tags": ["ADJ"]}\n'),
    ],
)
def test_gold_tags_that_come_late_are_kept(name, empty, filled, tmp_path, monkeypatch):
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 50)
    (tmp_path / name).write_text(empty * 9 + filled)
    with pytest.raises(FormatError, match=r"line 19: .* already holds tags"):
        tagged(tmp_path / name)


@pytest.mark.parametrize("column", [0, 1, "form", "ID"])
def test_the_words_are_never_replaced(column):
    with pytest.raises(ValueError, match="holds its words"):
        tagged(f"1\tx\t_\t_{REST}\n", column=column)


def test_a_tag_is_quoted_or_refused_if_it_holds_the_separator():
    assert tagged("word,tag\na,X\n", "conll", lambda _: ",").endswith('a,X,","\n')
    with pytest.raises(ValueError, match="separator"):
        tagged("a X\n", "conll", lambda _: "proper noun")


def test_bare_sentences_are_written_in_any_format():
    text = "a\xa0b  x\n\nx\n"
    assert tagged(text, "lines") == "a\xa0b\tA\xa0B\nx\tX\n\nx\tX\n\n"
    assert tagged("x", "lines", output_format="conllu") == f"1\tx\t_\tX{REST}\n\n"
    line = tagged('"x', "lines", output_format="jsonl")
    assert json.loads(line) == {"tokens": ['"x'], "tags": ['"X']}


def test_real_files_stream_as_they_read(data_dir):
    for name, read in [
        ("conll2000/train.txt.gz", read_conll),
        ("ud/English-EWT/en_ewt-ud-dev.conllu.gz", read_conllu),
    ]:
        with open_corpus(data_dir / name) as corpus:
            assert corpus.read(-1) == read(data_dir / name)
