"""No gold label of a scored sample reaches training, and no side data is dropped."""

from importlib import import_module
from inspect import isabstract, signature
from itertools import accumulate
from pkgutil import iter_modules

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metadata_routing import UNUSED

import skfort
from skfort import ContrastiveTagger, CRFTagger, EntityRecognizer, HMMTagger, SideData
from skfort._utils import address_fit_params
from skfort.benchmark import benchmark
from skfort.corpus import build_dictionary
from skfort.datasets import load_keystrokes, load_sample
from skfort.features import DistributionalFeatures, SpellingNormalizer, TokenFeatures
from skfort.metrics import tagging_scorer
from skfort.model_selection import few_shot_scores
from skfort.multitask import MultiTaskTagger
from skfort.taggers import (
    BalancedSelfTrainingClassifier,
    CalibratedTagger,
    SelfTrainingTagger,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore:No (target|side data) was given"),
    pytest.mark.filterwarnings("ignore:Every sentence of the target is tagged"),
    pytest.mark.filterwarnings("ignore:The source and the target hardly overlap"),
]

SIDE_DATA = {"target", "auxiliary", "keystrokes"}
SENTENCES, TAGS = (
    [*part[:12], *part[50:62]] for part in load_sample()
)  # News, then tweets.
SENTENCES = [sentence.replace(task="pos", language="en") for sentence in SENTENCES]
NOUNS = ("NOUN", "PROPN")
CHUNKS = [*load_sample("chunk")[1][:12], *load_sample("chunk")[1][50:62]]


def noun_spans(sentence, tags):
    starts = accumulate((len(word) + 1 for word in sentence), initial=0)
    words = zip(starts, sentence, tags, strict=False)
    return [(at, at + len(word), tag) for at, word, tag in words if tag in NOUNS]


CORPORA = {
    "sentences": (SENTENCES, TAGS),
    "documents": ([" ".join(sentence) for sentence in SENTENCES], [0, 1] * 12),
    "spans": ([*map(" ".join, SENTENCES)], [*map(noun_spans, SENTENCES, TAGS)]),
}
TRAIN, TEST = np.arange(12), np.arange(12, 24)
SPLIT = [(TRAIN, TEST)]
QUICK = {
    "max_epochs": 1,
    "n_layers": 1,
    "hidden_size": 4,
    "char_size": 0,
    "n_rounds": 1,
    "cv": 2,
    "guess_missing": False,
}


def takers():
    """Yield each public predictor whose fit has a parameter for side data."""
    packages = (found.name for found in iter_modules(skfort.__path__) if found.ispkg)
    modules = [import_module(f"skfort.{name}") for name in packages]
    public = {
        name: getattr(m, name) for m in modules for name in vars(m).get("__all__", ())
    }
    del public["FastTagger"]  # Its target only chooses among an encoder's subwords.
    for name, kind in sorted(public.items()):
        is_estimator = isinstance(kind, type) and issubclass(kind, BaseEstimator)
        if is_estimator and hasattr(kind, "score") and not isabstract(kind):
            for parameter in sorted(SIDE_DATA & set(signature(kind.fit).parameters)):
                if parameter != "keystrokes":  # Logs hold no tags.
                    yield pytest.param(kind, parameter, id=f"{name}-{parameter}")


class WithTranslation(skfort.ParallelTextTagger):
    def fit(self, X, y, target=None):
        pairs = [(words, [f"{word}o" for word in words]) for words in SENTENCES]
        return super().fit(X, y, SideData(pairs), target)

    __metadata_request__fit = {"parallel": UNUSED}  # noqa: RUF012


