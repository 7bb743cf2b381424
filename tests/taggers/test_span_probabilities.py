"""A span's probability, against a sum over every tagging that holds the span."""

from collections import Counter

import numpy as np
import pytest
from seqeval.metrics.sequence_labeling import get_entities
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from skfort import BiLSTMTagger, CRFTagger, DomainRobustTagger, HMMTagger, SideData
from skfort.adaptation import ImportanceWeightedAdapter
from skfort.benchmark import ReferenceCRF
from skfort.corpus import convert_spans
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.io import read_conll
from skfort.taggers import (
    CalibratedTagger,
    MostFrequentTagger,
    SelfTrainingTagger,
    TokenClassifier,
    TriTrainingTagger,
    candidate_spans,
)
from skfort.testing import check_tagger

X, CHUNKS = load_sample("chunk")
Y = [[tag if tag[2:] in ("NP", "VP") else "O" for tag in tags] for tags in CHUNKS]
NEW = [["zorp", "the", "blick", "melts", "fep"], [], ["wug"], ["will", "zib", "gom"]]


def spans_of(tags):
    tags = [tag if "-" in tag or tag == "O" else f"I-{tag}" for tag in tags]
    return [(start, last + 1, kind) for kind, start, last in get_entities(tags)]


@pytest.mark.parametrize("scheme", ["IOB2", "IOB1", "IOE2", "BIOES", "IO"])
def test_probabilities_equal_enumeration(scheme):
    tagger = CRFTagger(scheme=scheme, l2=3).fit(X[:30], convert_spans(Y[:30], scheme))
    expected, first = Counter(), 0
    for sentence, taggings in zip(NEW, tagger.predict_n_best(NEW, 10**4), strict=True):
        assert sum(probability for _, probability in taggings) == pytest.approx(1)
        for tags, probability in taggings:
            for start, stop, kind in spans_of(tags):
                expected[first + start, first + stop, kind] += probability
        first += len(sentence)
    found, names = candidate_spans(tagger, NEW, only_best=False)
    actual = {(a, b, names[kind]): p for a, b, kind, _, p in found.tolist()}
    assert actual.keys() >= {span for span, p in expected.items() if p > 0.011}
    assert actual == pytest.approx({span: expected[span] for span in actual}, abs=1e-6)


@pytest.mark.parametrize(
    "tagger",
    [
        CRFTagger(),
        HMMTagger(),
        MostFrequentTagger(),
        TokenClassifier(MultinomialNB()),
        ReferenceCRF(max_iter=5),
        BiLSTMTagger(max_epochs=3, hidden_size=8),
        SelfTrainingTagger(),
        TriTrainingTagger(),
        DomainRobustTagger(),
        CalibratedTagger(ImportanceWeightedAdapter(CRFTagger())),
        CalibratedTagger(make_pipeline(TokenFeatures(), CRFTagger())),
        CalibratedTagger(GridSearchCV(CRFTagger(), {"l2": [1]}, cv=2)),
    ],
    ids=lambda tagger: repr(tagger)[:45],
)
def test_every_tagger_gives_the_spans_that_it_predicts(tagger):
    takes_target = "Train" in repr(tagger) or "Adapter" in repr(tagger)
    takes_target |= isinstance(tagger, DomainRobustTagger)
    side = {"target": SideData(X[60:80])} if takes_target else {}
    test = [*NEW, *X[80:120]]
    tagger.fit(X[:60], Y[:60], **side)
    rows = zip(test, tagger.predict(test), tagger.predict_spans(test), strict=True)
    for sentence, tags, spans in rows:
        assert [span[:3] for span in spans] == spans_of(tags)
        assert all(s.text == " ".join(sentence[s.start : s.end]) for s in spans)
        assert all(0 <= span.confidence <= 1 for span in spans)


def test_a_threshold_trades_precision_for_recall():
    tagger = CRFTagger().fit(X[:20], Y[:20])
    gold = {(i, *span) for i, tags in enumerate(Y[20:]) for span in spans_of(tags)}
    low, high = (
        {(i, *span[:3]) for i, row in enumerate(rows) for span in row}
        for rows in (tagger.predict_spans(X[20:], t) for t in (0.05, 0.9))
    )
    assert high < low
    assert len(high & gold) / len(high) > len(low & gold) / len(low) + 0.1
    tokens = [(i, t) for i, start, stop, _ in low for t in range(start, stop)]
    assert len(tokens) == len(set(tokens))


def test_tags_that_mark_no_spans_are_refused():
    with pytest.raises(ValueError, match="mark no spans"):
        CRFTagger().fit(*load_sample("pos")).predict_spans(NEW)


def test_the_calibrated_tagger_keeps_the_contract():
    check_tagger(CalibratedTagger(CRFTagger(max_iter=4), cv=2))


def test_without_folds_the_probabilities_are_unchanged():
    rows = [
        [span.confidence for span in tagger.fit(X, Y).predict_spans(NEW)[0]]
        for tagger in (CRFTagger(), CalibratedTagger(cv=None))
    ]
    np.testing.assert_allclose(*rows, atol=1e-6)


def test_calibration_mends_an_overconfident_model(data_dir):
    (X, y), (X_test, y_test) = (
        read_conll(data_dir / f"ner/indonesian-idner2k/{subset}.txt.gz")
        for subset in ("train", "test")
    )

    def excess(tagger):
        rows = zip(tagger.fit(X, y).predict_spans(X_test), y_test, strict=True)
        return np.mean(
            [
                s.confidence - (s[:3] in spans_of(tags))
                for row, tags in rows
                for s in row
            ]
        )

    rash = CRFTagger(loss="perceptron", learning_rate=1, l2=0)
    assert abs(excess(CalibratedTagger(rash))) < excess(rash) / 2


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tagger: make_pipeline(TokenFeatures(), tagger),
        lambda tagger: GridSearchCV(tagger, {"cv": [3]}, cv=2),
    ],
)
def test_calibration_holds_inside_a_pipeline_or_a_search(wrap):
    X, y = load_sample("chunk")
    alone = CalibratedTagger().fit(X, y)
    wrapped = CalibratedTagger(wrap(CalibratedTagger()), cv=None).fit(X, y)
    ours, expected, raw = (
        [span.confidence for span in tagger.predict_spans(X[:1])[0]]
        for tagger in (wrapped, alone, alone.estimator_)
    )
    assert ours == pytest.approx(expected, abs=1e-3)
    assert ours != pytest.approx(raw, abs=1e-3)


def test_types_without_letters_are_calibrated_like_those_with():
    X, y = load_sample("chunk")
    plain, lettered = (
        CalibratedTagger(CRFTagger(scheme="IO")).fit(
            X, [[tag if tag == "O" else prefix + tag[2:] for tag in row] for row in y]
        )
        for prefix in ("", "I-")
    )
    assert plain.curve_ == pytest.approx(lettered.curve_, abs=0.02)
    assert plain.curve_ != pytest.approx([1, 1, 0], abs=0.02)


def test_a_target_does_not_give_a_fold_its_held_out_tags():
    seen = []

    class Spy(DomainRobustTagger):
        def fit(self, X, y, sample_weight=None, target=None):
            pairs = zip(target.X, target.y, strict=True)
            seen.append([row for row, tags in pairs if any(tags) and row not in X])
            return super().fit(X, y, target=target)

    extra = [["We", "ate", "soup"]], [["B-NP", "B-VP", "B-NP"]]
    target = SideData([*X[:20], *extra[0]], [*Y[:20], *extra[1]])
    CalibratedTagger(Spy()).fit(list(X), Y, target=target)
    assert seen == [extra[0]] * 4
