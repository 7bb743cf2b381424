import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort.corpus import flatten, unflatten
from skfort.datasets import load_sample
from skfort.features._subword._cutting import MAX_BYTES, Algorithm, PieceCutter
from skfort.features._subword._selection import choose_pieces
from skfort.features._subword._source import _read_tokenizer

transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

RARE = ["naïve", "École", "Ελλάδα", "東京", "🙂", "x-ray", "U.S.", "1,250", "ﬁne"]
WORDS = sorted({*flatten(load_sample()[0]), *RARE})
KINDS = ["bytes", "characters", "unigram", "wordpiece", "uncased"]
LETTERS = "aeinorstlEÉïά東-.1 "


def untrained(kind):
    models, splitters = tokenizers.models, tokenizers.pre_tokenizers
    if kind == "bytes":
        core = tokenizers.Tokenizer(models.BPE())
        core.pre_tokenizer = splitters.ByteLevel()
    elif kind in ("characters", "unigram"):
        model = models.Unigram() if kind == "unigram" else models.BPE()
        core = tokenizers.Tokenizer(model)
        core.normalizer = tokenizers.normalizers.NFKC()
        core.pre_tokenizer = splitters.Metaspace()
    else:
        core = tokenizers.Tokenizer(models.WordPiece())
        uncased = kind == "uncased"
        core.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=uncased)
        core.pre_tokenizer = splitters.BertPreTokenizer()
    return core


@cache
def trained(kind):
    """A real tokenizer, and the cutter and rows that are read from it."""
    core = untrained(kind)
    trainer = core.model.get_trainer()
    trainer.vocab_size, trainer.show_progress = 400, False
    pairs = [a + b for a in LETTERS for b in LETTERS]
    core.train_from_iterator(WORDS + pairs, trainer)
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=core)
    return core, *_read_tokenizer(wrapped, kind)


def assert_cut_like_the_tokenizer(kind, words):
    core, cutter, rows = trained(kind)
    pieces, offsets = pickle.loads(pickle.dumps(cutter)).cut(words)
    for word, found in zip(words, unflatten(rows[pieces], offsets), strict=True):
        expected = flatten(core.encode(part).ids for part in word.split())
        if kind == "unigram" and found.tolist() != expected:  # Two cuts may tie.
            scores = dict(zip(rows, cutter.scores, strict=True))
            assert sum(map(scores.get, found)) == pytest.approx(
                sum(map(scores.get, expected))
            )
        else:
            assert found.tolist() == expected, word


@pytest.mark.parametrize("kind", KINDS)
def test_real_words_are_cut_as_the_tokenizer_cuts_them(kind):
    # A byte-level tokenizer keeps a leading apostrophe with the space before it.
    assert_cut_like_the_tokenizer(kind, [w for w in WORDS if not w.startswith("'")])


@pytest.mark.parametrize("kind", KINDS)
def test_made_up_words_are_cut_as_the_tokenizer_cuts_them(kind):
    random = np.random.default_rng(0)
    sizes = random.integers(0, 14, 1000)
    words = ["".join(random.choice(list(LETTERS), size)) for size in sizes]
    assert_cut_like_the_tokenizer(kind, words)


def cutter_of(pieces, algorithm=Algorithm.UNIGRAM):
    encoded = [piece.encode() for piece in pieces]
    return PieceCutter(algorithm, encoded, -np.arange(len(pieces)) / 100 - 5, {})


@pytest.mark.parametrize("algorithm", Algorithm)
def test_a_character_without_a_piece_is_left_out(algorithm):
    pieces, offsets = cutter_of([" ", "a", "é"], algorithm).cut(["aèé東a"])
    assert pieces.tolist() == [0, 1, 2, 1]
    assert offsets.tolist() == [0, 4]


@pytest.mark.parametrize("algorithm", Algorithm)
def test_only_the_start_of_a_huge_word_is_read(algorithm):
    _, offsets = cutter_of([" ", "a"], algorithm).cut(["a" * 100_000, "a"])
    assert np.diff(offsets).tolist() == [MAX_BYTES, 2]


@given(st.sampled_from(KINDS), st.lists(st.text(st.characters()), max_size=5))
def test_a_word_is_cut_alike_among_any_others(kind, words):
    cutter = trained(kind)[1]
    together = [pieces.tolist() for pieces in unflatten(*cutter.cut(words))]
    assert together == [cutter.cut([word])[0].tolist() for word in words]


def test_the_pieces_kept_are_those_used_and_then_those_of_the_language():
    pieces = [" дом", " kuusi", "ssä", " thing", " Then", "ing", " the", " q"]
    kept = choose_pieces(cutter_of(pieces), ["the", "thin", "king", "hen", "q"], 5)
    assert [pieces[number] for number in kept] == pieces[3:]


def test_a_merged_piece_is_still_found_without_its_parts():
    cutter = cutter_of([" ", "a", "b", "c", "ab", "abc"], Algorithm.BPE)
    assert cutter.subset(np.array([0, 1, 2, 3, 5])).cut(["abc"])[0].tolist() == [0, 4]


def test_a_tokenizer_that_marks_the_ends_of_words_is_refused():
    model = tokenizers.models.BPE({"a</w>": 0}, [], end_of_word_suffix="</w>")
    core = tokenizers.Tokenizer(model)
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=core)
    with pytest.raises(ValueError, match="'ends' cannot be stored"):
        _read_tokenizer(wrapped, "ends")
