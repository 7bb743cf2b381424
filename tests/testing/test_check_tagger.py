import time
from collections import Counter, defaultdict
from typing import ClassVar

import numpy as np
import pytest
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from skfort.corpus import (
    Labels,
    SideData,
    check_sentences,
    check_side_data,
    check_weights,
    flatten,
    object_array,
    offsets_of,
    sorted_tags,
)
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.metrics import token_accuracy
from skfort.persistence._names import OWN
from skfort.taggers import CRFTagger, MostFrequentTagger, TaggerMixin
from skfort.testing import check_tagger

X, y = (column[::12] for column in load_sample("chunk"))


class Sound(TaggerMixin, BaseEstimator):
    """Gives each word its commonest tag. The taggers below each break one rule."""

    def fit(self, X, y, sample_weight=None):
        X = check_sentences(X)
        labels = Labels.from_tags(y, offsets_of(X))
        weights = check_weights(sample_weight, labels.offsets)
        self.classes_, self.counts_ = labels.classes, self._first_counts()
        indices = labels.indices(self.classes_)
        for word, index, weight in zip(flatten(X), indices, weights, strict=True):
            if index >= 0:
                self.counts_[word][self.classes_[index]] += weight
        return self

    def _first_counts(self):
        return defaultdict(Counter)

    def _matrix(self, sentence):
        rows = [self.counts_.get(word, Counter()) for word in sentence]
        counts = np.array([row[tag] + 0.1 for row in rows for tag in self.classes_])
        counts = counts.reshape(len(sentence), len(self.classes_))
        return counts / counts.sum(axis=1, keepdims=True)

    def predict_proba(self, X):
        check_is_fitted(self)
        return object_array([self._matrix(s) for s in check_sentences(X)])

    def predict(self, X):
        matrices = Sound.predict_proba(self, X)
        return object_array([list(self.classes_[m.argmax(axis=1)]) for m in matrices])


class SetsStateInInit(Sound):
    def __init__(self):
        self.counts = {}


class IsClassifier(ClassifierMixin, Sound):
    score = Sound.score


class BreaksItsScheme(Sound):
    scheme_ = "IOB2"


class ReturnsNothing(Sound):
    def fit(self, X, y):
        super().fit(X, y)


class LowersItsInput(Sound):
    def fit(self, X, y):
        for sentence in check_sentences(X):
            sentence[:] = map(str.lower, sentence)
        return super().fit(X, y)


class DrawsGlobally(Sound):
    def fit(self, X, y):
        self.noise_ = np.random.rand()  # noqa: NPY002
        return super().fit(X, y)


class ScoresTokens(Sound):
    def predict(self, X):
        return object_array([tags[::-1] for tags in super().predict(X)])

    def score(self, X, y):
        return token_accuracy(y, self.predict(X))


class StacksEqualLengths(Sound):
    def predict(self, X):
        return np.array(list(super().predict(X)), dtype=object)


class NeedsTransitions(Sound):
    def fit(self, X, y):
        self.rate_ = 1 / sum(len(tags[1:]) for tags in y)
        return super().fit(X, y)


class DropsEmptySentences(Sound):
    def predict(self, X):
        check_is_fitted(self)
        return super().predict([s for s in check_sentences(X) if s])


class IndexesByLabel(Sound):
    def fit(self, X, y):
        return super().fit(X, [y[i] for i in range(len(y))])


class TagsCharacters(Sound):
    def predict(self, X):
        return super().predict([*map(list, X)] if isinstance(X, list) else X)


class LearnsNone(Sound):
    def fit(self, X, y):
        super().fit(X, y)
        if None in flatten(y):
            self.classes_ = np.append(self.classes_, None)
        return self


class FeelsPadding(Sound):
    def predict_proba(self, X):
        matrices = super().predict_proba(X)
        blur = max(map(len, matrices), default=0) / 1000
        return [(1 - blur) * m + blur / len(self.classes_) for m in matrices]


class ReturnsScores(Sound):
    def predict_proba(self, X):
        return 2 * super().predict_proba(X)


class LosesStateInPickle(Sound):
    def __getstate__(self):
        return {**vars(self), "counts_": {}}


class KeepsSentences(Sound):
    def fit(self, X, y):
        self.sentences_ = check_sentences(X)
        return super().fit(X, y)


class Remembers(Sound):
    def _first_counts(self):
        return getattr(self, "counts_", defaultdict(Counter))


class IgnoresWeights(Sound):
    def fit(self, X, y, sample_weight=None):
        check_weights(sample_weight, offsets_of(check_sentences(X)))
        return super().fit(X, y)


class InvertsWeights(Sound):
    def fit(self, X, y, sample_weight=None):
        if sample_weight is not None:
            sample_weight = [1 / np.array(w) for w in sample_weight]
            sample_weight = [w.tolist() for w in sample_weight]
        return super().fit(X, y, sample_weight)


