import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy import stats
from seqeval.metrics import f1_score

from skfort.metrics import bootstrap_interval, randomization_test, tagging_score

BIO = ["O", "B-X", "I-X", "B-Y"]


def corpus(n_sentences, *error_rates, seed=0):
    """Gold tags, and predictions that are redrawn at each of the rates."""
    random = np.random.default_rng(seed)
    gold = [random.choice(BIO, n) for n in random.integers(1, 9, n_sentences)]

    def spoil(tags, rate):
        redrawn = random.random(len(tags)) < rate
        return np.where(redrawn, random.choice(BIO, len(tags)), tags).tolist()

    return [[spoil(tags, rate) for tags in gold] for rate in (0, *error_rates)]


def test_p_value_agrees_with_enumerating_every_swap():
    gold, first, second = corpus(8, 0.2, 0.5)
    gaps = []
    for swaps in product([False, True], repeat=8):
        rows = zip(first, second, swaps, strict=True)
        a, b = zip(*((q, p) if swap else (p, q) for p, q, swap in rows), strict=True)
        gaps.append(f1_score(gold, list(a)) - f1_score(gold, list(b)))
    exact = np.mean(np.abs(gaps) >= abs(gaps[0]) - 1e-9)
    assert 0.02 < exact < 0.9
    difference, p_value = randomization_test(gold, first, second, n_resamples=200_000)
    assert difference == pytest.approx(gaps[0])
    assert p_value == pytest.approx(exact, abs=0.005)


def test_on_one_token_sentences_it_is_the_sign_test():
    first, second = [["N"]] * 30 + [["V"]] * 18, [["V"]] * 30 + [["N"]] * 18
    result = randomization_test([["N"]] * 48, first, second, n_resamples=100_000)
    assert result.p_value == pytest.approx(stats.binomtest(30, 48).pvalue, abs=0.005)


def test_the_same_predictions_do_not_differ():
    gold, predicted = corpus(20, 0.3)
    assert randomization_test(gold, predicted, predicted) == (0, 1)
    assert bootstrap_interval(gold, predicted, predicted) == (0, 0, 0)


def test_p_value_is_never_zero():
    gold, predicted = corpus(200, 0.9)
    assert randomization_test(gold, gold, predicted, n_resamples=99).p_value == 0.01


# Few sentences are drawn one by one, and many as copies of their distinct counts.
@pytest.mark.parametrize(("n_sentences", "tolerance"), [(60, 0.002), (600, 0.0006)])
def test_interval_agrees_with_scipys_bootstrap(n_sentences, tolerance):
    gold, predicted = corpus(n_sentences, 0.3)
    lengths = np.array([len(tags) for tags in gold])
    right = np.array(
        [sum(map(str.__eq__, *p)) for p in zip(gold, predicted, strict=True)]
    )
    expected = stats.bootstrap(
        (right, lengths),
        lambda right, lengths, axis: right.sum(axis) / lengths.sum(axis),
        paired=True,
        confidence_level=0.8,
        method="percentile",
        random_state=0,
    ).confidence_interval
    interval = bootstrap_interval(
        gold, predicted, metric="accuracy", confidence=0.8, n_resamples=20_000
    )
    assert interval[1:] == pytest.approx(tuple(expected), abs=tolerance)


def test_errors_that_come_in_sentences_widen_the_interval():
    gold = [["N"] * 10] * 40
    spread, bunched = [["N", "V"] * 5] * 40, [["N"] * 10, ["V"] * 10] * 20
    assert bootstrap_interval(gold, spread) == (0.5, 0.5, 0.5)
    assert bootstrap_interval(gold, bunched) == pytest.approx(
        (0.5, 0.35, 0.65), abs=0.03
    )


def test_interval_of_a_gain_is_paired():
    gold, baseline = corpus(300, 0.5)
    better = gold[:10] + baseline[10:]
    gain, low, high = bootstrap_interval(gold, better, baseline)
    assert gain == tagging_score(gold, better) - tagging_score(gold, baseline)
    assert 0 < low < gain < high
    assert bootstrap_interval(gold, better).low < tagging_score(gold, baseline)


def test_a_corpus_without_spans_has_a_point_interval():
    assert bootstrap_interval([["O"]], [["O"]], metric="f1") == (1, 1, 1)


@pytest.mark.parametrize("method", [randomization_test, bootstrap_interval])
def test_the_seed_decides_the_result(method):
    tags = corpus(50, 0.3, 0.35)
    assert method(*tags) == method(*tags) != method(*tags, random_state=1)


@pytest.mark.parametrize("method", [randomization_test, bootstrap_interval])
def test_memory_stays_bounded_when_every_sentence_is_distinct(method):
    tags = corpus(1000, 0.3, 0.35)
    weights = np.linspace(1, 2, 1000)
    tracemalloc.start()
    result = method(*tags, sample_weight=weights, n_resamples=8000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # All resamples at once would take 64 MB and a copy.
    scores = [tagging_score(tags[0], y, sample_weight=weights) for y in tags[1:]]
    assert result[0] == pytest.approx(scores[0] - scores[1])


@pytest.mark.parametrize(
    "options", [{"confidence": 95}, {"n_resamples": 0}, {"n_resamples": 1e3}]
)
def test_bad_options_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        bootstrap_interval([["N"]], [["N"]], **options)


def test_a_test_needs_a_baseline():
    with pytest.raises(TypeError, match="y_baseline must hold one list of tags"):
        randomization_test([["N"]], [["N"]], None)
