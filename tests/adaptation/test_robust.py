import numpy as np
import pytest
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, Sentence, SideData
from skfort.adaptation import DomainRobustTagger
from skfort.datasets import fetch_conll2000, fetch_ritter, load_sample
from skfort.features import DictFeatures
from skfort.model_selection import LeaveOneDomainOut
from skfort.testing import check_tagger

X, Y = load_sample()
NEWS, TAGS, TWEETS = X[:50], Y[:50], X[50:100]


def test_the_tagger_contract():
    check_tagger(DomainRobustTagger(), params={"target": SideData(TWEETS[1:20])})


def test_it_beats_the_plain_tagger_on_real_tweets(data_dir):
    news, chunks = (part[:1000] for part in fetch_conll2000())
    tweets, gold = (part[:200] for part in fetch_ritter())
    robust = DomainRobustTagger().fit(news, chunks, target=SideData(tweets))
    plain = CRFTagger().fit(news, chunks)
    assert robust.score(tweets, gold) > plain.score(tweets, gold) + 0.03


def test_each_fold_adapts_to_its_own_held_out_domain():
    folds = cross_validate(
        DomainRobustTagger(),
        X,
        Y,
        cv=LeaveOneDomainOut(),
        params={"target": SideData(X)},
        return_estimator=True,
        return_indices=True,
    )
    train, test = (folds["indices"][part][0] for part in ("train", "test"))
    alone = DomainRobustTagger().fit(
        [X[i] for i in train],
        [Y[i] for i in train],
        target=SideData([X[i] for i in test]),
    )
    np.testing.assert_array_equal(
        np.vstack(folds["estimator"][0].predict_proba(X)),
        np.vstack(alone.predict_proba(X)),
    )


def test_held_out_tags_in_the_target_are_refused():
    options = {"cv": LeaveOneDomainOut(), "params": {"target": SideData(X, Y)}}
    with pytest.raises(ValueError, match="held-out"):
        cross_validate(DomainRobustTagger(), X, Y, error_score="raise", **options)


def test_tagged_markup_in_the_target_is_learnt_and_not_respelt_away():
    tweets = [[f"@user{number}", *NEWS[number]] for number in range(10)]
    known = [["USER"] + [None] * (len(tweet) - 1) for tweet in tweets]
    tagger = DomainRobustTagger().fit(NEWS, TAGS, target=SideData(tweets, known))
    tags = tagger.predict([["@stranger", "Prices", "rose", ",", "but", "fell"]])[0]
    assert (tags[0], tags[3]) == ("USER", "PUNCT")


def test_no_target_warns_and_still_tags():
    with pytest.warns(UserWarning, match="No target"):
        tagger = DomainRobustTagger().fit(NEWS, TAGS)
    assert tagger.score(NEWS, TAGS) > 0.95


@pytest.mark.parametrize(
    ("target", "message"),
    [(TWEETS, "SideData"), (SideData([]), "empty"), (SideData(["a b"]), "0 of target")],
)
def test_bad_targets_are_explained(target, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DomainRobustTagger().fit(NEWS, TAGS, target=target)


def test_a_long_text_is_tagged_in_batches_with_the_same_result(monkeypatch):
    X, y = load_sample()
    tagger = DomainRobustTagger().fit(X[:50], y[:50], target=SideData(X[50:100]))
    tags, chances = tagger.predict(X), np.vstack(tagger.predict_proba(X))
    monkeypatch.setattr("skfort.adaptation._robust._BATCH_TOKENS", 100)
    assert list(tagger.predict(X)) == list(tags)
    np.testing.assert_array_equal(np.vstack(tagger.predict_proba(X)), chances)


def test_features_from_an_earlier_step_are_used():
    def clue(sentence, index):
        return {"clue": sentence.extras["clue"][index]}

    both = [Sentence(["x"], extras={"clue": [clue]}) for clue in "ab"]
    pipeline = make_pipeline(DictFeatures(clue), DomainRobustTagger())
    pipeline.fit(
        both * 9, [["A"], ["B"]] * 9, domainrobusttagger__target=SideData(both)
    )
    assert pipeline.predict(both).tolist() == [["A"], ["B"]]


def test_a_large_target_is_sampled_but_keeps_its_words_and_tags(monkeypatch):
    monkeypatch.setattr("skfort.adaptation._robust._MOST_TAUGHT_TOKENS", 100)
    X, y = load_sample()
    text, known = [*X[50:], ["qqq", "."]], [[None] * len(words) for words in X[50:]]
    target = SideData(text, [*known, ["NEW", None]])
    tagger = DomainRobustTagger().fit(X[:50], y[:50], target=target)
    assert "NEW" in tagger.classes_
    names = set(tagger.features_.get_feature_names_out())
    words = {
        word.lower() for words in tagger.normalizer_.transform(text) for word in words
    }
    usage = dict(tagger.features_.transformers_)["usage"]
    assert words <= set(usage.words_)
    assert 0 < sum(f"token__word={word}" in names for word in words) < len(words) / 2
