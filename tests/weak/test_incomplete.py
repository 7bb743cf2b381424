"""IncompleteLabelTagger, on a made-up language whose true tags are known."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit, logsumexp
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import CRF

from skfort import (
    CRFTagger,
    DistilledTagger,
    EncoderTagger,
    EntityRecognizer,
    FastTagger,
    IncompleteLabelTagger,
    SideData,
)
from skfort.corpus import Labels, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import ToDicts, TokenFeatures
from skfort.inference import marginals
from skfort.metrics import span_f1
from skfort.testing import check_tagger
from skfort.weak._incomplete._annotator import (
    _PARAMETERS,
    _Likelihood,
    estimate_annotator,
)
from skfort.weak._incomplete._encoder import _in_scout_tags
from skfort.weak._incomplete._marks import MarkedSpans
from skfort.weak._incomplete._scout import _COSTS, _untrained, constraints_of

CUES = {"PER": ["mister", "doctor", "aunt"], "LOC": ["near", "towards", "from"]}


def make_corpus(n_sentences, seed):
    """Return caseless sentences in which only the word before a name gives it away."""
    random = np.random.default_rng(seed)

    def new_words(n):
        return ["".join(random.choice([*"abcdefghijkl"], 6)) for _ in range(n)]

    fillers = [f"w{number}" for number in range(30)]
    names = {kind: new_words(n_sentences // 2) for kind in CUES}
    X, y = [], []
    for _ in range(n_sentences):
        words, tags = [], []
        for kind in random.choice([*CUES], 2).tolist():
            name = names[kind][random.integers(len(names[kind]))]
            before = [*random.choice(fillers, 3), random.choice(CUES[kind])]
            words += [*map(str, before), name] + [name[::-1]] * (kind == "PER")
            tags += ["O"] * 4 + [f"B-{kind}"] + ["I-PER"] * (kind == "PER")
        X.append([*words, "."])
        y.append([*tags, "O"])
    return X, y


X, GOLD = make_corpus(400, 0)
TEST = make_corpus(100, 1)
RATIO = np.mean([tag != "O" for tag in flatten(GOLD)])


def keeping(is_kept):
    """Return the gold tags with only the spans for which is_kept(row, name) holds."""
    y = []
    for row, (words, tags) in enumerate(zip(X, GOLD, strict=True)):
        y.append([])
        for word, tag in zip(words, tags, strict=True):
            if tag[0] != "I":
                kept = tag != "O" and is_kept(row, word)
            y[-1].append(tag if kept else "O")
    return y


_COIN = np.random.default_rng(0)
GAPS = {
    "mentions": keeping(lambda row, name: _COIN.random() < 0.3),
    "names": keeping(lambda row, name: sum(map(ord, name)) % 2),
    "the end": keeping(lambda row, name: row < 80),
    "sentences": keeping(lambda row, name: row % 3 == 0),
}
Y = GAPS["mentions"]


def marks_of(y, scheme="IOB2"):
    labels = Labels.from_tags(y)
    return MarkedSpans.of(labels, scheme, np.ones(len(labels.codes)))


@pytest.mark.parametrize("missed", GAPS)
def test_planted_omissions_are_counted_and_found(missed):
    tagger = IncompleteLabelTagger()
    repaired = tagger.fit_repair(X, GAPS[missed])
    assert tagger.entity_ratio_ == pytest.approx(RATIO, rel=0.12)
    assert tagger.marked_ratio_ == np.mean([t != "O" for t in flatten(GAPS[missed])])
    assert span_f1(GOLD, repaired) > 0.9
    assert tagger.score(*TEST) > 0.9
    assert CRFTagger().fit(X, GAPS[missed]).score(*TEST) < 0.8


@pytest.mark.parametrize("data", [(X, GOLD), (X[:20], GOLD[:20]), load_sample("chunk")])
def test_complete_tags_give_the_wrapped_taggers_own_model(data):
    tagger = IncompleteLabelTagger()
    assert tagger.fit_repair(*data).tolist() == list(data[1])
    np.testing.assert_array_equal(tagger.estimator_.coef_, CRFTagger().fit(*data).coef_)
    assert tagger.entity_ratio_ == tagger.marked_ratio_


def test_stray_marks_are_dropped():
    y, random = [list(tags) for tags in GOLD], np.random.default_rng(0)
    for tags in y[::4]:
        place = random.choice(np.flatnonzero(np.array(tags) == "O"))
        tags[place] = str(random.choice(["B-LOC", "B-PER"]))
    assert span_f1(GOLD, y) < 0.95
    assert span_f1(GOLD, IncompleteLabelTagger().fit_repair(X, y)) > 0.98


def test_a_given_ratio_is_met():
    tagger = IncompleteLabelTagger(entity_ratio=0.15).fit(X, Y)
    assert tagger.entity_ratio_ == pytest.approx(0.15, abs=0.005)
    assert tagger.set_params(entity_ratio=0.01).fit_repair(X, Y).tolist() == Y


@pytest.mark.parametrize("scheme", ["IOB1", "IOE2", "BIOES", "BILOU", "IO"])
def test_tags_come_back_in_their_scheme(scheme):
    tagger = IncompleteLabelTagger()
    repaired = tagger.fit_repair(X, convert_spans(Y, scheme))
    expected = convert_spans(IncompleteLabelTagger().fit_repair(X, Y), scheme)
    assert repaired.tolist() == expected.tolist()
    assert tagger.scheme_ == scheme
    assert tagger.score(TEST[0], convert_spans(TEST[1], scheme)) > 0.9


@pytest.mark.parametrize("outside", ["OTHER", "B-O"])
def test_the_users_spelling_of_o_is_kept(outside):
    y = [[outside if tag == "O" else tag for tag in tags] for tags in Y]
    tagger = IncompleteLabelTagger().fit(X, y)
    assert tagger.entity_ratio_ == pytest.approx(RATIO, rel=0.12)
    assert tagger.predict(X[:1])[0][0] == outside


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
def test_partial_tags_are_kept_and_hide_no_other_span(scheme):
    y, gold = convert_spans(Y, scheme), convert_spans(GOLD, scheme)
    for row, (tags, right) in enumerate(zip(y, gold, strict=True)):
        tags[3] = None  # The word before the first name.
        if row % 10 == 0:
            tags[:] = [*right[:4], {right[4], right[4][0] + "-ORG"}, *right[5:]]
    tagger = IncompleteLabelTagger()
    repaired = tagger.fit_repair(X, y)
    assert [tags[3] for tags in repaired] == [tags[3] for tags in y]
    assert [tags[4] for tags in repaired[::10]] == [tags[4] for tags in y[::10]]
    assert np.mean([tags[4] != "O" for tags in repaired]) > 0.9


def test_sentences_of_weight_zero_are_not_taken_for_skipped():
    weights = [float(row < 80) for row in range(len(X))]
    tagger = IncompleteLabelTagger()
    assert tagger.fit_repair(X, GAPS["the end"], weights).tolist() == GAPS["the end"]
    assert tagger.score(*TEST) > 0.9


def test_one_long_sequence_is_repaired_too():
    repaired = IncompleteLabelTagger().fit_repair([flatten(X)], [flatten(Y)])
    assert span_f1([flatten(GOLD)], repaired) > 0.9


@pytest.mark.parametrize(
    "tagger",
    [
        IncompleteLabelTagger(FastTagger()),
        IncompleteLabelTagger(make_pipeline(TokenFeatures(), CRFTagger())),
        IncompleteLabelTagger(make_pipeline(TokenFeatures(), ToDicts(), CRF(c2=1))),
        make_pipeline(TokenFeatures(), IncompleteLabelTagger()),
    ],
)
def test_any_tagger_is_wrapped(tagger):
    assert clone(tagger).fit(X, Y).score(*TEST) > 0.9


def test_an_encoder_first_learns_from_the_marks_alone(tiny_encoder):
    pytest.importorskip("skorch")
    fits = []

    class Recording(EncoderTagger):
        def fit(self, X, y, sample_weight=None):
            fits.append((X, y, sample_weight))
            return super().fit(X, y, sample_weight)

    y = GAPS["the end"][40:160]
    tagger = IncompleteLabelTagger(Recording(tiny_encoder, max_epochs=1))
    tagger.fit(X[40:160], y, np.arange(1, 121))
    (first_X, first_y, weights), (final_X, final_y, _) = fits
    assert (first_X, list(weights)) == (X[40:80], [*range(1, 41)])
    assert span_f1(y[:40], [[tag or "O" for tag in row] for row in first_y]) == 1
    assert final_X == X[40:160]
    assert any(tag != "O" for tag in flatten(final_y[40:]))


@pytest.mark.parametrize("scheme", ["IOB1", "IOB2", "IOE2", "BIOES", "BMES", "IO"])
def test_an_encoders_tags_are_read_in_any_scheme(scheme):
    y = convert_spans([["B-A", "I-A", "I-A", "B-B", "O", "B-A", *"OOOOOO"]], scheme)
    marks = marks_of(y, scheme)
    meanings = _in_scout_tags(np.array(y[0], object), marks)
    assert meanings[np.arange(len(marks.tags)), marks.tags].all()
    assert meanings.sum(axis=1).max() == (2 if scheme in ("IOB1", "IOE2", "IO") else 1)


def test_it_teaches_a_student():
    student = DistilledTagger(IncompleteLabelTagger(), CRFTagger())
    raw = SideData(make_corpus(1500, 2)[0])
    assert student.fit(X, Y, target=raw).score(*TEST) > 0.9


def test_confidences_are_not_calibrated_on_the_gaps():
    pytest.importorskip("icu4py")
    texts, spans = [" ".join(words) for words in X], []
    for words, tags in zip(X, Y, strict=True):
        starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
        spans.append([
            (starts[i], starts[i + 1 + (tag == "B-PER")] - 1, tag[2:])
            for i, tag in enumerate(tags) if tag[0] == "B"
        ])  # fmt: skip
    recognizer = EntityRecognizer(IncompleteLabelTagger()).fit(texts, spans)
    found = flatten(recognizer.predict([" ".join(words) for words in TEST[0]]))
    assert len(found) == pytest.approx(200, abs=20)
    assert np.mean([span.confidence for span in found]) > 0.8


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([["DET", "NOUN"]], "'DET', mark no spans"),
        ([["O", "O"]], "No entity is marked"),
        ([["O", None]], "No entity is marked"),
    ],
)
def test_tags_without_spans_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        IncompleteLabelTagger().fit([["a", "cat"]], y)


def test_the_costs_give_the_likelihood_of_the_marks():
    marks, cost = marks_of([["O", "O", "B-A", "O", "O"]]), _COSTS[100]
    scores = np.random.default_rng(0).normal(size=(5, 3))
    totals = []
    for path in product(range(3), repeat=5):
        letters = "".join("BIO"[tag] for tag in path)
        if "OI" not in "O" + letters and letters[2] == "B" and letters[3] != "I":
            totals.append(scores[range(5), path].sum() - cost * (path.count(0) - 1))
    table = _untrained(marks, 0).transitions
    _, log_sums = marginals(scores, marks.offsets, table, constraints_of(marks, cost))
    assert log_sums[0] == pytest.approx(logsumexp(totals), rel=1e-5)


def simulated_marks(recalls, is_read):
    random = np.random.default_rng(0)
    shape = len(is_read), 20
    scores, kinds = random.normal(-4, 5, shape), random.integers(3, size=shape)
    rates = np.array(recalls)[kinds] * expit(scores) * is_read[:, None]
    y = np.where(random.random(shape) < rates, "B-A", "O").tolist()
    return marks_of(y), scores.ravel(), kinds.ravel()


def test_the_annotators_habits_are_recovered():
    is_read, recalls = np.arange(3000) // 50 % 3 > 0, [0.7, 0.4, 0.2]
    annotator = estimate_annotator(*simulated_marks(recalls, is_read))
    np.testing.assert_allclose(annotator.recalls, recalls, atol=0.04)
    assert np.mean((annotator.read > 0.5) == is_read) > 0.98


def test_the_annotators_gradient_matches_finite_differences():
    likelihood = _Likelihood(*simulated_marks([0.5] * 3, np.arange(30) % 3 > 0))
    point = _PARAMETERS[:, 0] + 0.1
    numeric = approx_fprime(point, lambda p: likelihood.loss(p)[0], 1e-6)
    np.testing.assert_allclose(likelihood.loss(point)[1], numeric, atol=1e-4)


@pytest.mark.parametrize("y", [GOLD[:12], Y[:60]], ids=["complete", "gaps"])
def test_check_tagger(y):
    # Each sentence starts with a name, since one check keeps only the first tokens.
    sentences = [words[4:] for words in X[: len(y)]]
    check_tagger(IncompleteLabelTagger(), sentences, [tags[4:] for tags in y])


@pytest.mark.parametrize("start", [100, 150])
def test_a_small_complete_corpus_of_hard_spans_is_left_alone(start):
    sentences, chunks = (part[start : start + 100] for part in load_sample("chunk"))
    rare = ("ADVP", "ADJP", "SBAR")
    tags = [[tag if tag[2:] in rare else "O" for tag in row] for row in chunks]
    assert IncompleteLabelTagger().fit_repair(sentences, tags).tolist() == tags
