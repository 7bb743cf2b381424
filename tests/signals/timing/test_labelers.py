import pickle

import numpy as np
import pytest
from scipy.stats import median_abs_deviation
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skfort.corpus import Sentence
from skfort.datasets import load_keystrokes
from skfort.signals import GazeLabeler, KeystrokeReplay, PauseLabeler

PAUSES = np.random.default_rng(0).lognormal(5, 1, 200)


def typed(pauses, typist="ann", words=None, **extras):
    extras["pause"] = list(pauses)
    return Sentence(
        words or ["w"] * len(pauses), extras=extras, meta={"typist": typist}
    )


def bins_of(sentence):
    return [label[2:] for label in sentence.extras["label"]]


def test_bins_follow_the_published_rule():
    median, mad = np.median(PAUSES), median_abs_deviation(PAUSES)
    expected = np.select(
        [median > PAUSES, median + mad / 2 > PAUSES, median + mad > PAUSES],
        ["short", "medium", "long"],
        "longest",
    )
    assert bins_of(PauseLabeler().fit_transform([typed(PAUSES)])[0]) == list(expected)


@pytest.mark.parametrize("scheme", ["mad", "quantile"])
def test_each_typist_has_their_own_bins_even_a_new_one(scheme):
    X = [typed(PAUSES), typed(PAUSES * 8, "bob"), typed(PAUSES * 64, "new")]
    ann, bob, new = PauseLabeler(scheme).fit(X[:2]).transform(X)
    assert bins_of(ann) == bins_of(bob) == bins_of(new)


def test_a_new_typist_with_few_words_gets_the_bins_of_all():
    [new] = PauseLabeler().fit([typed(PAUSES)]).transform([typed([9e3, 8e3], "new")])
    assert bins_of(new) == ["longest", "longest"]


def test_a_known_typist_keeps_the_fitted_bins():
    [slow] = PauseLabeler().fit([typed(PAUSES)]).transform([typed(PAUSES + 9e3)])
    assert set(bins_of(slow)) == {"longest"}


def test_a_deviation_of_zero_still_tells_long_from_usual():
    [coarse] = PauseLabeler().fit_transform([typed([100] * 30 + [10, 900])])
    assert bins_of(coarse)[-3:] == ["medium", "short", "longest"]
    assert set(bins_of(PauseLabeler().fit_transform([typed([5] * 30)])[0])) == {
        "medium"
    }


def test_a_run_ends_at_punctuation_an_unknown_and_a_sentence_end():
    first = typed(
        [500, 600, 900, 900, None, 900, 900, 499],
        words=[*"ab,cdefg"],
        uncertain=[False] * 6 + [True, False],
    )
    X = PauseLabeler("threshold").fit_transform([first, typed([]), typed([1])])
    assert [sentence.extras["label"] for sentence in X] == [
        ["B-long", "I-long", "O", "B-long", None, "B-long", None, "B-short"],
        [],
        ["B-short"],
    ]
    assert "label" not in first.extras


def test_quantiles_hold_equal_shares():
    [sentence] = PauseLabeler("quantile", n_bins=5).fit_transform([typed(PAUSES)])
    assert np.unique(bins_of(sentence), return_counts=True)[1].tolist() == [40] * 5


@pytest.mark.parametrize(("correct", "low", "high"), [(False, 0.6, 1), (True, 0, 0.2)])
def test_the_correction_takes_out_word_length(correct, low, high):
    lengths = np.arange(200) % 10 + 1
    X = [typed(PAUSES + 100 * lengths, words=["w" * n for n in lengths])]
    [sentence] = PauseLabeler("quantile", correct_length=correct).fit_transform(X)
    numbers = [int(name[1:]) for name in bins_of(sentence)]
    assert low <= abs(np.corrcoef(numbers, lengths)[0, 1]) <= high


def test_gaze_is_binned_for_each_reader_by_the_chosen_measure():
    X = [
        Sentence(["w"] * 200, extras={"go_past": PAUSES * pace}, meta={"reader": pace})
        for pace in (1, 8)
    ]
    quick, slow = GazeLabeler(measure="go_past").fit_transform(X)
    expected = bins_of(PauseLabeler().fit_transform([typed(PAUSES)])[0])
    assert bins_of(quick) == bins_of(slow) == expected


def test_the_pipeline_clones_and_pickles():
    logs = load_keystrokes()
    pipeline = clone(make_pipeline(KeystrokeReplay(), PauseLabeler()))
    X = pipeline.set_params(pauselabeler__scheme="quantile").fit_transform(logs)
    again = pickle.loads(pickle.dumps(pipeline)).transform(logs)
    assert [s.extras for s in again] == [s.extras for s in X]
    assert {t for s in X for t in s.extras["label"]} == {None, *pipeline[-1].classes_}


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"scheme": "median"}, [typed([1])], "scheme must"),
        ({"threshold": -1}, [typed([1])], "threshold must"),
        ({"n_bins": 1}, [typed([1])], "n_bins must be .* at least 2"),
        ({}, [typed([1]), ["plain"]], "Sentence 1 has no extras"),
        ({}, [typed([None])], "no word with a known time"),
        ({}, [], "no word with a known time"),
    ],
)
def test_bad_input_is_explained(parameters, X, message):
    with pytest.raises(ValueError, match=message):
        PauseLabeler(**parameters).fit(X)


def test_logs_that_were_not_replayed_are_explained():
    with pytest.raises(TypeError, match="Replay them first"):
        PauseLabeler().fit(load_keystrokes())


def test_transform_needs_fit():
    with pytest.raises(NotFittedError):
        PauseLabeler().transform([typed([1])])