class Adapter(TaggerMixin, BaseEstimator):
    """A meta-estimator that insists on its side data."""

    __metadata_request__fit: ClassVar = {"target": True}

    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, target=None):
        check_side_data(target, "target")
        self.estimator_ = self._inner().fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def _inner(self):
        return clone(self.estimator)

    def predict(self, X):
        check_is_fitted(self)
        return self.estimator_.predict(X)


class HoldsWhatOnlyPickles(Sound):
    def fit(self, X, y):
        self.lower_ = "Text".lower
        return super().fit(X, y)


class SharesScratch(Sound):
    def predict(self, X):
        self.scratch_ = super().predict(X)
        time.sleep(0.01)
        return self.scratch_


class FitsInPlace(Adapter):
    def _inner(self):
        return self.estimator


class DoesNotRequest(Adapter):
    __metadata_request__fit: ClassVar = {"target": None}


class FromDictionary(TaggerMixin, BaseEstimator):
    """An unsupervised tagger: it takes each word's first possible tag."""

    def __init__(self, dictionary):
        self.dictionary = dictionary

    def fit(self, X, y=None):
        self.classes_ = sorted_tags(flatten(self.dictionary.values()))
        return self

    def predict(self, X):
        check_is_fitted(self)
        rows = [[min(self.dictionary[word]) for word in s] for s in check_sentences(X)]
        return object_array(rows)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        return tags


TARGET = {"target": SideData(X)}


@pytest.mark.parametrize(
    ("tagger", "params"),
    [
        (Sound(), None),
        (HoldsWhatOnlyPickles(), None),
        (make_pipeline(TokenFeatures(), CRFTagger()), None),
        (Adapter(MostFrequentTagger()), TARGET),
    ],
)
def test_sound_taggers_pass_and_stay_unfitted(tagger, params):
    check_tagger(tagger, X, y, params=params)
    assert not hasattr(tagger, "classes_")
    assert not get_config()["enable_metadata_routing"]


def test_an_unsupervised_tagger_passes_with_a_dictionary_of_the_sample():
    dictionary = defaultdict(set)
    for word, tag in zip(*map(flatten, load_sample()), strict=True):
        dictionary[word].add(tag)
    check_tagger(FromDictionary(dict(dictionary)))


@pytest.mark.parametrize(
    ("broken", "failure"),
    [
        (SetsStateInInit, "check_no_attributes_set_in_init"),
        (IsClassifier, "check_grid_search"),
        (ReturnsNothing, "check_fit: .*return self"),
        (LowersItsInput, "check_fit: .*not change X"),
        (DrawsGlobally, "check_fit: .*global random state"),
        (ScoresTokens, "check_ragged_sentences: .*span F1"),
        (BreaksItsScheme, "check_valid_spans: .*valid IOB2"),
        (StacksEqualLengths, "check_equal_length_sentences: .*1-D object array"),
        (NeedsTransitions, "check_one_token_sentences: ZeroDivisionError"),
        (DropsEmptySentences, "check_empty_sentences"),
        (IndexesByLabel, "check_containers"),
        (TagsCharacters, "check_bad_input"),
        (LearnsNone, "check_partial_tags"),
        (FeelsPadding, "check_batch_invariance: .*same probabilities"),
        (ReturnsScores, "sum to 1"),
        (LosesStateInPickle, "check_pickle: .*same tags"),
        (LosesStateInPickle, "check_saving: .*the same"),
        (KeepsSentences, "check_pickle: .*no Sentence"),
        (SharesScratch, r"failed 1 of the checks:\n- check_threads"),
        (Remembers, "check_clone: .*forget"),
        (IgnoresWeights, "check_weights: .*heavier"),
        (InvertsWeights, "check_weights: .*heavier"),
    ],
)
def test_a_broken_tagger_fails_the_check_for_its_fault(broken, failure):
    with pytest.raises(AssertionError, match=failure):
        check_tagger(broken(), X, y)


def test_a_tagger_of_our_own_must_be_storable(monkeypatch):
    monkeypatch.delitem(OWN, "Vocabulary")
    with pytest.raises(AssertionError, match="check_saving: TypeError: Cannot save"):
        check_tagger(MostFrequentTagger(), X, y)


def test_a_meta_estimator_must_fit_a_clone():
    with pytest.raises(AssertionError, match=r"check_fit: .*parameters"):
        check_tagger(FitsInPlace(Sound()), X, y, params=TARGET)


def test_side_data_must_be_requested_for_routing():
    with pytest.raises(AssertionError) as raised:
        check_tagger(DoesNotRequest(Sound()), X, y, params=TARGET)
    _, *failures = str(raised.value).splitlines()
    assert len(failures) == 5
    assert all("(routing on)" in failure for failure in failures)


def test_misuse_is_not_blamed_on_the_tagger():
    with pytest.raises(ValueError, match="both X and y"):
        check_tagger(Sound(), X)
    with pytest.raises(ValueError, match="does not take 'target'"):
        check_tagger(Sound(), params=TARGET)
