import unicodedata

import numpy as np
import pytest
from sklearn.base import clone

from skfort import CRFTagger, HMMTagger, Sentence, SideData, load, save
from skfort.adaptation import shift_report
from skfort.benchmark import ReferenceCRF, reference_features
from skfort.contrastive import ContrastiveTagger
from skfort.corpus import Vocabulary, Words, build_dictionary, fold_case, lower_case
from skfort.features import (
    DistributionalFeatures,
    SpellingNormalizer,
    TokenFeatures,
    WordVectorFeatures,
)
from skfort.metrics import unseen_accuracy, unseen_word_rate
from skfort.multilingual import KneserNeyLM, UniversalPriorLM
from skfort.neural import BiLSTMTagger
from skfort.neural._vocabulary import EmbeddingVocabulary
from skfort.signals import DictionaryLabeler, ProjectionLabeler
from skfort.taggers import BalancedSelfTrainingClassifier, MostFrequentTagger

X = [s.split() for s in ("Tôi uống cà phê", "Bạn đọc sách mới", "Mẹ nấu phở bò")] * 3
y = [["P", "V", "N", "N"], ["P", "V", "N", "A"], ["N", "V", "N", "N"]] * 3
NETWORK = BiLSTMTagger(word_size=4, char_size=4, hidden_size=4, max_epochs=2)


def nfd(text):
    if isinstance(text, str):
        return unicodedata.normalize("NFD", text)
    return list(map(nfd, text))


def answers(model, sentences):
    for method in ("predict_proba", "predict", "score_samples", "transform"):
        if hasattr(model, method):
            result = getattr(model, method)(sentences)
            if hasattr(result, "to_matrix"):
                return (result.to_matrix() @ np.arange(result.n_features)).tolist()
            rows = [getattr(row, "extras", {}).get("label", row) for row in result]
            return [np.asarray(row).tolist() for row in rows]


@pytest.mark.parametrize(
    "model",
    [
        CRFTagger(),
        NETWORK,
        MostFrequentTagger(),
        ReferenceCRF(),
        HMMTagger(),
        ContrastiveTagger(build_dictionary(X, y), max_iter=3),
        DictionaryLabeler(build_dictionary(nfd(X), y)),
        DistributionalFeatures(n_components=2),
        SpellingNormalizer(),
        WordVectorFeatures({"tôi": [1], nfd("uống"): [2], "cà": [3], nfd("cà"): [4]}),
        KneserNeyLM(),
        UniversalPriorLM(hidden_size=2, embedding_size=2, max_epochs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_how_accents_are_typed_changes_no_result(model):
    tags = None if isinstance(model, HMMTagger | ContrastiveTagger) else y
    if isinstance(model, HMMTagger):
        model = HMMTagger(build_dictionary(X, y))
    decomposed = nfd(X)
    fitted = clone(model).fit(X, tags)
    expected = answers(fitted, X)
    assert answers(fitted, decomposed) == expected
    assert answers(clone(model).fit(decomposed, tags), X) == expected
    assert decomposed == nfd(X)


def test_a_vector_is_found_however_the_table_types_its_accents():
    features = WordVectorFeatures({nfd("tôi"): [1], "cà": [2]})
    assert features.fit_transform([["Tôi", nfd("cà")]]).dense.tolist() == [[1], [2]]


def test_no_word_is_unseen_for_how_its_accents_are_typed():
    assert unseen_word_rate(nfd(X), X_train=X) == 0
    assert unseen_word_rate(X, X_train=nfd(X)) == 0
    assert np.isnan(unseen_accuracy(y, y, X=nfd(X), X_train=X))


def test_documents_do_not_depend_on_how_accents_are_typed():
    documents, classes = [" ".join(s) for s in X], [0, 1, 1] * 3
    model = BalancedSelfTrainingClassifier(n_rounds=1)
    model.fit(documents, classes, target=SideData(documents))
    assert answers(model, nfd(documents)) == answers(model, documents)


@pytest.mark.parametrize("join", [list, " ".join])
def test_the_shift_report_sees_no_shift_in_how_accents_are_typed(join):
    source = [join(s) for s in X * 4]
    report = shift_report(source, target=SideData(nfd(source)))
    assert report.unseen_word_rate == 0
    assert str(report) == str(shift_report(source, target=SideData(source)))


def test_a_model_that_was_trained_on_text_as_typed_still_reads_it_so(tmp_path):
    model = MostFrequentTagger().fit(X, y)
    model.words_ = Vocabulary(nfd(list(model.words_)))  # As format 1 held them.
    save(model, tmp_path / "model.skops")
    model = load(tmp_path / "model.skops")
    assert model.predict(nfd(X)).tolist() == model.predict(X).tolist() == y


@pytest.mark.parametrize(
    ("capitals", "language", "small"),
    [
        ("IŞIK", "tur", "ışık"),
        ("KIZ", "tr-TR", "kız"),
        ("QIZ", "az", "qız"),
        ("İZMİR", "tur", "izmir"),
        (nfd("İÇİN"), "tur", "için"),
        ("IŞIK", None, "ışık"),
        ("DAĞI", None, "dağı"),
        ("İZMİR", None, "izmir"),
        ("I MET ERDOĞAN", None, "i met erdoğan"),
        ("I", "eng", "i"),
        ("ŞI", "ron", "şi"),
    ],
)
def test_capitals_are_lowered_as_their_language_does(capitals, language, small):
    assert lower_case(capitals, language) == fold_case(capitals, language) == small


def test_dotted_and_dotless_words_stay_apart():
    assert fold_case("SINIR", "tur") == "sınır" != fold_case("SİNİR", "tur")


def test_each_sentence_is_lowered_in_its_own_language():
    text = [Sentence(["IS", "a\0b"], language=name) for name in ("tur", "eng", None)]
    words = Words.of(text)
    assert words.by_token(words.lowered()) == ["ıs", "a\0b", "is", "a\0b", "is", "a\0b"]
    assert Words.of(text[:1]).lowered() == ["ıs", "a\0b"]


@pytest.mark.parametrize(
    ("capitals", "small", "language"),
    [("IŞIK", "ışık", None), ("KIZ", "kız", "tur"), ("İYİ", "iyi", "tur")],
)
def test_a_turkish_word_is_one_word_in_every_case(capitals, small, language):
    both = [Sentence([capitals, small], language=language)]
    for text in (both, both * 40, [*both, Sentence([small], language="eng")]):
        features = TokenFeatures(window=0).fit(text).get_feature_names_out()
        assert [name for name in features if name[:5] == "word="] == [f"word={small}"]
    assert list(DistributionalFeatures().fit(both).words_) == [small]
    assert {token["word"] for token in reference_features(both[0])} == {small}
    assert WordVectorFeatures({small: [1]}).fit_transform(both).dense.all()
    assert answers(DictionaryLabeler({small: "N"}).fit(both), both) == [["N", "N"]]
    assert SpellingNormalizer().fit([[small]]).transform(both)[0] == [small, small]
    assert EmbeddingVocabulary.of(both, 9).spell(both, lower=True).words.tolist() == [
        1,
        1,
    ]
    post = Sentence([capitals], language=language, meta={"linked": [[small]]})
    projection = ProjectionLabeler(MostFrequentTagger()).fit([["a"]], [["N"]])
    assert answers(projection, [post]) == [["N"]]
