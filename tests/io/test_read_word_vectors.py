import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skfort.io import FormatError, read_word_vectors

GLOVE = 'the 0.5 -1 2e-1\n" 1 2 3\n#nlp 4 5 6\nnan 7 8 9\n'
WORDS = ["the", '"', "#nlp", "nan"]
VECTORS = np.float32([[0.5, -1, 0.2], [1, 2, 3], [4, 5, 6], [7, 8, 9]])


@pytest.fixture
def read(tmp_path):
    def read(text, name="vectors.txt", **options):
        data = text.encode() if isinstance(text, str) else text
        (tmp_path / name).write_bytes(data)
        return read_word_vectors(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("header", ["", "4 3\n"])
@pytest.mark.parametrize(
    "save",
    [
        str,
        str.rstrip,
        lambda text: text.replace("\n", " \n"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n \n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", "  "),
    ],
)
def test_every_way_of_saving_reads_alike(read, header, save):
    words, vectors = read(save(header + GLOVE))
    assert words == WORDS
    assert_array_equal(vectors, VECTORS, strict=True)


def test_a_long_gzipped_file_is_read_exactly(read):
    expected = np.random.default_rng(0).normal(size=(2500, 4)).astype(np.float32)
    lines = (f"{i} {' '.join(map(str, row))}\n" for i, row in enumerate(expected))
    words, vectors = read(gzip.compress("".join(lines).encode()), "vectors.txt.gz")
    assert words == list(map(str, range(2500)))
    assert_array_equal(vectors, expected)


@pytest.mark.parametrize("word", [". . .", "at a@b.com", "1\xa01/2", "\x85", "\u3000"])
def test_a_word_may_hold_spaces(read, word):
    words, vectors = read(f"{GLOVE}{word} 1 0 1\nNew York 0 0 0\n")
    assert (words[4], vectors[4].tolist()) == (word, [1, 0, 1])


def test_a_repeated_word_keeps_its_first_vector(read):
    words, vectors = read("b 1 1\na 2 2\nb 3 3\nc 4 4\n")
    assert (words, vectors[:, 0].tolist()) == (["b", "a", "c"], [1, 2, 4])


@pytest.mark.parametrize("limit", [2, 9])
def test_max_words_takes_the_first(read, limit):
    words, vectors = read("4 3\n" + GLOVE, max_words=limit)
    assert words == WORDS[:limit]
    assert_array_equal(vectors, VECTORS[:limit])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no vectors"),
        ("5 3\n" + GLOVE, "announces 5 words"),
        ("4 2\n" + GLOVE, "line 2: .* 3 values after its word, where 2"),
        (GLOVE + "cut 1 2", "line 5: .* 2 values"),
        (GLOVE + "cut", "line 5: .* 0 values"),
        (GLOVE + "long 1 2 3 4", "line 5: .* 4 values"),
        (GLOVE + "x 1 nan 3", "line 5: 'nan' is not a finite number"),
        (GLOVE + "x 1 1e99 3", "line 5: '1e99' is not a finite number"),
        (GLOVE + "x 1 2\xa03 4", "line 5: .* is not a finite number"),
        (GLOVE.replace(".", ","), "line 1: '0,5' is not a finite number"),
        (GLOVE.replace(" ", ","), "line 1: .* spaces or tabs"),
        ("My word vectors\n" + GLOVE, "line 1: .* no title"),
    ],
)
def test_a_bad_file_is_explained(read, text, message):
    with pytest.raises(FormatError, match=message):
        read(text)


def test_a_binary_file_is_named_as_the_cause(read):
    with pytest.raises(FormatError, match="binary"):
        read(b"1 2\nthe " + VECTORS[0, :2].tobytes(), "news.bin")
