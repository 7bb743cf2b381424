from itertools import combinations

import numpy as np
import pytest
from seqeval.metrics import f1_score
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from skfort import CRFTagger
from skfort.corpus import SCHEMES, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.signals import agreement, merge_annotations

X, CHUNKS = load_sample("chunk")
POS = load_sample("pos")[1]


def report_on(*rows):
    return agreement(merge_annotations([[row] for row in rows], [["w"] * len(rows[0])]))


def noisy(y, seed, gaps=0.0):
    random, tags = np.random.default_rng(seed), flatten(y)

    def write(tag):
        draw = random.random()
        if draw < gaps:
            return None
        return tags[random.integers(len(tags))] if draw > 0.8 else tag

    return [[*map(write, row)] for row in y]


def test_alpha_of_krippendorffs_worked_example_with_gaps():
    rows = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    report = report_on(*([None if c == "." else int(c) for c in row] for row in rows))
    assert round(report.krippendorff_alpha, 3) == 0.743
    assert report.n_tokens == 11


def test_fleiss_kappa_of_the_textbook_example():
    counts = [
        [0, 0, 0, 0, 14],
        [0, 2, 6, 4, 2],
        [0, 0, 3, 5, 6],
        [0, 3, 9, 2, 0],
        [2, 2, 8, 1, 1],
        [7, 7, 0, 0, 0],
        [3, 2, 6, 3, 0],
        [2, 5, 3, 2, 2],
        [6, 5, 2, 1, 0],
        [0, 2, 2, 3, 7],
    ]
    report = report_on(*np.array([np.arange(5).repeat(c) for c in counts]).T.tolist())
    assert (round(report.observed, 3), round(report.fleiss_kappa, 3)) == (0.378, 0.210)


def test_cohens_kappa_equals_scikit_learns_on_the_shared_tokens():
    ys = [noisy(POS, seed, gaps=0.3) for seed in range(3)]
    report = agreement(merge_annotations(ys, X))
    assert len(report.pairs) == 3
    assert np.isnan(report.span_f1)
    for a, b in combinations(range(3), 2):
        both = [p for p in zip(flatten(ys[a]), flatten(ys[b]), strict=True) if all(p)]
        row = report.pairs.loc[str(a), str(b)]
        assert row["n_tokens"] == len(both)
        assert row["cohen_kappa"] == pytest.approx(cohen_kappa_score(*np.array(both).T))


def test_confusion_and_costs_average_both_directions():
    other = noisy(POS, 0)
    report = agreement(merge_annotations([POS, other], X))
    counts = confusion_matrix(flatten(POS), flatten(other))
    expected = (counts + counts.T) / (counts + counts.T).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(report.confusion, expected)
    noun, verb = report.confusion.index.get_indexer(["NOUN", "VERB"])
    cost = 1 - (expected[noun, verb] + expected[verb, noun]) / 2
    assert report.costs["NOUN"]["VERB"] == pytest.approx(cost)
    assert CRFTagger(costs=report.costs).fit(X, POS).score(X, POS) > 0.99


@pytest.mark.parametrize("scheme", SCHEMES)
def test_span_f1_equals_seqevals_in_any_scheme(scheme):
    other = noisy(CHUNKS, 0)
    gappy = [*convert_spans(other[:150], scheme), *[None] * 50]
    report = agreement(merge_annotations([CHUNKS, gappy], X))
    expected = f1_score(CHUNKS[:150], other[:150])
    assert report.span_f1 == pytest.approx(expected)
    assert report.pairs["span_f1"].item() == pytest.approx(expected)


def test_letter_case_is_no_disagreement():
    lower = [[tag.lower() for tag in tags] for tags in CHUNKS]
    assert agreement(merge_annotations([CHUNKS, lower], X)).krippendorff_alpha == 1


def test_a_span_that_touches_a_gap_is_not_judged():
    first = ["B-A", "O", "B-A", "I-A", "O", "B-A", "O", "B-A"]
    second = ["B-A", "O", "B-A", None, "O", None, "O", "B-B"]
    assert report_on(first, second).span_f1 == 0.5


def test_what_is_undefined_is_nan_or_refused():
    report = report_on(["N", "N"], ["N", "N"])
    assert report.observed == 1
    assert np.isnan([report.fleiss_kappa, report.krippendorff_alpha]).all()
    assert np.isnan(report_on(["B-A", "O"], [None, "O"]).span_f1)
    assert np.isnan(report_on(["B-A", None, "O"], [None, None, "O"]).span_f1)
    for rows in (["N", None], [None, "N"]), ([None], [None]):
        with pytest.raises(ValueError, match="nothing to compare"):
            report_on(*rows)
