import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from skfort import CRFTagger, DomainRobustTagger, Sentence, SideData, load, save
from skfort.adaptation import ImportanceWeightedAdapter, LabelShiftAdapter
from skfort.corpus import flatten
from skfort.datasets import load_sample
from skfort.features import SpellingNormalizer, TokenFeatures
from skfort.metrics import tagging_scorer
from skfort.model_selection import LeaveOneDomainOut
from skfort.taggers import (
    BalancedSelfTrainingClassifier,
    SelfTrainingTagger,
    TriTrainingTagger,
)

X, Y = load_sample()
NEWS, TWEETS, RECIPES = ((X[at : at + 50], Y[at : at + 50]) for at in (0, 50, 100))
LEAK = "given as side data"


def fitted(*target):
    return SelfTrainingTagger(n_rounds=0).fit(*NEWS, target=SideData(*target))


def backwards(sentences):
    return [[token[::-1] for token in sentence] for sentence in sentences]


def test_predicting_works_where_scoring_is_refused_even_after_saving(tmp_path):
    save(fitted(*TWEETS), tmp_path / "model.skops")
    tagger = load(tmp_path / "model.skops")
    assert len(tagger.predict(TWEETS[0])) == 50
    assert tagger.score(*NEWS) > tagger.score(*RECIPES)
    for score in (SelfTrainingTagger.score, tagging_scorer):
        with pytest.raises(ValueError, match=LEAK):
            score(tagger, *TWEETS)


def test_a_refit_without_labels_forgets_them():
    tagger = fitted(*TWEETS).fit(*NEWS, target=SideData(TWEETS[0]))
    assert tagger.score(*TWEETS) < 0.9


@pytest.mark.parametrize(
    "target",
    [
        (X[50:51], Y[50:51]),
        (X[50:65] + X[100:], Y[50:65] + Y[100:]),
        (X[50:100] * 3, Y[50:100] * 3),
        (X[50:100], [[tags[0]] + [None] * (len(tags) - 1) for tags in Y[50:100]]),
        ([[token.upper() for token in tweet] for tweet in X[50:100]], Y[50:100]),
        (pd.DataFrame({"tokens": X[50:100]}), pd.Series(Y[50:100])),
        (X[50:100], [[{tag} for tag in tags] for tags in Y[50:100]]),
        ([flatten(X[50:100])], [flatten(Y[50:100])]),
    ],
    ids=["one", "some", "repeated", "partial", "capitals", "frame", "sets", "joined"],
)
def test_test_tags_are_found_in_any_form(target):
    with pytest.raises(ValueError, match=LEAK):
        fitted(*target).score(*TWEETS)


def test_chance_repeats_are_scored():
    common = [["Thanks", "!"], ["Yes", "."], ["lol"], ["OK"], X[170]]
    tags = [["NOUN", "PUNCT"], ["INTJ", "PUNCT"], ["INTJ"], ["INTJ"], Y[170]]
    tagger = fitted(X[50:75] + common, Y[50:75] + tags)
    assert tagger.score(X[75:100] + common * 9, Y[75:100] + tags * 9) > 0.5


def test_sentences_whose_gold_tags_are_unknown_are_not_scored_and_so_not_refused():
    gold = [[None] * len(tags) for tags in Y[50:75]] + Y[75:100]
    tagger = fitted(X[50:75], Y[50:75])
    assert tagger.score(X[50:100], gold) == tagger.score(X[75:100], Y[75:100])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_cross_validation_gives_no_score_and_a_search_no_winner():
    tagger, side = SelfTrainingTagger(n_rounds=0), {"target": SideData(*TWEETS)}
    split = [(np.arange(50), np.arange(50, 100))]
    with pytest.warns(UserWarning, match=LEAK):
        assert np.isnan(cross_val_score(tagger, X, Y, cv=split, params=side)).all()
    with pytest.raises(ValueError, match="held-out"):
        cross_val_predict(tagger, X, Y, cv=LeaveOneDomainOut(), params=side)
    search = GridSearchCV(tagger, {}, cv=split)
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="held-out"):  # noqa: PT030
        search.fit(X, Y, **side)


@pytest.mark.parametrize(
    "step", [SpellingNormalizer(), TokenFeatures(), FunctionTransformer(backwards)]
)
def test_the_whole_corpus_is_refused_after_any_earlier_step(step):
    pipeline = make_pipeline(step, SelfTrainingTagger())
    with pytest.raises(ValueError, match="held-out"):
        pipeline.fit(*TWEETS, selftrainingtagger__target=SideData(X, Y))


def test_test_tags_are_found_after_a_step_that_rewrites_every_word():
    pipeline = make_pipeline(FunctionTransformer(backwards), SelfTrainingTagger())
    pipeline.fit(*RECIPES, selftrainingtagger__target=SideData(*NEWS))
    with pytest.raises(ValueError, match=LEAK):
        pipeline.score(*NEWS)


