import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.linear_model import LinearRegression, LogisticRegression

from skfort import CRFTagger, SideData
from skfort.adaptation import (
    ImportanceWeightedAdapter,
    LabelShiftAdapter,
    check_transfer,
    shift_report,
    variety_space,
)
from skfort.datasets import load_sample
from skfort.taggers import MostFrequentTagger

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(0, 1, (3000, 2))
TARGET = RANDOM.normal([0, 1], 1, (3000, 2))
ADAPTER = ImportanceWeightedAdapter(LinearRegression())


def test_figures_match_those_of_two_gaussians():
    source, target = (
        pd.DataFrame(rows, columns=["age", "pay"]) for rows in (X, TARGET)
    )
    report = shift_report(
        source.assign(one=0.1), target=SideData(target.assign(one=0.1))
    )
    loss = stats.norm.expect(lambda x: np.logaddexp(0, x - 0.5)) / np.log(2)
    assert report.domain_auc == pytest.approx(stats.norm.cdf(0.5**0.5), abs=0.02)
    assert report.divergence == pytest.approx(1 - loss, abs=0.02)
    assert report.effective_share == pytest.approx(np.exp(-1), abs=0.06)
    assert list(report.features.index) == ["pay", "age", "one"]
    assert report.features["gap"].tolist() == pytest.approx([1, 0, 0], abs=0.06)
    assert report.unseen_word_rate is report.labels is report.transfer is None


def test_sparse_rows_have_the_same_features_as_dense_ones():
    dense = shift_report(X, target=SideData(TARGET))
    other = shift_report(sparse.csr_array(X), target=SideData(sparse.csr_array(TARGET)))
    pd.testing.assert_frame_equal(other.features, dense.features)


@pytest.mark.parametrize("form", [str, str.split])
def test_words_are_counted(form):
    report = shift_report([form("a b")] * 50, target=SideData([form("a c")] * 50))
    assert (report.unseen_word_rate, report.word_divergence) == pytest.approx(
        (0.5, 0.5)
    )
    assert report.features.loc["c"].tolist() == [0, 1, np.inf]
    assert report.features.index[-1] == "a"
    assert "new words" in str(report)


def test_all_of_the_target_is_reported_on_whatever_its_domains():
    sentences, _ = load_sample()
    report = shift_report(sentences[:50], target=SideData(sentences))
    plain = shift_report(sentences[:50], target=SideData(list(map(list, sentences))))
    assert str(report) == str(plain)


def test_a_word_that_changes_its_tag_is_conditional_shift():
    sentences, tags = [["to", "go"]] * 10, [["TO", "VERB"]] * 10
    new = [["to", "go", "go", "go"]] * 3
    same = SideData(new, [["TO", "VERB", "VERB", "VERB"], None, None])
    report = shift_report(sentences, tags, target=same)
    assert (report.label_shift, report.conditional_shift) == (0.25, 0)
    changed = SideData(new, [["PART", "VERB", "VERB", "VERB"], [None] * 4, None])
    report = shift_report(sentences, tags, target=changed)
    assert report.conditional_shift == 0.25
    assert report.changed_words.loc["to"].tolist() == ["TO", "PART", 1, 1]


def test_new_inputs_alone_are_not_conditional_shift():
    def shift(gold):
        target = SideData(TARGET, gold)
        report = shift_report(
            X, X[:, 1] > 0, target=target, estimator=LogisticRegression()
        )
        return report.conditional_shift

    assert shift(TARGET[:, 1] > 0) == pytest.approx(0, abs=0.01)
    assert shift(TARGET[:, 1] > 1) == pytest.approx(stats.norm.cdf(1) - 0.5, abs=0.03)


def test_label_shares_are_estimated_without_target_labels():
    y, gold = np.arange(3000) % 2, np.arange(3000) % 10 > 0
    report = shift_report(
        X + y[:, None],
        y,
        target=SideData(X[::-1] + gold[:, None]),
        estimator=LabelShiftAdapter(LogisticRegression()),
    )
    assert report.label_shift == pytest.approx(0.4, abs=0.04)
    assert "estimated" in str(report)
    assert report.transfer.verdict == "unclear"


def test_numbers_are_binned_by_the_sources_quartiles():
    report = shift_report(X, X[:, 1], target=SideData(TARGET, TARGET[:, 1]))
    top = report.labels.iloc[0]
    assert [top["source"], top["target"]] == pytest.approx([0.25, 0.63], abs=0.03)


