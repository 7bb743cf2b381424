import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from skfort.benchmark import benchmark
from skfort.corpus import Sentence, SideData, check_sentences
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.metrics import bootstrap_interval, randomization_test, unseen_word_rate
from skfort.model_selection import DomainPairs, LeaveOneDomainOut, domains_of
from skfort.taggers import CRFTagger, MostFrequentTagger

X, y = (column[::4] for column in load_sample())
DOMAINS = ["news", "recipes", "speech", "tweets"]
SIMPLE = {"simple": MostFrequentTagger()}


class Spy(MostFrequentTagger):
    """Records what each fit is given."""

    __metadata_request__fit: ClassVar = {"target": True}
    fits: ClassVar = []

    def fit(self, X, y, sample_weight=None, target=None, note=None):
        Spy.fits.append((check_sentences(X), sample_weight, target, note))
        return super().fit(X, y)


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


def of_domain(domain):
    return [sentence for sentence in X if sentence.domain == domain]


@pytest.fixture(scope="module")
def table():
    return benchmark({"CRF": CRFTagger()}, X, y)


def test_there_is_a_row_for_each_domain_and_estimator(table):
    names = ["most frequent tag", "sklearn-crfsuite", "CRF"]
    assert list(table.index) == [("rest", d, name) for d in DOMAINS for name in names]
    assert list(table["score"].unstack().columns) == names
    assert (table[["fit_time", "predict_time"]] > 0).all(axis=None)
    assert list(table["p_value"].isna()) == [False, True, False] * 4


def test_summary_averages_the_scores_of_cross_validation(table):
    scores = cross_val_score(CRFTagger(), X, y, cv=LeaveOneDomainOut())
    assert list(table.xs("CRF", level="estimator")["score"]) == list(scores)
    summary = table.summary().loc["CRF", ["score", "worst"]]
    assert list(summary) == pytest.approx([scores.mean(), scores.min()], abs=1e-4)


def test_the_table_prints_whole_and_pickles(table):
    with pd.option_context("display.max_rows", 4, "display.max_columns", 4):
        assert len(str(table).splitlines()) == 14
        assert "..." not in str(table)
    assert str(pickle.loads(pickle.dumps(table))) == str(table)


def test_columns_are_the_metrics_of_the_held_out_predictions():
    estimators = {"CRF": CRFTagger(), **SIMPLE}
    row = benchmark(estimators, X, y, baselines={}, against="simple", confidence=0.8)
    row = row.loc["rest", "tweets", "CRF"]
    held_out = domains_of(X) == "tweets"
    gold = [tags for tags, chosen in zip(y, held_out, strict=True) if chosen]
    crf, simple = (
        cross_val_predict(estimator, X, y, cv=LeaveOneDomainOut())[held_out]
        for estimator in estimators.values()
    )
    seen = [sentence for sentence in X if sentence.domain != "tweets"]
    assert list(row[:5]) == [
        *bootstrap_interval(gold, crf, confidence=0.8),
        randomization_test(gold, crf, simple).p_value,
        unseen_word_rate(of_domain("tweets"), X_train=seen),
    ]


def test_parallel_runs_give_the_same_table():
    one, two = (benchmark(SIMPLE, X, y, baselines={}, n_jobs=n) for n in (1, 2))
    pd.testing.assert_frame_equal(one.iloc[:, :5], two.iloc[:, :5])


def test_one_metric_serves_every_split():
    words = [Sentence(["a", "b"], domain=domain) for domain in ("names", "none")]
    tags = [["B-PER", "O"], ["O", "O"]]
    table = benchmark(SIMPLE, words, tags, baselines={})
    assert (table.attrs["metric"], list(table["score"])) == ("f1", [0, 0])
    table = benchmark(SIMPLE, words, tags, baselines={}, metric="accuracy")
    assert list(table["score"]) == [0.5, 0.5]


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        Spy(),
        make_pipeline(TokenFeatures(), Spy()),
        GridSearchCV(make_pipeline(TokenFeatures(), Spy()), {}, cv=2),
    ],
)
def test_each_pair_gets_its_own_target_and_no_labels(estimator, routing, fits):
    cv = DomainPairs(["news", "speech"], ["speech", "tweets"])
    with config_context(enable_metadata_routing=routing):
        table = benchmark({"spy": estimator}, X, y, cv=cv, baselines=SIMPLE)
    pairs = [("news", "speech"), ("news", "tweets"), ("speech", "tweets")]
    assert list(table.index.droplevel("estimator").unique()) == pairs
    n_fits = 3 if isinstance(estimator, GridSearchCV) else 1
    for (source, domain), (train, _, target, _) in zip(
        np.repeat(pairs, n_fits, axis=0), fits, strict=True
    ):
        assert set(domains_of(train)) == {source}
        assert (target.X, target.y) == (of_domain(domain), None)