def test_respelt_sentences_remember_their_normalizer_in_another_process():
    respelt = SpellingNormalizer(lexicon={"brb": "soon"}).fit_transform(NEWS[0])
    target = SideData([["brb"]] * 9, [["LATER"]] * 9)
    sent = pickle.loads(pickle.dumps(respelt))
    tagger = SelfTrainingTagger().fit(sent[:40], NEWS[1][:40], target=target)
    assert tagger.predict([["soon"]])[0] == ["LATER"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_test_labels_of_rows_are_refused(form):
    rows, classes = np.random.default_rng(0).normal(size=(60, 4)), np.arange(60) % 2
    target = SideData(form(rows[20:40]), classes[20:40])
    model = BalancedSelfTrainingClassifier(n_rounds=1)
    model.fit(form(rows[:20]), classes[:20], target=target)
    assert 0 <= model.score(form(rows[40:]), classes[40:]) <= 1
    with pytest.raises(ValueError, match=LEAK):
        model.score(target.X, target.y)


@pytest.mark.filterwarnings("ignore:The source and the target hardly overlap")
@pytest.mark.parametrize(
    "tagger",
    [
        SelfTrainingTagger(),
        DomainRobustTagger(),
        ImportanceWeightedAdapter(SelfTrainingTagger()),
    ],
)
def test_tagged_sentences_of_a_known_domain_are_trained_on(tagger):
    tagged = [Sentence(["zib"], domain="news")] * 5
    target = SideData(
        tagged + TWEETS[0], [["NEW"]] * 5 + [[None] * len(s) for s in TWEETS[0]]
    )
    assert tagger.fit(*NEWS, target=target).predict([["zib"]])[0] == ["NEW"]


def test_a_scorer_that_knows_nothing_of_skfort_is_refused():
    scorer = make_scorer(lambda gold, predicted: 1.0)
    with pytest.raises(ValueError, match=LEAK):
        scorer(fitted(*TWEETS), *TWEETS)
    with pytest.raises(ValueError, match=LEAK):
        cross_val_score(
            SelfTrainingTagger(n_rounds=0),
            X,
            Y,
            cv=[(np.arange(50), np.arange(50, 100))],
            scoring=lambda tagger, X, y: len(tagger.predict(X)),
            params={"target": SideData(*TWEETS)},
            error_score="raise",
        )


def test_a_few_test_sentences_among_the_side_data_are_counted_in_a_warning():
    rows = sorted(range(50, 100), key=lambda row: len(X[row]))[-3:]
    tagger = fitted([X[i] for i in rows] + X[100:], [Y[i] for i in rows] + Y[100:])
    with pytest.warns(UserWarning, match="3 of the 50 scored"):
        tagger.score(*TWEETS)


@pytest.mark.parametrize(
    "adapter",
    [ImportanceWeightedAdapter, LabelShiftAdapter, BalancedSelfTrainingClassifier],
)
def test_an_adapter_wraps_a_scaler_but_does_not_follow_one(adapter):
    rows, classes = np.random.default_rng(0).normal(size=(80, 2)), np.arange(40) % 2
    X, target = rows[:40], SideData(rows[40:])
    after = Pipeline(
        [("scale", StandardScaler()), ("a", adapter(LogisticRegression()))]
    )
    with pytest.raises(ValueError, match=r"StandardScaler.*Wrap the whole pipeline"):
        after.fit(X, classes, a__target=target)
    after.set_params(scale="passthrough").fit(X, classes, a__target=target)
    around = adapter(make_pipeline(StandardScaler(), LogisticRegression()))
    assert len(around.fit(X, classes, target=target).predict(X)) == 40


@pytest.mark.parametrize("teacher", [SelfTrainingTagger, TriTrainingTagger])
def test_a_teacher_after_features_learns_as_one_around_them(teacher):
    features, target = TokenFeatures(window=1), SideData(TWEETS[0])
    after = Pipeline([("phi", features), ("teacher", teacher())])
    after.fit(*NEWS, teacher__target=target)
    around = teacher(make_pipeline(features, CRFTagger())).fit(*NEWS, target=target)
    np.testing.assert_allclose(
        *(np.vstack(model.predict_proba(TWEETS[0])) for model in (after, around))
    )
    assert after.score(*TWEETS) == around.score(*TWEETS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_search_has_no_winner_if_only_part_of_the_side_data_is_in_x():
    search = GridSearchCV(SelfTrainingTagger(n_rounds=0), {}, cv=2)
    with pytest.warns(UserWarning), pytest.raises(ValueError, match="held-out"):  # noqa: PT030
        search.fit(X[:100], Y[:100], target=SideData(X[80:], Y[80:]))
