"""Documents and spans in searches, splitters and benchmarks."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    cross_val_predict,
    cross_val_score,
)

from skfort import CRFTagger, Document, EntityRecognizer
from skfort._utils import address_fit_params
from skfort.benchmark import ReferenceCRF, benchmark, benchmark_report
from skfort.metrics import entity_f1, span_f1_scorer, tagging_scorer
from skfort.model_selection import DomainPairs, LeaveOneDomainOut
from skfort.taggers import MostFrequentTagger, TargetMixin

pytest.importorskip("icu4py")

X, Y = [], []
for domain, verb in (("chat", "luvs"), ("news", "left")):
    X.append(Document("It rained.", domain=domain))
    Y.append([])
    for name in ("Ann", "Bo", "Cyrus", "Di", "Ed", "Flo", "Gus"):
        X.append(Document(f"{name} {verb} Oslo. So it goes.", domain=domain))
        Y.append([(0, len(name), "PER"), (len(name) + 6, len(name) + 10, "LOC")])
X.append(Document("Then <b> met Rome.", domain="news"))
Y.append([(5, 8, "PER")])
DOMAINS = [document.domain for document in X]
FORMS = {
    "documents": (X, {}),
    "frame": (pd.DataFrame({"text": X, "domain": DOMAINS, "spans": Y}), {}),
    "groups": ([*map(str, X)], {"groups": DOMAINS}),
}
QUICK = EntityRecognizer(CRFTagger(), cv=None)


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.fixture(scope="module")
def expected():
    """The predictions for each domain of a model of the other, and their scores."""
    chat = list(QUICK.fit(X[8:], Y[8:]).predict(X[:8]))
    news = list(QUICK.fit(X[:8], Y[:8]).predict(X[8:]))
    return chat + news, [entity_f1(Y[:8], chat), entity_f1(Y[8:], news)]


@pytest.mark.parametrize("form", FORMS)
def test_cross_validation_holds_out_domains_of_documents(form, routing, expected):
    (samples, groups), (predicted, scores) = FORMS[form], expected
    options = {"params": groups} if routing else groups
    cv = LeaveOneDomainOut()
    assert list(cross_val_predict(QUICK, samples, Y, cv=cv, **options)) == predicted
    for scoring in (None, tagging_scorer, span_f1_scorer):
        found = cross_val_score(
            QUICK, samples, Y, cv=DomainPairs(), scoring=scoring, **options
        )
        assert list(found) == scores[::-1]
    table = benchmark({"it": QUICK}, samples, Y, baselines={}, **groups)
    assert table["score"].tolist() == scores
    assert table.index.get_level_values("target").tolist() == ["chat", "news"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("kind", "options"),
    [(GridSearchCV, {}), (HalvingGridSearchCV, {"min_resources": 8, "factor": 2})],
)
def test_a_search_finds_the_better_setting(kind, options, form, routing):
    samples, groups = FORMS[form]
    grid = {"threshold": [1.0, 0.3]}
    search = kind(QUICK, grid, cv=LeaveOneDomainOut(), error_score="raise", **options)
    assert search.fit(samples, Y, **groups).best_params_ == {"threshold": 0.3}


def test_a_search_hands_on_the_weights_of_documents(routing):
    recognizer = EntityRecognizer(cv=None)
    if routing:
        recognizer.set_fit_request(sample_weight=True)
    search = GridSearchCV(
        recognizer, {}, cv=DomainPairs("chat"), scoring=span_f1_scorer
    )
    unweighted = search.fit(X, Y).best_score_
    weights = address_fit_params(search, {"sample_weight": np.r_[[1] * 16, 0]})
    assert unweighted < search.fit(X, Y, **weights).best_score_


def test_the_usual_baselines_learn_the_spans():
    table = benchmark({}, X, Y)
    assert list(table.summary().index) == ["most frequent tag", "sklearn-crfsuite"]
    assert table.attrs["metric"] == "f1"
    assert table["score"].iloc[:2].tolist() == [
        EntityRecognizer(tagger).fit(X[8:], Y[8:]).score(X[:8], Y[:8])
        for tagger in (MostFrequentTagger(), ReferenceCRF())
    ]
    # Of the 59 tokens of chat, only the seven times "luvs" are new.
    assert table["unseen_rate"].iloc[0] == pytest.approx(7 / 59)


def test_each_task_has_its_own_baselines():
    documents = [Document(d, domain=d.domain, task=t) for t in "ab" for d in X]
    spans = [
        [span for span in row if span[2] == k] for k in ("PER", "LOC") for row in Y
    ]
    table = benchmark({}, documents, spans)
    assert table.attrs["metric"] == {"a": "f1", "b": "f1"}
    alone = benchmark({}, X, spans[len(X) :])
    assert table["score"].xs("b").tolist() == alone["score"].tolist()


class Spy(TargetMixin, MostFrequentTagger):
    targets = []  # noqa: RUF012

    def fit(self, X, y, target=None):
        self.targets.append(target)
        return super().fit(X, y)


@pytest.mark.parametrize("form", FORMS)
def test_the_test_documents_are_the_target_without_their_spans(form, routing):
    samples, groups = FORMS[form]
    Spy.targets.clear()
    estimators = {"it": EntityRecognizer(Spy(), cv=None)}
    benchmark(estimators, samples, Y, cv=DomainPairs("news"), baselines={}, **groups)
    (target,) = Spy.targets
    assert target.y is None
    assert "".join(map("".join, target.X)) == "".join(X[:8]).replace(" ", "")


def test_spans_have_no_accuracy():
    with pytest.raises(ValueError, match="no accuracy"):
        benchmark({}, X, Y, metric="accuracy")


def test_the_report_shows_a_missed_entity_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    path = tmp_path / "report.html"
    benchmark_report(path, {"it": QUICK}, FORMS["frame"][0], Y, baselines={})
    page = path.read_text("utf-8")
    assert "17 documents" in page
    assert re.search(r'<mark class="gold"[^>]*>&lt;', page)
