import pickle
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skfort import CRFTagger
from skfort.corpus import SCHEMES, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.metrics import token_accuracy
from skfort.signals import DawidSkene, MajorityVote, merge_annotations
from skfort.signals._annotators import _aggregation

X, POS = load_sample("pos")
MODELS = [MajorityVote(), DawidSkene()]
SPAN_TAGS = ["B-A", "I-A", "B-B", "I-B", "O", None]


def one_sentence(*rows):
    return merge_annotations([[row] for row in rows], [["w"] * len(rows[0])])


def crowd(rates, gaps=0.0):
    random, tags = np.random.default_rng(0), flatten(POS)

    def write(tag, rate):
        if random.random() < gaps:
            return None
        return tags[random.integers(len(tags))] if random.random() < rate else tag

    ys = [[[write(tag, rate) for tag in row] for row in POS] for rate in rates]
    return merge_annotations(ys, X)


def is_valid(tags):
    return all(b[0] != "I" or a[2:] == b[2:] for a, b in pairwise(["O", *tags]))


def test_majority_gives_tags_weights_and_sets():
    merged = one_sentence(
        ["A", "V", None, "V"], ["N", "V", None, "A"], ["N"] + [None] * 3
    )
    extras = MajorityVote().fit_transform(merged)[0].extras
    assert extras["label"] == ["N", "V", None, "V"]
    assert extras["weight"] == pytest.approx([2 / 3, 1, 0, 1 / 2])
    assert extras["candidates"] == [{"A", "N"}, "V", None, {"A", "V"}]
    assert not merged[0].extras


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(SPAN_TAGS)] * 4), min_size=1, max_size=4))
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_the_tagging_is_the_best_valid_one_and_trains_a_crf(model, rows):
    # Twenty spans make IOB2 the majority's scheme, whatever the rows hold.
    merged = one_sentence(["B-A", "O"] * 20) + one_sentence(*rows)
    labelled = clone(model).fit_transform(merged)
    extras, model = labelled[1].extras, clone(model).fit(merged)
    chances, classes = model.predict_proba(merged)[1], list(model.classes_)
    voted = [any(column) for column in zip(*rows, strict=True)]
    totals = {
        tuple(tag if v else None for tag, v in zip(path, voted, strict=True)): sum(
            chances[t, classes.index(tag)] for t, tag in enumerate(path) if voted[t]
        )
        for path in product(classes, repeat=4)
        if is_valid(path)
    }
    assert totals[tuple(extras["label"])] > max(totals.values()) - 1e-3
    for name in ("label", "candidates"):
        y = [sentence.extras[name] for sentence in labelled]
        assert is_valid(CRFTagger(scheme="IOB2").fit(merged, y).predict(merged)[1])


def test_a_tie_between_two_keeps_the_first_ones_spans():
    first, second = ["B-A", "I-A", "O"], ["O", "B-B", "B-B"]
    assert MajorityVote().fit_predict(one_sentence(first, second))[0] == first


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_spans_come_back_valid_in_the_annotators_scheme(model, scheme):
    text, y = (column[:60] for column in load_sample("chunk"))
    random, tags = np.random.default_rng(0), flatten(y)
    noisy = [
        [[t if random.random() < 0.7 else random.choice(tags) for t in r] for r in y]
        for _ in range(3)
    ]
    merged = merge_annotations([convert_spans(rows, scheme) for rows in noisy], text)
    model = clone(model).fit(merged)
    result = list(model.predict(merged))
    assert model.scheme_ == scheme
    assert list(convert_spans(result, scheme)) == result
    assert set(flatten(result)) <= set(model.classes_)
    own = list(convert_spans(y, scheme))
    assert list(model.fit_predict(merge_annotations([own, own], text))) == own


def test_the_scheme_of_most_annotators_wins():
    usual, ends = ["B-A", "I-A", "B-B"], ["B-A", "E-A", "S-B"]
    assert MajorityVote().fit_predict(one_sentence(ends, usual, usual))[0] == usual
    assert MajorityVote().fit_predict(one_sentence(usual, ends, ends))[0] == ends