def build(kind, parameter):
    """Return a small estimator that reads the parameter, and a corpus for it."""
    parameters, name = signature(kind).parameters, kind.__name__
    if "max_epochs" in parameters:
        pytest.importorskip("skorch")
    if kind is EntityRecognizer:
        pytest.importorskip("icu4py")
        return kind(SelfTrainingTagger(n_rounds=1), cv=2), CORPORA["spans"]
    if kind is skfort.DistilledTagger:
        return kind(CRFTagger(), CRFTagger()), CORPORA["sentences"]
    if kind is skfort.ParallelTextTagger:
        return WithTranslation(estimator=CRFTagger()), CORPORA["sentences"]
    if kind is skfort.WeakTagger:
        return kind([("tagger", CRFTagger().fit(*load_sample()))]), CORPORA["sentences"]
    if kind is skfort.IncompleteLabelTagger:
        return kind(SelfTrainingTagger(n_rounds=1)), (SENTENCES, CHUNKS)
    if kind is CalibratedTagger:
        return kind(SelfTrainingTagger(n_rounds=1), cv=2), (SENTENCES, CHUNKS)
    options = {key: QUICK[key] for key in QUICK.keys() & parameters.keys()}
    on_documents = "vectorizer" in parameters or name == "LabelShiftAdapter"
    if name == "TokenClassifier":
        options["estimator"] = LogisticRegression(tol=0.01)
    elif "estimator" in parameters and parameters["estimator"].default is not None:
        inner = BalancedSelfTrainingClassifier if on_documents else SelfTrainingTagger
        options["estimator"] = inner(n_rounds=1)
    if "param_grid" in parameters:
        options["param_grid"] = {}
    if "typology" in parameters and name.startswith("Nearest"):
        options["typology"] = pd.DataFrame({"S_SVO": [1]}, ["eng"])
    estimator = kind(**options)
    if not address_fit_params(estimator, {parameter: None}):
        estimator.set_params(features=DistributionalFeatures(n_components=2))
    return estimator, CORPORA["documents" if on_documents else "sentences"]


def shout(X):
    return [s.upper() if isinstance(s, str) else s for s in X]


def alone(estimator, X, y, side):
    params = address_fit_params(estimator, side)
    return clone(estimator).fit(X[:12], y[:12], **params).score(X[12:], y[12:])


def in_a_pipeline(estimator, X, y, side):
    first = (
        FunctionTransformer(shout) if isinstance(X[0], str) else SpellingNormalizer()
    )
    return in_a_search(make_pipeline(first, estimator), X, y, side)


def in_a_search(estimator, X, y, side):
    scoring = "accuracy" if np.isscalar(y[0]) else tagging_scorer
    options = {"scoring": scoring, "refit": False, "error_score": "raise"}
    search = GridSearchCV(estimator, {}, cv=SPLIT, **options)
    return search.fit(X, y, **address_fit_params(search, side)).best_score_


def in_a_benchmark(estimator, X, y, side):
    table = benchmark({"it": estimator}, X, y, cv=SPLIT, baselines={}, params=side)
    return table["score"].item()


@pytest.mark.parametrize(
    ("score", "routing"),
    [
        (alone, False),
        *(
            (route, routing)
            for route in (in_a_pipeline, in_a_search, in_a_benchmark)
            for routing in (False, True)
        ),
    ],
)
@pytest.mark.parametrize(("kind", "parameter"), list(takers()))
def test_test_labels_in_side_data_are_refused_or_never_read(
    kind, parameter, score, routing
):
    estimator, (X, y) = build(kind, parameter)
    with config_context(enable_metadata_routing=routing):
        try:
            leaked = score(estimator, X, y, {parameter: SideData(X[12:], y[12:])})
        except ValueError as error:
            refusal = str(error)
        else:
            refusal = None
            assert leaked == score(estimator, X, y, {parameter: SideData(X[12:])})
    assert refusal is None or "given as side data" in refusal


@pytest.mark.parametrize("score", [alone, in_a_search, in_a_benchmark])
@pytest.mark.parametrize("threshold", [None, 0.5])
def test_gold_spans_are_refused_even_if_the_documents_are_cut_differently(
    score, threshold
):
    recognizer, (X, y) = build(EntityRecognizer, "target")
    starts = accumulate((len(text) + 2 for text in X[12:]), initial=0)
    rows = zip(starts, y[12:], strict=False)
    spans = [(at + a, at + b, label) for at, row in rows for a, b, label in row]
    side = {"target": SideData(["\n\n".join(X[12:])], [spans])}
    with pytest.raises(ValueError, match="given as side data"):
        score(recognizer.set_params(threshold=threshold), X, y, side)


def chances(model, X):
    if isinstance(model, EntityRecognizer):
        return [span.confidence for spans in model.predict(X) for span in spans]
    return np.vstack(list(model.predict_proba(X)))


