import pickle

import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, Sentence, SideData
from skfort._utils import address_fit_params
from skfort.adaptation import FeatureAugmenter
from skfort.features import (
    DictFeatures,
    DistributionalFeatures,
    SpellingNormalizer,
    TokenFeatures,
    TokenUnion,
    WordVectorFeatures,
    featurized_like,
)
from skfort.taggers import SelfTrainingTagger, TokenClassifier

X = [Sentence(["the", noun, "sat"], domain="news") for noun in ("cat", "dog")] * 2
Y = [["D", "N", "V"]] * 4
TARGET = SideData([["the", "wug", "sat"], ["the", "wug"]])
USAGE = DistributionalFeatures(n_components=2)


def union(part):
    return TokenUnion([("phi", TokenFeatures()), ("part", part), ("none", "drop")])


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "tagger",
    [
        CRFTagger(features=USAGE),
        CRFTagger(features=union(USAGE)),
        CRFTagger(features=make_pipeline(SpellingNormalizer(), USAGE)),
        CRFTagger(features=union(make_pipeline(SpellingNormalizer(), USAGE))),
        CRFTagger(features=DistributionalFeatures(USAGE, n_components=2)),
        CRFTagger(features=FeatureAugmenter(USAGE)),
        TokenClassifier(RidgeClassifier(), features=USAGE),
        SelfTrainingTagger(CRFTagger(features=USAGE)),
        make_pipeline(union(union(USAGE)), CRFTagger()),
        GridSearchCV(CRFTagger(features=union(USAGE)), {"l2": [0.1]}, cv=2),
    ],
)
def test_distributional_features_get_the_target_wherever_they_are(
    tagger, routing, monkeypatch
):
    texts, learn = [], DistributionalFeatures._learn

    def spy(self, sentences):
        texts.append(list(map(tuple, sentences)))
        learn(self, sentences)

    monkeypatch.setattr(DistributionalFeatures, "_learn", spy)
    with config_context(enable_metadata_routing=routing):
        clone(tagger).fit(X, Y, **address_fit_params(tagger, {"target": TARGET}))
    assert texts
    assert all(("the", "wug") in text for text in texts)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("features", [None, union(TokenFeatures())])
def test_a_target_that_nothing_reads_is_neither_asked_for_nor_taken(features, routing):
    tagger = CRFTagger(features=features)
    with config_context(enable_metadata_routing=routing):
        assert address_fit_params(tagger, {"target": TARGET}) == {}
    with pytest.raises(TypeError, match="none of its features"):
        tagger.fit(X, Y, target=TARGET)


def test_the_target_is_respelt_by_an_earlier_step():
    steps = make_pipeline(SpellingNormalizer(lexicon={"wug": "bird"}), clone(USAGE))
    steps.fit(X, distributionalfeatures__target=TARGET)
    assert (steps[-1].words_.lookup(["bird", "wug"]) >= 0).tolist() == [True, False]


def test_pickled_features_remember_their_transformer_unless_it_holds_a_lambda():
    sent = pickle.loads(pickle.dumps(TokenFeatures().fit_transform(X)))
    assert featurized_like(sent[:2], TARGET.X).widths == sent.widths
    mine = DictFeatures(lambda sentence, i: {"at": i}).fit_transform(X)
    assert pickle.loads(pickle.dumps(mine)).widths == mine.widths


def test_fit_transform_reads_a_generator_once():
    vectors = WordVectorFeatures({"cat": [1.0, 2.0]})
    assert len(vectors.fit_transform(iter(X))) == len(X)
