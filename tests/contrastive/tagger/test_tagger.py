from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse as sp
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV

from skfort.contrastive import ContrastiveTagger, contrastive_scorer
from skfort.contrastive._tagger._objective import ContrastiveLoss
from skfort.corpus import build_dictionary, flatten
from skfort.datasets import fetch_ud, load_sample
from skfort.features import TokenFeatures
from skfort.inference.lattice import NEIGHBORHOODS, Chains, Lexicon, Neighborhoods
from skfort.taggers import HMMTagger
from skfort.testing import check_tagger

X, y = load_sample()
DICTIONARY = build_dictionary(X, y)
PUBLISHED = {"guide": False, "spelling": False}
guided_or_not = pytest.mark.parametrize("guide", [True, False])

NOUNS = ["station", "nation", "motion", "option", "lotion", "potion"]
VERBS = ["walked", "talked", "jumped", "helped", "kicked", "pushed"]
TOY = {"the": "D", "The": "D", "a": "D", "she": "P"}
TOY |= dict.fromkeys(NOUNS, "N") | dict.fromkeys(VERBS, "V")
TOY_X = [
    sentence
    for noun, verb in zip(NOUNS, VERBS, strict=True)
    for sentence in (["the", noun, verb], ["she", verb, "a", noun])
]


@pytest.mark.parametrize(
    "options", [{"dictionary": DICTIONARY}, {}, {"dictionary": DICTIONARY, **PUBLISHED}]
)
def test_it_passes_the_tagger_checks(options):
    check_tagger(ContrastiveTagger(**options, ngram=2, max_iter=2))


@pytest.mark.parametrize("name", NEIGHBORHOODS)
def test_the_gradient_matches_finite_differences(name):
    random = np.random.default_rng(0)
    lexicon = Lexicon.from_mask(np.array([[1, 1], [0, 1], [1, 1]], bool))
    corpus = np.array([0, 0, 2, 1, 0, 2, 2]), np.array([0, 5, 7]), lexicon
    objective = ContrastiveLoss(
        Chains(*corpus, evidence=random.random(13)),
        Neighborhoods(*corpus, name),
        lexicon,
        prior=random.random(5),
        spelling=sp.csr_array(random.random((3, 2))),
        transition_shape=(3, 3, 3),
        l2=0.5,
    )
    x = random.normal(size=objective.start.size)
    steps = 1e-6 * np.eye(len(x))
    slopes = [
        (objective(x + step)[0] - objective(x - step)[0]) / 2e-6 for step in steps
    ]
    np.testing.assert_allclose(objective(x)[1], slopes, atol=1e-6)
    assert objective(1e4 * x)[0] == np.inf


@guided_or_not
@pytest.mark.parametrize("name", NEIGHBORHOODS)
def test_every_neighbourhood_trains_and_obeys_the_dictionary(name, guide):
    tagger = ContrastiveTagger(DICTIONARY, neighborhood=name, guide=guide, max_iter=5)
    predicted = flatten(tagger.fit(X).predict(X))
    assert np.all(np.diff(tagger.loss_curve_) < 0)
    assert all(t in DICTIONARY[w] for w, t in zip(flatten(X), predicted, strict=True))


@guided_or_not
def test_context_tells_the_uses_of_a_word_apart(guide):
    sentences = [["the", "fall", "walked"], ["she", "fall", "a", "nation"]]
    tagger = ContrastiveTagger(TOY | {"fall": {"N", "V"}}, guide=guide)
    predicted = tagger.fit(TOY_X + sentences).predict(sentences)
    assert [tags[1] for tags in predicted] == ["N", "V"]


def test_a_stray_entry_does_not_capture_a_common_word():
    stray = {"the": {"D", "LIST"}, "b": "LIST"}
    sentences = [*TOY_X * 20, ["The", "nation", "walked"], ["b"]]
    probe = [["the", "nation", "walked"]]
    assert HMMTagger(TOY | stray).fit(sentences).predict(probe)[0][0] == "LIST"
    assert ContrastiveTagger(TOY | stray).fit(sentences).predict(probe)[0][0] == "D"


@pytest.mark.parametrize("seen", [True, False])
def test_spelling_tags_unlisted_words(seen):
    words = [["fiction"], ["danced"]]
    tagger = ContrastiveTagger(TOY).fit(TOY_X + words * seen)
    assert tagger.predict(words).tolist() == [["N"], ["V"]]


def test_without_spelling_unseen_words_are_alike():
    tagger = ContrastiveTagger(TOY, spelling=False).fit(TOY_X)
    np.testing.assert_allclose(*tagger.predict_proba([["fiction"], ["danced"]]))


def test_the_features_are_the_users():
    features = TokenFeatures(word=False, window=0, suffixes=0, shape=False)
    tagger = ContrastiveTagger(TOY, features=features).fit(TOY_X)
    np.testing.assert_allclose(*tagger.predict_proba([["zzztion"], ["zzzlked"]]))


def test_a_first_word_is_looked_up_in_lower_case():
    tagger = ContrastiveTagger(TOY).fit(TOY_X)
    upper, lower = tagger.predict_proba([["She", "walked"], ["she", "walked"]])
    np.testing.assert_array_equal(upper, lower)


def test_a_first_word_keeps_its_capital_if_its_given_tags_need_it():
    tags = [[None] * len(sentence) for sentence in TOY_X] + [[{"P", "V"}]]
    tagger = ContrastiveTagger(TOY).fit([*TOY_X, ["Nation"]], tags)
    assert "Nation" in tagger.words_
    assert tagger.n_iter_ > 0