def test_a_taggers_predictions_stand_in_for_missing_tags():
    sentences, tags = load_sample()
    report = shift_report(
        sentences[:50],
        tags[:50],
        target=SideData(sentences[150:]),
        estimator=CRFTagger(),
    )
    assert report.labels_estimated
    assert report.labels["target"].sum() == pytest.approx(1)


def test_control_characters_in_words_are_not_printed():
    report = shift_report([["\x1b[2J"]] * 5, target=SideData([["b"]] * 5))
    assert "\x1b" not in str(report)


def test_the_gain_is_measured_on_the_labelled_part_of_the_target():
    y, gold = X[:, 1] ** 2, TARGET[:200, 1] ** 2
    transfer = check_transfer(ADAPTER, X, y, SideData(TARGET, [*gold, *[None] * 2800]))
    models = ADAPTER.fit(X, y, target=SideData(TARGET)), LinearRegression().fit(X, y)
    adapted, plain = ((model.predict(TARGET[:200]) - gold) ** 2 for model in models)
    interval = stats.ttest_rel(plain, adapted).confidence_interval()
    assert (transfer.low, transfer.high) == pytest.approx(interval)
    assert transfer.verdict == "positive"


def test_negative_transfer_is_flagged():
    # The inputs moved as they would under label shift, but the classes did not.
    y = np.arange(3000) % 2
    target = SideData(TARGET + y[:, None], y)
    adapter = LabelShiftAdapter(LogisticRegression())
    report = shift_report(X + y[:, None], y, target=target, estimator=adapter)
    assert report.transfer.verdict == "negative"
    assert "does harm" in report.advice


def test_a_tagger_is_compared_with_a_baseline():
    sentences, tags = load_sample()
    transfer = check_transfer(
        ImportanceWeightedAdapter(MostFrequentTagger()),
        sentences[::2],
        tags[::2],
        SideData(sentences[1::2], tags[1::2]),
        baseline=CRFTagger(),
    )
    assert transfer.verdict == "negative"


def test_sentences_whose_tags_are_all_unknown_are_unlabelled():
    sentences, tags = load_sample()
    target = SideData(sentences[50:], [[None] * len(s) for s in sentences[50:]])
    assert shift_report(sentences[:50], tags[:50], target=target).labels is None


def test_without_labels_or_overlap_there_is_no_verdict():
    with pytest.warns(UserWarning, match="overlap"):
        transfer = check_transfer(ADAPTER, X, X[:, 0], SideData(TARGET + 99))
    assert str(transfer).startswith("unclear: too little of the source")


@pytest.mark.parametrize(
    ("estimator", "target", "message"),
    [
        (LinearRegression(), SideData(TARGET), "does not adapt"),
        (ADAPTER, SideData(TARGET, [1.0]), "3000 samples but 1 labels"),
    ],
)
def test_a_check_that_cannot_be_made_is_refused(estimator, target, message):
    with pytest.raises(ValueError, match=message):
        check_transfer(estimator, X, X[:, 0], target)


def test_the_map_keeps_the_hellinger_distances_of_three_texts():
    space = variety_space(["a a", "a b", "c c"], ["one", "near", "far"])
    one, near, far = space[["x", "y"]].to_numpy()
    distances = [np.linalg.norm(one - other) for other in (near, far)]
    assert distances == pytest.approx([np.sqrt(2 - np.sqrt(2)), np.sqrt(2)])


def test_the_map_separates_rows_of_two_domains():
    space = variety_space(np.vstack([X, TARGET]), np.repeat([0, 1], 3000))
    assert len(space) == 40
    assert abs(np.corrcoef(space["domain"], space["x"])[0, 1]) > 0.95


def test_words_keep_their_vowel_signs():
    report = shift_report(["दिल", "दिल"], target=SideData(["दाल", "दिल"]))
    assert report.unseen_word_rate == 0.5


def test_sentences_of_feature_dicts_have_features_but_no_words():
    X, new = ([[{"word": word}]] * 9 for word in "ab")
    report = shift_report(X, [["A"]] * 9, target=SideData(new, [["B"]] * 9))
    assert (report.unseen_word_rate, report.label_shift) == (None, 1)
    assert set(report.features.index) == {"word=a", "word=b"}
