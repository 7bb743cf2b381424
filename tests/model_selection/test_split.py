import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_val_score,
)

from skfort.corpus import Sentence, TokenMatrix, object_array
from skfort.model_selection import DomainPairs, LeaveOneDomainOut
from skfort.taggers import MostFrequentTagger

DOMAINS = ["news", "chat", "news", "law", "chat", "news"]
X = [Sentence(["set"], domain=domain) for domain in DOMAINS]


def splits(splitter, X, groups=None):
    found = [(a.tolist(), b.tolist()) for a, b in splitter.split(X, groups=groups)]
    assert splitter.get_n_splits(X, groups=groups) == len(found)
    return found


@pytest.mark.parametrize(
    ("samples", "groups"),
    [
        (X, None),
        (object_array(X), None),
        (pd.Series(X, index=range(6, 0, -1)), None),
        (TokenMatrix(X), None),
        (pd.DataFrame({"tokens": X, "id": range(6)}), None),
        (pd.DataFrame({"tokens": [["set"]] * 6, "domain": DOMAINS}), None),
        (pd.DataFrame({"text": "a review", "Domain": pd.Categorical(DOMAINS)}), None),
        (["a review"] * 6, DOMAINS),
        (np.eye(6), np.array([2, 0, 2, 1, 0, 2])),
        (sparse.eye_array(6), pd.Series(DOMAINS, index=range(6, 0, -1))),
        (X[::-1], DOMAINS),
    ],
)
def test_leaving_a_domain_out_is_leaving_a_group_out(samples, groups):
    expected = splits(LeaveOneGroupOut(), X, DOMAINS)
    assert splits(LeaveOneDomainOut(), samples, groups) == expected


def test_only_the_named_targets_are_held_out():
    assert splits(LeaveOneDomainOut("law"), X) == [([0, 1, 2, 4, 5], [3])]
    tests = [test for _, test in splits(LeaveOneDomainOut(["news", "law"]), X)]
    assert tests == [[0, 2, 5], [3]]


def test_pairs_are_all_the_ordered_ones():
    chat, law, news = [1, 4], [3], [0, 2, 5]
    assert splits(DomainPairs(), X) == [
        (chat, law),
        (chat, news),
        (law, chat),
        (law, news),
        (news, chat),
        (news, law),
    ]
    assert splits(DomainPairs(["news", "law"], "law"), X) == [(news, law)]


@pytest.mark.parametrize("splitter", [LeaveOneDomainOut(), DomainPairs()])
@pytest.mark.parametrize(
    ("samples", "groups", "message"),
    [
        ([["a"], ["b"]], None, r"No sample of X has a domain.*Sentence\("),
        (["a review", "another"], None, "No sample of X has a domain.*groups="),
        (np.eye(2), None, "No sample of X has a domain"),
        (pd.DataFrame({"a": [1], "b": [2]}), None, "No sample.*'domain' column"),
        ([*X, ["a"]], None, r"Sample 6 has no domain \(1 of 7"),
        (pd.DataFrame({"domain": ["a", None, "", "b"]}), None, r"Sample 1 .*2 of 4"),
        (np.eye(3), [1, 2, np.nan], "Sample 2 has no domain"),
        (X[:1], None, "Every sample has the domain 'news'"),
        (X, DOMAINS[1:], "inconsistent numbers of samples"),
        (X, "domain", "one domain a sample"),
    ],
)
def test_missing_domains_are_explained(splitter, samples, groups, message):
    with pytest.raises(ValueError, match=message):
        splits(splitter, samples, groups)


@pytest.mark.parametrize(
    ("splitter", "message"),
    [
        (LeaveOneDomainOut("News"), r"targets .*\['chat', 'law', 'news'\].*'News'"),
        (DomainPairs(sources=[]), "sources must name one or more"),
        (DomainPairs("law", "law"), "no pair of two different domains"),
    ],
)
def test_a_wrong_choice_of_domains_is_explained(splitter, message):
    with pytest.raises(ValueError, match=message):
        splits(splitter, X)


@pytest.mark.parametrize("routing", [False, True])
def test_no_fold_is_trained_on_its_own_domain(routing):
    y, cv = [[domain] for domain in DOMAINS], LeaveOneDomainOut()
    with config_context(enable_metadata_routing=routing):
        predicted = cross_val_predict(MostFrequentTagger(), X, y, cv=cv)
        scores = cross_val_score(MostFrequentTagger(), X, y, cv=DomainPairs())
    assert [tag for (tag,) in predicted] == [
        "chat" if domain == "news" else "news" for domain in DOMAINS
    ]
    assert scores.tolist() == [0] * 6


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter_through_a_search(routing):
    search = GridSearchCV(DummyClassifier(), {}, cv=LeaveOneDomainOut())
    with config_context(enable_metadata_routing=routing):
        search.fit(np.eye(6), DOMAINS, groups=DOMAINS)
    assert (search.n_splits_, search.best_score_) == (3, 0)