def test_accents_match_however_they_are_encoded():
    sentences = [["the", "caf\u00e9"], ["the", "cafe\u0301"]]
    tagger = ContrastiveTagger(TOY | {"cafe\u0301": "P"}).fit(TOY_X + sentences)
    assert tagger.predict(sentences).tolist() == [["D", "P"]] * 2


@guided_or_not
@pytest.mark.parametrize("tag", ["N", "V"])
def test_a_few_given_tags_decide_what_text_cannot(guide, tag):
    sentences, dictionary = [["hm"]] * 20, {"hm": {"N", "V", "X"}}
    tags = [[tag], [{tag, "X"}]] + [[None]] * 18
    tagger = ContrastiveTagger(dictionary, guide=guide).fit(sentences, tags)
    assert tagger.predict([["hm"]])[0] == [tag]


@guided_or_not
@pytest.mark.parametrize("word", ["nation", "Nation", "fiction"])
@pytest.mark.parametrize("given", ["NEW", {"NEW", "P"}])
def test_a_given_tag_outside_the_dictionary_is_learnt(guide, word, given):
    sentences = TOY_X + [["!", word]] * 10
    tags = [[None] * len(s) for s in TOY_X] + [[None, given]] * 10
    tagger = ContrastiveTagger(TOY | {"!": "."}, guide=guide).fit(sentences, tags)
    assert tagger.predict([["!", word]])[0][1] in ("NEW", "P")
    assert np.isfinite(tagger.loss_curve_).all()


@guided_or_not
@pytest.mark.parametrize(
    "dictionary", [{"absent": {"N", "V"}}, {"the": set(), "a": "D"}, {"a": {0, 1}}]
)
def test_a_dictionary_that_says_next_to_nothing_gives_no_nan(guide, dictionary):
    sentences = [*TOY_X, [""], ["x" * 10_000]]
    tagger = ContrastiveTagger(dictionary, guide=guide, l2=0).fit(sentences)
    np.testing.assert_allclose(
        np.vstack(tagger.predict_proba(sentences)).sum(axis=1), 1
    )


@pytest.mark.parametrize("dictionary", [None, {}, {"the": set()}])
def test_without_any_tag_there_is_a_clear_error(dictionary):
    with pytest.raises(ValueError, match="no tags to choose from"):
        ContrastiveTagger(dictionary).fit(TOY_X)


@pytest.mark.parametrize(
    "option", [{"neighborhood": "SWAP"}, {"l2": -1}, {"guide": "no"}, {"ngram": 1}]
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ContrastiveTagger(TOY, **option).fit(TOY_X)


def test_the_quadratic_neighbourhood_refuses_a_very_long_sentence():
    tagger = ContrastiveTagger(TOY, neighborhood="DEL1SUBSEQUENCE")
    with pytest.raises(ValueError, match="Sentence 1 has 501 tokens"):
        tagger.fit([["the"], ["nation"] * 501])


def test_an_untrained_model_scores_as_a_guess_among_the_swaps():
    tagger = ContrastiveTagger(TOY, **PUBLISHED, l2=1e12).fit(TOY_X)
    # Two swaps are possible in the first sentence, and one in the second.
    sentences = [["the", "nation", "walked"], ["a", "a", "nation"]]
    assert contrastive_scorer(tagger, sentences) == pytest.approx(-np.log(3 * 2) / 6)


@pytest.mark.parametrize(
    ("tagger", "grid"),
    [
        (ContrastiveTagger(DICTIONARY, max_iter=20), {"l2": [1e-4, 1.0, 1e4]}),
        (HMMTagger(DICTIONARY, max_iter=20), {"smoothing": [1e-9, 1.0, 1e4]}),
    ],
)
def test_a_search_without_tags_avoids_both_extremes(tagger, grid):
    assert GridSearchCV(tagger, grid, cv=2).fit(X).best_index_ == 1


def test_it_makes_a_quarter_fewer_errors_than_em_on_real_text(data_dir):
    sentences, tags = fetch_ud("English-EWT", "dev")
    dictionary = build_dictionary(sentences, tags)
    em, ours = (
        1 - make(dictionary).fit(sentences).score(sentences, tags)
        for make in (HMMTagger, ContrastiveTagger)
    )
    assert ours < 0.75 * em


class Lengths(BaseEstimator):
    """Describes a word by its length, and "odd" by `odd`."""

    def __init__(self, odd):
        self.odd = odd

    def fit(self, X):
        return self

    def transform(self, X):
        rows = np.array([[self.odd if word == "odd" else len(word)] for (word,) in X])
        return SimpleNamespace(to_matrix=lambda: rows)


@guided_or_not
@pytest.mark.parametrize("odd", [1e6, -1e6])
def test_an_unseen_word_with_huge_features_still_has_posteriors(guide, odd):
    tagger = ContrastiveTagger(TOY, guide=guide, features=Lengths(odd)).fit(TOY_X)
    assert tagger.predict_proba([["the", "odd"]])[0].sum(axis=1) == pytest.approx(1)


@guided_or_not
def test_a_nan_feature_is_refused_with_its_word(guide):
    tagger = ContrastiveTagger(TOY, guide=guide, features=Lengths(np.nan))
    with pytest.raises(ValueError, match="'odd' a NaN"):
        tagger.fit([*TOY_X, ["odd"]])
    with pytest.raises(ValueError, match="'odd' a NaN"):
        tagger.fit(TOY_X).predict([["the", "new", "odd"]])


def test_a_neighborhood_is_read_in_any_case_and_quoted_as_given():
    lower, upper = (
        ContrastiveTagger(TOY, neighborhood=name).fit(TOY_X).loss_curve_
        for name in ("trans1", "TRANS1")
    )
    assert lower == upper
    with pytest.raises(ValueError, match="but is 'swap'"):
        ContrastiveTagger(TOY, neighborhood="swap").fit(TOY_X)
