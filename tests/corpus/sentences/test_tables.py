"""Other libraries' tables give the results that a pandas DataFrame gives."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from skfort import CRFTagger, SideData, adaptation, multilingual, taggers
from skfort._utils import as_pandas
from skfort.benchmark import benchmark
from skfort.corpus import check_rows, check_sentences
from skfort.datasets import load_sample
from skfort.features import DistributionalFeatures
from skfort.io import read_gaze
from skfort.metrics import answer_f1, scores_by_pair
from skfort.model_selection import LeaveOneDomainOut, LeavePairsOut, few_shot_scores
from skfort.signals import merge_annotations

pl, pa, datasets = map(pytest.importorskip, ["polars", "pyarrow", "datasets"])
MAKERS = {"polars": pl.DataFrame, "arrow": pa.table, "hub": datasets.Dataset.from_dict}

X, y = (part[::5] for part in load_sample())
SENTENCES = {
    "tokens": [list(sentence) for sentence in X],
    "tags": [[None, *tags[1:]] for tags in y],
    "domain": [sentence.domain for sentence in X],
    "language": ["eng", "dan"] * 20,
    "task": ["a", "a", "b", "b"] * 10,
    "weight": [1.0, 2.0] * 20,
}
DOCUMENTS = {"text": [" ".join(s) for s in X], "label": [0] * 20 + [1] * 20}
NUMBERS = np.random.default_rng(0).normal(size=(2, 80))
ROWS = {"a": NUMBERS[0].tolist(), "b": NUMBERS[1].tolist()}
CLASSES = {"label": np.where(NUMBERS[0] > 0, "up", "down").tolist()}
SHIFTED = {"a": (NUMBERS[1] + 0.3).tolist(), "b": ROWS["a"]}


def tagging(estimator, adapts=True):
    def run(make):
        table = make(SENTENCES)
        target = make({"tokens": [row[::-1] for row in SENTENCES["tokens"]]})
        params = {"target": SideData(target)} if adapts else {}
        estimator.fit(table, table["tags"], **params)
        return [estimator.score(table, table["tags"], table["weight"])]

    return run


def classifying(estimator):
    def run(make):
        rows, labels = make(ROWS), make(CLASSES)["label"]
        estimator.fit(rows, labels, target=SideData(make(SHIFTED)))
        return [*estimator.predict_proba(rows)[:, 0], estimator.score(rows, labels)]

    return run


def documents(make):
    table = make(DOCUMENTS)
    texts = make({"text": [text[::-1] for text in DOCUMENTS["text"]]})
    model = taggers.TriTrainingClassifier(random_state=0)
    model.fit(table["text"], table["label"], target=SideData(texts))
    return model.predict_proba(make({"text": DOCUMENTS["text"]}))


def splits(make):
    table = make(SENTENCES)
    found = [
        *LeaveOneDomainOut().split(table),
        *LeaveOneDomainOut().split(table["tokens"], groups=table["domain"]),
        *LeavePairsOut(random_state=0).split(table),
    ]
    return np.concatenate([test for _, test in found])


def benchmarked(make):
    table = make({name: SENTENCES[name] for name in ("tokens", "tags", "domain")})
    return benchmark({"CRF": CRFTagger()}, table, table["tags"], n_jobs=1)["score"]


def searched(make):
    table = make(SENTENCES)
    search = GridSearchCV(CRFTagger(), {"l2": [0.1]}, cv=LeaveOneDomainOut())
    search.fit(table["tokens"], table["tags"], groups=table["domain"])
    return [search.best_score_]


def reported(make):
    labels, target = make(CLASSES)["label"], SideData(make(SHIFTED))
    adapter = adaptation.ImportanceWeightedAdapter(LogisticRegression())
    report = adaptation.shift_report(
        make(ROWS), labels, target=target, estimator=adapter
    )
    return [report.domain_auc, *report.transfer[:3]]


def augmented(make):
    augmenter = adaptation.FeatureAugmenter(domain_column="label")
    return augmenter.fit_transform(make(ROWS | CLASSES))


def distributional(make):
    table = make({"tokens": SENTENCES["tokens"]})
    features = DistributionalFeatures().fit(table, target=SideData(table))
    return features.transform(table).to_matrix().toarray()


def rows_by_pair(make):
    pytest.importorskip("skorch")
    rows = make(ROWS | {name: SENTENCES[name] * 2 for name in ("task", "language")})
    labels = make(CLASSES)["label"]
    model = multilingual.SharedHeadClassifier(max_epochs=1).fit(rows, labels)
    return scores_by_pair(labels, model.predict(rows), X=rows)


def few_shots(make):
    pytest.importorskip("skorch")
    table = make(SENTENCES)
    model = multilingual.MetaLearningTagger(max_epochs=1).fit(table, table["tags"])
    return few_shot_scores(model, table, table["tags"], shots=2, n_draws=1).draws[
        "score"
    ]


def answers(make):
    pytest.importorskip("skorch")
    pytest.importorskip("icu4py")
    table = make(
        {
            "question": ["Who sang?", "Who ran?"] * 4,
            "context": ["Ann sang, Bo ran"] * 8,
            "answers": [{"text": ["Ann"]}, {"text": ["Bo"]}] * 4,
        }
    )
    model = multilingual.MetaLearningAnswerer(max_epochs=1).fit(table, table["answers"])
    return [answer_f1(table["answers"], model.predict(table))]


def annotated(make):
    table = make({"ann": [[0, 1], [1]], "bo": [[0, 0], None]})
    forms = table, {"ann": table["ann"], "bo": table["bo"]}
    merged = (merge_annotations(form, [["a", "b"], ["c"]])[0] for form in forms)
    return [list(sentence.meta["annotations"].values()) for sentence in merged]


def gaze(make):
    table = make({"sentence": [1, 1], "word": ["A", "heron"], "TRT": [0, 410]})
    return list(read_gaze(table)[0].extras.values())


USES = {
    "tagger": tagging(CRFTagger(), adapts=False),
    "robust": tagging(adaptation.DomainRobustTagger()),
    "self-training": tagging(taggers.SelfTrainingTagger()),
    "weighted": tagging(adaptation.ImportanceWeightedAdapter(CRFTagger())),
    "weighted search": tagging(
        adaptation.ImportanceWeightedSearchCV(CRFTagger(), {"l2": [0.1]}, cv=2)
    ),
    "weighted rows": classifying(
        adaptation.ImportanceWeightedAdapter(LogisticRegression())
    ),
    "label shift": classifying(adaptation.LabelShiftAdapter(LogisticRegression())),
    "self-training rows": classifying(taggers.BalancedSelfTrainingClassifier()),
} | {
    use.__name__: use
    for use in (
        *(documents, splits, benchmarked, searched, reported, augmented),
        *(distributional, rows_by_pair, few_shots, answers, annotated, gaze),
    )
}


@pytest.mark.parametrize("use", USES)
def test_a_table_gives_what_a_dataframe_gives(use):
    expected = USES[use](pd.DataFrame)
    for library, make in MAKERS.items():
        assert_allclose(USES[use](make), expected, err_msg=library)


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_scikit_learn_searches_a_whole_table(make):
    search = GridSearchCV(CRFTagger(), {"l2": [0.1]}, cv=LeaveOneDomainOut())
    tables = make(SENTENCES), pd.DataFrame(SENTENCES)
    found, expected = (search.fit(t, t["tags"]).best_score_ for t in tables)
    assert found == expected


@pytest.mark.parametrize("make", [*MAKERS.values(), pl.LazyFrame, pa.record_batch])
def test_columns_become_facts_and_extras_with_plain_values(make):
    table = make(
        {"Tokens": [["a", "b"], []], "ids": [[1, None], []], "domain": ["x", None]}
    )
    first, second = check_sentences(table)
    assert repr(first) == "Sentence(['a', 'b'], domain='x')"
    assert repr(first.extras) == "{'ids': [1, None]}"
    assert repr(second) == "Sentence([])"


@pytest.mark.parametrize("make", [pl.Series, pa.array])
def test_integer_tags_stay_integers_beside_unknown_ones(make):
    assert (
        repr(check_rows(make([[1, None], [2, 3]]), "y", "tags"))
        == "[[1, None], [2, 3]]"
    )


def test_a_dataset_is_read_in_its_own_order_and_in_any_format():
    chosen = datasets.Dataset.from_dict(SENTENCES).select([3, 1]).with_format("numpy")
    assert check_sentences(chosen) == check_sentences(chosen["tokens"]) == [X[3], X[1]]


@pytest.mark.parametrize("library", MAKERS)
def test_a_whole_table_is_not_taken_for_tags(library):
    table = MAKERS[library](SENTENCES)
    assert list(as_pandas(table)) == list(SENTENCES)
    with pytest.raises(TypeError, match="y must hold one list of tags"):
        CRFTagger().fit(table, table)
