import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.preprocessing import normalize

from skfort import CRFTagger, SideData, save
from skfort.features import SubwordVectorFeatures, TokenFeatures, TokenUnion
from skfort.features._subword import _source
from skfort.features._subword._cutting import Algorithm, PieceCutter
from skfort.features._subword._table import compress, pool
from skfort.testing import check_tagger

transformers = pytest.importorskip("transformers")

TEXT = [["the", "cat", "sat"], [], ["a", "dog", "ran"]]
TAGS = [["DET", "NOUN", "VERB"], [], ["DET", "NOUN", "VERB"]]


@pytest.fixture(scope="module")
def fitted(tiny_encoder):
    return SubwordVectorFeatures(tiny_encoder).fit(TEXT)


def cosines(vectors):
    return normalize(vectors) @ normalize(vectors).T


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "t5"])
def test_vectors_are_means_of_the_encoders_embeddings(family, save_encoder, tmp_path):
    folder = save_encoder(tmp_path, family)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    table = transformers.AutoModel.from_pretrained(folder).get_input_embeddings().weight
    table = normalize(table.detach().numpy())
    table -= table[4:].mean(axis=0)
    words, expected = ["!", "?", "?!", "!?", "(!)", "$", "%$$"], []
    for word in words:
        ids = tokenizer(f" {word}", add_special_tokens=False)["input_ids"]
        expected.append(table[ids].sum(axis=0) + table[ids[-1]])
    vectors = SubwordVectorFeatures(folder).fit(TEXT).word_vectors(words)
    assert_allclose(cosines(vectors), cosines(expected), atol=0.07)
    assert_allclose(np.square(vectors).mean(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("n_components", [1, 4, 5])
def test_the_table_holds_the_principal_components(n_components):
    embeddings = np.random.default_rng(0).normal(size=(500, 9)) * np.arange(1, 10)
    table, steps = compress(embeddings.astype(np.float32), n_components)
    levels = np.hstack([table % 16, table // 16])[:, :n_components] - 7.5
    expected = PCA(n_components).fit_transform(normalize(embeddings))
    assert table.shape == (500, -(-n_components // 2))
    assert np.abs(levels * steps - expected).mean() < 0.1 * expected.std()


def test_a_word_leans_towards_its_likeliest_spelling():
    whole = {" Oslo": -9, " table": -8, " Bill": -7, " bill": -7}
    scores = whole | dict.fromkeys(" OSLoslTABEtabe", -6)
    pieces = [piece.encode() for piece in scores]
    cutter = PieceCutter(Algorithm.UNIGRAM, pieces, np.array([*scores.values()]), {})
    random = np.random.default_rng(0)
    table = random.integers(0, 256, (len(pieces), 500), np.uint8), np.ones(1000, "f4")
    for words in (["Oslo", "OSLO", "oslo"], ["table", "TABLE", "Table"]):
        assert cosines(pool(cutter, *table, words)).min() > 0.99
    # Of two spellings that are equally likely, the written one leads.
    assert 0.3 < cosines(pool(cutter, *table, ["Bill", "bill"]))[0, 1] < 0.7


def test_any_string_has_the_same_finite_vector_in_any_company(fitted):
    words = ["cat", "", " ", "a\nb", "\0", "\ud83d", "東", "Qq" * 5000, "İ", "dog"]
    vectors = fitted.word_vectors(words)
    assert np.isfinite(vectors).all()
    assert_array_equal(vectors, [fitted.word_vectors([word])[0] for word in words])
    assert not vectors[[1, 2, 6]].any()
    assert fitted.word_vectors([]).shape == (0, 32)


def test_accents_may_be_typed_either_way(save_encoder, tmp_path):
    features = SubwordVectorFeatures(save_encoder(tmp_path, "roberta")).fit(TEXT)
    assert_array_equal(*features.word_vectors(["café", "cafe\u0301"]))


def test_a_window_stays_within_its_sentence(fitted):
    a, b, c = fitted.word_vectors(["the", "cat", "ran"])
    matrix, edge = fitted.transform([["the", "cat"], [], ["ran"]]), np.zeros(32)
    expected = [np.r_[edge, a, b], np.r_[a, b, edge], np.r_[edge, c, edge]]
    assert_array_equal(matrix.dense, expected)
    assert list(matrix.feature_names) == list(fitted.get_feature_names_out())


def test_a_tagger_passes_target_on_to_choose_the_pieces(tiny_encoder):
    tagger = CRFTagger(features=SubwordVectorFeatures(tiny_encoder, max_pieces=7))
    for word, other in (("~", "}"), ("}", "~")):
        features = tagger.fit(TEXT, TAGS, target=SideData([[word]])).features_
        assert features.n_pieces_ == 7
        assert features.word_vectors([word, other]).any(axis=1).tolist() == [1, 0]


def test_a_second_fit_does_not_compress_again(tiny_encoder, monkeypatch):
    first = SubwordVectorFeatures(tiny_encoder, n_components=7).fit(TEXT)
    monkeypatch.delattr(_source, "compress")
    second = SubwordVectorFeatures(tiny_encoder, n_components=7).fit(TEXT[:1])
    assert_array_equal(first.word_vectors(["mat"]), second.word_vectors(["mat"]))


def test_mistakes_are_named(fitted, tiny_encoder):
    with pytest.raises(TypeError, match=r"list of words, such as \['cat'\]"):
        fitted.word_vectors("cat")
    with pytest.raises(NotFittedError):
        SubwordVectorFeatures(tiny_encoder).transform(TEXT)
    with pytest.raises(ValueError, match="no pieces for the words of X"):
        SubwordVectorFeatures(tiny_encoder).fit([["東京"]])
    with pytest.raises(ValueError, match="X has no tokens"):
        SubwordVectorFeatures(tiny_encoder, max_pieces=5).fit([[]])


def test_a_saved_transformer_needs_no_encoder(fitted, tiny_encoder, tmp_path):
    save(fitted, tmp_path / "saved.skops")
    program = (
        "import sys, numpy, skfort\n"
        "features = skfort.load('saved.skops', trusted=sys.argv[1:])\n"
        "numpy.save('vectors', features.transform([['Cats', 'x-ray']]).dense)\n"
        "assert not {'torch', 'transformers', 'tokenizers'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", program, tiny_encoder]
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = fitted.transform([["Cats", "x-ray"]]).dense
    assert_array_equal(np.load(tmp_path / "vectors.npy"), expected)


def test_a_tagger_on_subword_vectors_keeps_the_contract(tiny_encoder):
    features = SubwordVectorFeatures(tiny_encoder, window=0)
    both = TokenUnion([("phi", TokenFeatures()), ("vectors", features)])
    check_tagger(CRFTagger(features=both))