def test_a_frames_own_label_column_does_not_reach_fit(fits):
    frame = pd.DataFrame({"tokens": X, "domain": domains_of(X), "tags": y})
    benchmark({"spy": Spy()}, frame, frame["tags"], baselines={})
    assert [list(target.X) for _, _, target, _ in fits] == [["tokens", "domain"]] * 4


def test_params_go_to_those_who_take_them_cut_to_the_training_set(fits):
    side = SideData(X)
    params = {"sample_weight": list(map(len, X)), "note": "whole", "target": side}
    benchmark({"spy": make_pipeline(Spy())}, X, y, baselines=SIMPLE, params=params)
    assert len(fits) == 4
    for train, *given in fits:
        assert given == [list(map(len, train)), side, "whole"]


@pytest.mark.parametrize("routing", [False, True])
def test_documents_are_split_by_groups_even_inside_a_search(routing):
    documents = np.array(["good fun", "bad plot", "fun", "bad", "good", "dull fun"])
    classes, groups = [1, 0] * 3, list("aabbcc")
    model = make_pipeline(CountVectorizer(), MultinomialNB())
    search = GridSearchCV(model, {}, cv=LeaveOneDomainOut())
    with config_context(enable_metadata_routing=routing):
        table = benchmark({"bayes": search}, documents, classes, groups=groups)
    expected = cross_val_score(
        model, documents, classes, groups=groups, cv=LeaveOneDomainOut()
    )
    scores = table["score"].unstack().to_dict("list")
    assert scores == {"most frequent class": [0.5] * 3, "bayes": list(expected)}
    assert table["unseen_rate"].isna().all()


@pytest.mark.parametrize("sentences", [X, list(map(list, X))])
def test_splits_that_mix_domains_are_numbered(sentences):
    table = benchmark(SIMPLE, sentences, y, cv=3, baselines={})
    assert list(table.index.unique("target")) == ["split 0", "split 1", "split 2"]


def test_a_failure_names_its_estimator_and_split():
    with pytest.raises(ValueError, match="while running 'bad' on 'news'"):
        benchmark({"bad": CRFTagger(solver="guess")}, X, y, baselines={})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimators": Spy()}, "estimators must map names to estimators"),
        ({"estimators": {"sklearn-crfsuite": Spy()}}, "also name baselines"),
        ({"estimators": {}, "baselines": {}}, "nothing to compare"),
        ({"against": "nobody"}, "against must be one of"),
        ({"metric": "f1"}, "y holds no span tags"),
        ({"metric": "recall"}, "metric must be one of"),
        ({"confidence": 95}, "confidence must be a number above 0"),
        ({"params": {"spy__note": 1}}, "No estimator's fit takes 'spy__note'"),
        ({"X": list(map(list, X))}, "No sample of X has a domain"),
        ({"y": [*y[:-1], []]}, f"Sentence {len(y) - 1} has"),
        ({"y": np.linspace(0, 1, len(y))}, "To compare regressors"),
        ({"y": [[None] * len(tags) for tags in y]}, "'news' has no known tag"),
        ({"y": None}, "needs y"),
        ({"cv": []}, "no splits"),
    ],
)
def test_mistakes_are_refused_before_any_fit(arguments, message, fits):
    with pytest.raises((TypeError, ValueError), match=message):
        benchmark(**{"estimators": {"spy": Spy()}, "X": X, "y": y, **arguments})
    assert not fits
