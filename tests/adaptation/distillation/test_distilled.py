"""What a student learns, from which teachers, and what is kept of them."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import CRF

import skfort
from skfort import CRFTagger, DistilledTagger, SideData, load, save
from skfort.corpus import build_dictionary, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import EncoderFeatures, ToDicts, TokenFeatures, TokenUnion
from skfort.taggers import MostFrequentTagger, SelfTrainingTagger
from skfort.testing import check_tagger

X, y = load_sample()
CHUNKS = load_sample("chunk")[1]
FEW, RAW = slice(0, None, 20), SideData(X[1::2])
QUICK = CRFTagger(max_iter=3)
EXPERT = FrozenEstimator(CRFTagger().fit(X, y))


def crfsuite():
    return make_pipeline(TokenFeatures(), ToDicts(), CRF(max_iterations=15))


def distil(teacher, student=QUICK, tags=y, **options):
    return DistilledTagger(teacher, student, **options).fit(
        X[FEW], tags[FEW], target=RAW
    )


def test_it_keeps_the_contract_of_a_tagger():
    tagger = DistilledTagger(MostFrequentTagger(), MostFrequentTagger())
    check_tagger(tagger, params={"target": SideData(X[1::25])})


def test_a_student_learns_what_only_its_teacher_knew():
    alone = CRFTagger().fit(X[FEW], y[FEW]).score(X[2::4], y[2::4])
    assert distil(EXPERT, None).score(X[2::4], y[2::4]) > alone + 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("teacher", "student"),
    [
        (crfsuite(), make_pipeline(TokenFeatures(), QUICK)),
        (MostFrequentTagger(), crfsuite()),
        (SelfTrainingTagger(QUICK, n_rounds=1), skfort.HMMTagger()),
        (QUICK, SelfTrainingTagger(QUICK, n_rounds=1)),
    ],
)
def test_any_tagger_can_teach_and_any_can_learn(teacher, student):
    tagger = distil(teacher, student)
    assert tagger.predict([["the", "soup"], ["a", "pan"]]).shape == (2,)
    assert tagger.score(X, y) > 0.4  # Twice the share of the commonest tag.
    assert hasattr(tagger, "predict_proba") == hasattr(student, "predict_proba")


@pytest.mark.parametrize(
    "teacher", [EXPERT, skfort.HMMTagger(build_dictionary(X, y), max_iter=2)]
)
def test_a_teacher_that_needs_no_tags_is_given_none(teacher):
    assert DistilledTagger(teacher, QUICK).fit(X).score(X, y) > 0.85


def test_a_teacher_that_needs_tags_says_so():
    with pytest.raises(ValueError, match="requires y"):
        DistilledTagger(QUICK).fit(X, target=RAW)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("theirs", "ours"), [("BILOU", "IOB1"), ("IO", "BIOES"), ("IOB2", "IO")]
)
def test_a_frozen_teacher_may_have_any_other_scheme(theirs, ours):
    words = [["Ann", "Lee", "and", "then", "also", "we", "met", "Bo"]]
    tags = [["B-PER", "I-PER", "O", "O", "O", "O", "O", "B-PER"]]
    teacher = MostFrequentTagger().fit(words, convert_spans(tags, theirs))
    tagger = DistilledTagger(FrozenEstimator(teacher), MostFrequentTagger())
    few = [["Cy", "and", "then", "we"]], [["B-PER", "O", "O", "O"]]
    tagger.fit(few[0], convert_spans(few[1], ours), target=SideData(words))
    assert tagger.predict(words).tolist() == convert_spans(tags, ours).tolist()


def test_a_teacher_of_another_task_is_refused():
    with pytest.raises(ValueError, match="fitted on other tags"):
        distil(EXPERT, tags=CHUNKS)


def without(kind):
    return [["O" if tag[2:] == kind else tag for tag in row] for row in CHUNKS]


@pytest.mark.parametrize(
    ("taught", "given", "message"),
    [
        (without("VP"), CHUNKS, r"lacks \[.*'VP'"),
        (CHUNKS, without("NP"), r"also finds \[.*'NP'"),
    ],
)
def test_a_frozen_teacher_with_other_types_is_warned_of(taught, given, message):
    teacher = FrozenEstimator(MostFrequentTagger().fit(X[FEW], taught[FEW]))
    with pytest.warns(UserWarning, match=message):
        distil(teacher, MostFrequentTagger(), given)


def test_a_teacher_that_finds_no_span_is_not_called_agreed_with():
    tagger = DistilledTagger(MostFrequentTagger(), MostFrequentTagger())
    with pytest.warns(UserWarning, match="found no span"):
        tagger.fit([["Qux", "is", "in"]], [["B-PER", "O", "O"]], target=RAW)
    assert tagger.n_held_out_tokens_ > 0
    assert np.isnan(tagger.agreement_)


@pytest.mark.filterwarnings("error")
def test_the_training_set_is_raw_text_only_where_it_lacks_tags():
    tagger = DistilledTagger(EXPERT, MostFrequentTagger())
    with pytest.warns(UserWarning, match="tagged already"):
        tagger.fit(X[FEW], y[FEW], target=SideData(X[FEW]))
    tagger.fit(X[FEW], [[None, *row[1:]] for row in y[FEW]], target=SideData(X[FEW]))


@pytest.mark.parametrize(
    ("student", "message"),
    [
        (CRFTagger(l2=-1), "l2 must be"),
        (CRFTagger(scheme="BIOS"), "BIOS"),
        (make_pipeline(TokenFeatures(window=-1), QUICK), "window must be"),
        (skfort.FastTagger("./misspelt"), "no folder './misspelt'"),
        (EXPERT, "frozen student"),
        (TokenFeatures(), "student must be a tagger"),
    ],
)
def test_a_bad_student_is_refused_before_the_teacher_is_fitted(student, message):
    with pytest.raises((ValueError, TypeError, OSError), match=message):
        distil(CRFTagger(max_iter=-1), student)


def test_an_encoder_that_cannot_be_loaded_is_named(monkeypatch):
    def offline(name):
        raise OSError("No connection.")

    monkeypatch.setattr("skfort.adaptation._distillation._checks.read_source", offline)
    with pytest.raises(OSError, match=r"'roberta-bse' could not .* No connection"):
        distil(skfort.FastTagger("roberta-bse"), None)


def test_the_default_student_can_be_set_and_keeps_the_teachers_encoder():
    tagger = DistilledTagger(skfort.FastTagger("old"))
    assert tagger.get_params()["student__encoder"] == "old"
    tagger.set_params(student__max_features=9, teacher__encoder="new", random_state=3)
    expected = skfort.FastTagger("new", max_features=9, random_state=3)
    assert clone(tagger).student.get_params() == expected.get_params()


def test_without_raw_text_there_is_nothing_to_distil_on():
    with pytest.warns(UserWarning, match="nothing to distil on"):
        tagger = DistilledTagger(EXPERT, QUICK).fit(X[FEW], y[FEW])
    alone = clone(QUICK).fit(X[FEW], y[FEW])
    assert tagger.predict(X).tolist() == alone.predict(X).tolist()
    assert np.isnan(tagger.agreement_)


def test_mistakes_are_named():
    with pytest.raises(TypeError, match=r"EncoderTagger\('roberta-base'\)"):
        distil("roberta-base")
    with pytest.raises(NotFittedError):
        distil(FrozenEstimator(CRFTagger()))
    with pytest.raises(ValueError, match="max_tokens=1"):
        distil(EXPERT, max_tokens=1)
    with pytest.raises(TypeError, match="takes no sample_weight"):
        distil(EXPERT, crfsuite(), gold_weight=2)
    with pytest.raises(TypeError, match="split text into tokens"):
        DistilledTagger(EXPERT).fit(X, y, target=SideData(lambda: ["Raw text."]))
    with pytest.raises(TypeError, match="item 1 of the target's stream"):
        DistilledTagger(EXPERT).fit(X, y, target=SideData(lambda: [["a"], [None]]))
    with pytest.raises(TypeError, match="yield one sample at a time"):
        DistilledTagger(EXPERT).fit(X, y, target=SideData(lambda: "Raw text."))
    pipeline = make_pipeline(TokenFeatures(window=1), DistilledTagger(EXPERT))
    with pytest.raises(TypeError, match="with the teacher or with the student"):
        pipeline.fit(X, y, distilledtagger__target=RAW)


@pytest.mark.parametrize(("weight", "tag"), [(0.5, "NOUN"), (2, "VERB")])
def test_gold_weight_settles_a_dispute_with_the_teacher(weight, tag):
    teacher = FrozenEstimator(
        MostFrequentTagger().fit([["a", "b"]], [["NOUN", "VERB"]])
    )
    tagger = DistilledTagger(teacher, MostFrequentTagger(), gold_weight=weight)
    tagger.fit([["a"]], [["VERB"]], target=SideData([["a", "b"]]))
    assert tagger.predict([["a"]])[0] == [tag]


@pytest.mark.parametrize(("n_gold", "tag"), [(3, "NOUN"), (5, "VERB")])
def test_a_large_source_is_weighted_down_but_not_silenced(n_gold, tag):
    teacher = MostFrequentTagger().fit([["a", "b"]], [["NOUN", "VERB"]])
    tagger = DistilledTagger(FrozenEstimator(teacher), MostFrequentTagger())
    source, tags = [["a"] * n_gold + ["b"] * 9], [["VERB"] * (n_gold + 9)]
    tagger.fit(source, tags, target=SideData([["a"]]))
    assert tagger.predict([["a"]])[0] == [tag]


@pytest.mark.parametrize("routing", [False, True])
def test_the_default_features_may_come_before_it_in_a_pipeline(routing):
    pipeline = make_pipeline(TokenFeatures(), DistilledTagger(EXPERT, QUICK))
    with config_context(enable_metadata_routing=routing):
        name = "target" if routing else "distilledtagger__target"
        pipeline.fit(X[FEW], y[FEW], **{name: RAW})
    assert pipeline.predict(X).tolist() == distil(EXPERT).predict(X).tolist()


def test_a_fitted_teacher_is_neither_saved_nor_pickled(tmp_path):
    tagger = distil(EXPERT)
    save(tagger, tmp_path / "m")
    for copy in (load(tmp_path / "m"), pickle.loads(pickle.dumps(tagger))):
        assert copy.teacher is None
        assert copy.agreement_ == tagger.agreement_
        assert copy.predict(X).tolist() == tagger.predict(X).tolist()
        with pytest.raises(ValueError, match="give it again"):
            copy.fit(X, y, target=RAW)
    assert tagger.teacher is EXPERT


def test_an_unfitted_model_keeps_its_teacher(tmp_path):
    save(DistilledTagger(EXPERT), tmp_path / "m")
    assert load(tmp_path / "m").teacher.score(X, y) == EXPERT.score(X, y)


def test_a_saved_model_keeps_the_settings_of_its_teacher(tmp_path):
    save(distil(CRFTagger(l2=0.5).fit(X[:3], y[:3])), tmp_path / "m")
    teacher = load(tmp_path / "m").teacher
    assert teacher.l2 == 0.5
    assert not hasattr(teacher, "classes_")


def test_a_recognizer_distils_on_raw_documents(tmp_path):
    pytest.importorskip("icu4py")
    known = [["Ann", "met", "Qux", "."], ["we", "met", "Zed", "."]]
    tags = [["B-PER", "O", "B-PER", "O"], ["O", "O", "O", "O"]]
    teacher = FrozenEstimator(MostFrequentTagger().fit(known, tags))
    recognizer = skfort.EntityRecognizer(DistilledTagger(teacher, CRFTagger()))
    texts = [f"we met {a} {'.' * n}" for n in range(1, 9) for a in ("Qux", "Zed")]
    for target in (texts, lambda: iter(texts)):
        recognizer.fit(
            ["Ann met us."] * 6, [[(0, 3, "PER")]] * 6, target=SideData(target)
        )
        found = recognizer.predict(["we met Qux.", "we met Zed."])
        assert [span.text for span in flatten(found)] == ["Qux"]
    save(recognizer, tmp_path / "m")
    assert load(tmp_path / "m").tagger.teacher is None


def test_the_default_student_gets_an_encoder_from_deep_in_the_teacher():
    union = TokenUnion([("a", TokenFeatures()), ("b", EncoderFeatures("deep"))])
    tagger = DistilledTagger(FrozenEstimator(make_pipeline(union, QUICK)))
    assert tagger.get_params()["student__encoder"] == "deep"


def test_the_fit_that_a_teacher_starts_from_is_left_out_too(tiny_encoder):
    start = skfort.EncoderTagger(tiny_encoder, max_epochs=1).fit(X[:2], y[:2])
    tagger = DistilledTagger(clone(start).set_params(start=start), MostFrequentTagger())
    tagger.fit(X[:2], y[:2], target=SideData(X[2:4]))
    assert pickle.loads(pickle.dumps(tagger)).teacher is None


def test_the_student_of_a_network_runs_without_torch(tiny_encoder, tmp_path):
    teacher = skfort.EncoderTagger(tiny_encoder, max_epochs=1)
    tagger = DistilledTagger(teacher).fit(X[FEW], y[FEW], target=SideData(X[1:9]))
    save(tagger, tmp_path / "m")
    script = (
        "import sys, skfort;"
        "tags = skfort.load(sys.argv[1], sys.argv[2:]).predict([['the', 'soup']]);"
        "print(tags[0], {'torch', 'transformers'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, tmp_path / "m", tiny_encoder]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed == f"{tagger.predict([['the', 'soup']])[0]} set()\n"