@pytest.mark.parametrize(("kind", "parameter"), list(takers()))
def test_side_data_changes_the_model_and_other_samples_are_scored(kind, parameter):
    estimator, (X, y) = build(kind, parameter)
    first, second = (
        clone(estimator).fit(iter(X[:12]), y[:12], **{parameter: side})
        for side in (SideData(X[12:16], y[12:16]), SideData(iter(X[16:20]), y[16:20]))
    )
    assert 0 <= first.score(X[20:], y[20:]) <= 1
    assert not np.array_equal(*(chances(m, iter(X[12:])) for m in (first, second)))
    assert first.predict(iter(X[12:16])).tolist() == first.predict(X[12:16]).tolist()


@pytest.mark.parametrize(("kind", "parameter"), list(takers()))
def test_a_generator_function_gives_the_same_model_as_a_list(kind, parameter):
    estimator, (X, y) = build(kind, parameter)
    labels = y[12:16] if parameter == "auxiliary" else None
    first, second = (
        clone(estimator).fit(X[:12], y[:12], **{parameter: SideData(side, labels)})
        for side in (X[12:16], X[12:16].__iter__)
    )
    np.testing.assert_allclose(chances(first, X[12:]), chances(second, X[12:]))


def test_the_search_for_estimators_finds_them():
    names = {case.id for case in takers()}
    assert {"EntityRecognizer-target", "CalibratedTagger-target"} <= names
    assert {"DomainRobustTagger-target", "MultiTaskTagger-auxiliary"} <= names


@pytest.mark.parametrize("score", [in_a_search, in_a_benchmark])
@pytest.mark.parametrize("kind", [ContrastiveTagger, HMMTagger])
def test_a_dictionary_tagger_is_scored_on_y_and_not_trained_on_it(kind, score):
    X, y = CORPORA["sentences"]
    anything = {tag for tags in y for tag in tags}
    dictionary = {word: anything for sentence in X for word in sentence}
    tagger = kind(dictionary, max_iter=2)
    unsupervised = clone(tagger).fit(X[:12]).score(X[12:], y[12:])
    assert score(tagger, X, y, {}) == unsupervised
    assert score(tagger.set_params(learn_from_y=True), X, y, {}) > unsupervised


def test_another_task_may_be_taught_on_the_scored_sentences():
    pytest.importorskip("skorch")
    tagger, (X, y) = build(MultiTaskTagger, "auxiliary")
    assert 0 <= alone(tagger, X, y, {"auxiliary": SideData(X[12:], CHUNKS[12:])}) <= 1


def test_few_shot_support_that_repeats_the_test_set_is_refused():
    X, y = CORPORA["sentences"]
    with pytest.raises(ValueError, match="given as side data"):
        few_shot_scores(CRFTagger(), X, y, support=SideData(X, y))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "ContrastiveTagger",
        "DomainRobustTagger",
        "FactorizedZeroShotClassifier",
        "KeystrokeMTLChunker",
    ],
)
def test_token_features_precede_each_main_estimator_in_a_pipeline(name, routing):
    X, y = CORPORA["sentences"]
    if name == "ContrastiveTagger":
        last = ContrastiveTagger(build_dictionary(X, y), max_iter=2)
    else:
        last, _ = build(getattr(skfort, name), "target")
    if "features" in last.get_params():
        last.set_params(features=None)
    pipeline = make_pipeline(TokenFeatures(), last)
    side = {"target": SideData(X[12:]), "keystrokes": SideData(load_keystrokes()[:1])}
    with config_context(enable_metadata_routing=routing):
        pipeline.fit(X[:12], y[:12], **address_fit_params(pipeline, side))
        assert list(map(len, pipeline.predict(X))) == list(map(len, X))


def test_logs_get_the_same_features_from_a_pipeline_as_from_the_parameter():
    pytest.importorskip("skorch")
    (X, y), logs = CORPORA["sentences"], SideData(load_keystrokes()[:1])
    chunker, _ = build(skfort.KeystrokeMTLChunker, "keystrokes")
    steps = SpellingNormalizer(), TokenFeatures()
    inside = clone(chunker).set_params(features=make_pipeline(*steps))
    inside.fit(X, y, keystrokes=logs)
    before = make_pipeline(*steps, chunker)
    before.fit(X, y, keystrokemtlchunker__keystrokes=logs)
    assert "pauses" in chunker.tasks_
    np.testing.assert_array_equal(
        *(np.vstack(m.predict_proba(X)) for m in (inside, before))
    )