def test_a_later_batch_is_spelt_as_at_fit():
    model = MajorityVote().fit(one_sentence(["b-np", "e-np", "o"]))
    assert model.predict(one_sentence(["S-NP", "O"]))[0] == ["s-np", "o"]
    assert model.predict(one_sentence(["b-np", None]))[0] == ["b-np", None]


def test_letter_case_counts_only_if_an_annotator_uses_both():
    merged = one_sentence(["ADJ", "VERB"], ["NOUN", "VERB"], ["noun", "verb"])
    assert MajorityVote().fit_predict(merged)[0] == ["NOUN", "VERB"]
    merged = one_sentence(["Ng", "ng"], ["Ng", "ng"])
    assert MajorityVote().fit_predict(merged)[0] == ["Ng", "ng"]


def test_without_smoothing_it_is_textbook_em():
    merged = crowd([0.1, 0.3, 0.5])[:60]
    for index, sentence in enumerate(merged[:30]):
        sentence.meta["annotations"][str(index % 3)] = [None] * len(sentence)
    model = DawidSkene(smoothing=0, max_iter=4, tol=0).fit(merged)
    tags = [flatten(s.meta["annotations"][who] for s in merged) for who in "012"]
    votes = (np.array(tags, object)[:, :, None] == model.classes_).astype(float)
    truth = votes.sum(axis=0)
    for _ in range(4):
        truth /= truth.sum(axis=1, keepdims=True)
        confusions = np.einsum("tk,atj->akj", truth, votes)
        confusions /= confusions.sum(axis=2, keepdims=True) + 1e-300
        each = confusions[:, None] ** votes[:, :, None]
        truth = truth.mean(axis=0) * each.prod(axis=(0, 3))
    truth /= truth.sum(axis=1, keepdims=True)
    actual = np.vstack(model.predict_proba(merged))
    np.testing.assert_allclose(actual, truth, atol=1e-8)
    np.testing.assert_allclose(model.confusion(2), confusions[2], atol=1e-8)


def test_dawid_skene_recovers_skill_and_beats_the_majority():
    merged = crowd([0.9, 0.3, 0.02, 0.6, 0.5], gaps=0.1)
    model = DawidSkene().fit(merged)
    for who, row in model.skill_.iterrows():
        tags = flatten(sentence.meta["annotations"][who] for sentence in merged)
        right = [a == b for a, b in zip(tags, flatten(POS), strict=True) if a]
        assert row["n_tokens"] == pytest.approx(len(right), abs=3)
        assert row["accuracy"] == pytest.approx(np.mean(right), abs=0.04)
        np.testing.assert_allclose(model.confusion(who).sum(axis=1), 1)
    majority = token_accuracy(POS, MajorityVote().fit_predict(merged))
    assert token_accuracy(POS, model.predict(merged)) > majority + 0.05


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_lone_or_unanimous_annotation_is_kept(model):
    y = [["B-X" if tag == "PROPN" else "O" for tag in tags] for tags in POS]
    one_sentence_each = [{index: tags} for index, tags in enumerate(y)]
    for annotations in [y], [y, y], one_sentence_each, one_sentence_each * 2:
        assert list(clone(model).fit_predict(merge_annotations(annotations, X))) == y


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fitted_model_takes_any_batch_and_strangers(model, monkeypatch):
    merged = crowd([0.1, 0.3, 0.5], gaps=0.2)
    with pytest.raises(NotFittedError):
        model.predict(merged)
    model = pickle.loads(pickle.dumps(clone(model).fit(merged)))
    expected = list(model.predict(merged))
    monkeypatch.setattr(_aggregation, "BLOCK_SIZE", 100)
    assert list(model.predict(merged[::-1])) == expected[::-1]
    new = merge_annotations({"new": [[], None, ["NOUN"]]}, [[], ["a"], ["b"]])
    assert list(model.predict(new)) == [[], [None], ["NOUN"]]
    assert list(model.predict(new[:2])) == [[], [None]]
    assert model.transform([]) == []
    with pytest.raises(ValueError, match="Sentence 0 has the tag 'NEW'"):
        model.predict(one_sentence(["NEW"]))


@pytest.mark.parametrize(
    "setting", [{"smoothing": -1}, {"min_probability": 2}, {"max_iter": 0}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        DawidSkene(**setting).fit(one_sentence(["N"]))
