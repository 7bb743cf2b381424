from typing import ClassVar

import pytest
import sklearn_crfsuite
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, Sentence, SideData
from skfort.corpus import TokenMatrix, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import SpellingNormalizer, ToDicts, TokenFeatures
from skfort.taggers import SelfTrainingTagger, TokenClassifier, TriTrainingTagger
from skfort.testing import check_tagger

both = pytest.mark.parametrize("teacher", [SelfTrainingTagger, TriTrainingTagger])

NOUNS, VERBS = ["cat", "dog", "pig", "hen"], ["run", "eat", "sit", "nap"]
X = ([["the", w] for w in NOUNS] + [["to", w] for w in VERBS]) * 5
Y = ([["DET", "N"]] * 4 + [["PRT", "V"]] * 4) * 5


class Recorder(CRFTagger):
    fits: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.fits.append((list(X), list(y), sample_weight))
        return super().fit(X, y, sample_weight)


@both
def test_the_tagger_contract(teacher):
    check_tagger(teacher(), params={"target": SideData(load_sample()[0][51:70])})


@both
def test_a_word_learnt_in_a_telling_context_is_known_in_any(teacher):
    # The source's model cannot tell the two words apart, so the target must.
    words = TokenFeatures(prefixes=0, suffixes=0)
    source, tags = X + [[s[1]] for s in X], Y + [[t[1]] for t in Y]
    tagger = teacher(CRFTagger(features=words))
    tagger.fit(source, tags, target=SideData([["the", "wug"], ["to", "zib"]] * 20))
    assert tagger.predict([["wug"], ["zib"]]).tolist() == [["N"], ["V"]]


def test_doubtful_tags_stay_unknown_and_weights_stay_on_the_source():
    target = SideData([["the", "cat"], ["qq", "qq", "qq"]])
    tagger = SelfTrainingTagger(Recorder(), threshold=0.9)
    tagger.fit(X, Y, sample_weight=[2] * len(X), target=target)
    _, tags, weights = Recorder.fits[-1]
    assert tags[len(X) :] == [["DET", "N"]]
    assert weights == [2] * len(X) + [1]
    assert tagger.labelled_share_ == 2 / 5


@both
@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(TokenFeatures(), CRFTagger()),
        TokenClassifier(LogisticRegression(C=10)),
    ],
)
def test_given_tags_overrule_the_model_and_may_be_new(teacher, estimator):
    target = SideData([["the", "lol"]] * 9, [[None, "INTJ"]] * 9)
    tagger = teacher(estimator).fit(X, Y, target=target)
    assert tagger.predict([["the", "lol"]])[0] == ["DET", "INTJ"]


def test_a_set_of_tags_is_narrowed_within_itself():
    target = SideData([["the", "wug"]], [[None, {"V", "PRT"}]])
    SelfTrainingTagger(Recorder(), threshold=0).fit(X, Y, target=target)
    assert Recorder.fits[-1][1][-1][1] in ("V", "PRT")


def test_labels_follow_their_sentences_when_a_domain_is_chosen():
    source = [Sentence(tokens, domain="news") for tokens in X]
    target = [Sentence(["a"], domain="news"), Sentence(["b"], domain="chat"), ["c"]]
    side = SideData(target, [[None], ["B"], ["C"]])
    SelfTrainingTagger(Recorder()).fit(source, Y, target=side)
    sentences, tags, _ = Recorder.fits[-1]
    assert (sentences[len(X) :], tags[len(X) :]) == ([["b"], ["c"]], [["B"], ["C"]])


@both
def test_spans_stay_valid_even_if_a_given_one_opens_badly(teacher):
    sentences, chunks = load_sample("chunk")
    tweets = sentences[50:100]
    known = [["I-NP"] + [None] * (len(tweet) - 1) for tweet in tweets]
    tagger = teacher().fit(sentences[:50], chunks[:50], target=SideData(tweets, known))
    tags = tagger.predict(sentences[50:])
    assert flatten(tags) == flatten(convert_spans(tags, "IOB2"))


def test_tri_training_takes_a_tagger_without_probabilities():
    crfsuite = make_pipeline(TokenFeatures(), ToDicts(), sklearn_crfsuite.CRF())
    target = SideData([["the", "wug"]])
    tagger = TriTrainingTagger(crfsuite).fit(X, Y, target=target)
    assert tagger.predict(target.X)[0] == ["DET", "N"]
    with pytest.raises(ValueError, match="partial tags"):
        tagger.fit(X, Y, target=SideData(target.X, [[None, "N"]]))
    with pytest.raises(TypeError, match="TriTrainingTagger"):
        SelfTrainingTagger(crfsuite).fit(X, Y, target=target)


def test_no_target_warns_and_gives_the_plain_tagger():
    with pytest.warns(UserWarning, match="No target"):
        tagger = SelfTrainingTagger().fit(X, Y)
    assert (tagger.estimator_.coef_ == CRFTagger().fit(X, Y).coef_).all()


@both
def test_bad_targets_are_explained(teacher):
    with pytest.raises(ValueError, match="1 samples, but 2 labels"):
        teacher().fit(X, Y, target=SideData([["a"]], [["N"], ["N"]]))
    with pytest.raises(ValueError, match=r"Sentence 0 has 1 tokens in target\.X"):
        teacher().fit(X, Y, target=SideData([["a"]], [["N", "N"]]))
    with pytest.raises(TypeError, match="Sentence 0 of target"):
        teacher().fit(X, Y, target=SideData(["not split"]))
    with pytest.raises(ValueError, match="held-out"):
        teacher().fit(X[:9], Y[:9], target=SideData(X, Y))
    by_hand = TokenMatrix(X, sparse=TokenFeatures().fit_transform(X).sparse)
    with pytest.raises(TypeError, match="Put the pipeline inside"):
        teacher().fit(by_hand, Y, target=SideData(X))


def test_a_normalizer_inside_keeps_the_sources_spelling():
    tagger = SelfTrainingTagger(
        CRFTagger(features=make_pipeline(SpellingNormalizer(), TokenFeatures()))
    )
    tagger.fit(X, Y, target=SideData([["theee", "cat"]] * 20))
    assert tagger.estimator_.features_[0].transform([["theee"]])[0] == ["the"]


def test_tri_training_reads_a_generator_as_a_list():
    tagger = TriTrainingTagger().fit(iter(X), iter(Y), target=SideData(iter(X)))
    assert tagger.predict(iter(X)).tolist() == tagger.predict(X).tolist() == Y
