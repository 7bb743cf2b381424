import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM

from skfort.corpus import build_dictionary, flatten, offsets_of
from skfort.datasets import load_sample
from skfort.taggers import HMMTagger
from skfort.testing import check_tagger

X, y = load_sample()
DICTIONARY = build_dictionary(X, y)


@pytest.mark.parametrize("dictionary", [None, DICTIONARY])
def test_it_keeps_the_contract(dictionary):
    check_tagger(HMMTagger(dictionary, max_iter=3))


def test_with_all_tags_given_it_counts():
    sentences, tags = [["a", "b", "b"], ["b"]], [["D", "N", "D"], ["N"]]
    tagger = HMMTagger(ngram=2, smoothing=0).fit(sentences, tags)
    np.testing.assert_allclose(tagger.emissions_[:2], [[0.5, 0], [0.5, 1]])
    expected = [[0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 1]]
    np.testing.assert_allclose(tagger.transitions_[0], expected, atol=1e-12)
    assert tagger.n_iter_ == 1


def test_a_round_of_em_agrees_with_hmmlearn():
    before, after = (
        HMMTagger(DICTIONARY, ngram=2, smoothing=0, max_iter=n).fit(X) for n in (2, 3)
    )
    # hmmlearn has no end of sentence, so it gets a last state that emits a last word.
    n_words, n_tags = len(before.words_), len(before.classes_)
    peer = CategoricalHMM(n_tags + 1, n_iter=1, init_params="")
    peer.startprob_ = np.append(before.transitions_[0, -1, :-1], 0)
    peer.transmat_ = np.vstack([before.transitions_[0, :-1], np.eye(n_tags + 1)[-1]])
    peer.emissionprob_ = np.zeros((n_tags + 1, n_words + 1))
    peer.emissionprob_[:-1, :-1] = before.emissions_[:-1].T
    peer.emissionprob_[-1, -1] = 1
    rows = [[*before.words_.lookup(sentence), n_words] for sentence in X]
    column, lengths = np.array(flatten(rows))[:, None], np.diff(offsets_of(rows))

    assert after.loss_curve_[-1] == pytest.approx(-peer.score(column, lengths))
    posteriors = peer.predict_proba(column, lengths)[column[:, 0] < n_words, :-1]
    np.testing.assert_allclose(
        np.vstack(before.predict_proba(X)), posteriors, atol=1e-8
    )
    peer.fit(column, lengths)
    np.testing.assert_allclose(
        after.transitions_[0, :-1], peer.transmat_[:-1], atol=1e-8
    )
    emissions = peer.emissionprob_[:-1, :-1].T
    np.testing.assert_allclose(after.emissions_[:-1], emissions, atol=1e-8)


def test_em_never_raises_the_loss_and_stops_at_tol():
    tagger = HMMTagger(DICTIONARY, smoothing=0, tol=1e-4).fit(X)
    assert np.all(np.diff(tagger.loss_curve_[1:]) <= 1e-9)
    assert 3 < tagger.n_iter_ < 100


def test_annealing_softens_the_early_rounds_and_ends_as_plain_em():
    options = {"dictionary": DICTIONARY, "smoothing": 0, "max_iter": 20}
    plain = HMMTagger(**options).fit(X).loss_curve_
    annealed = HMMTagger(**options, anneal_from=0.01).fit(X).loss_curve_
    assert annealed[1] < 0.1 * plain[1]  # Weights near 1 give a sum near the first.
    assert np.all(np.diff(annealed[10:]) <= 1e-9)
    assert annealed[-1] == pytest.approx(plain[-1], rel=0.02)


def test_one_gold_tag_breaks_a_tie():
    sentences = [["a", "b"]] * 5
    for tag in "NV":
        tags = [[None, tag]] + [[None, None]] * 4
        tagger = HMMTagger({"a": "D", "b": {"N", "V"}}).fit(sentences, tags)
        assert tagger.predict([["a", "b"]])[0] == ["D", tag]


def test_an_unseen_word_gets_a_tag_that_rare_words_have():
    sentences = [["the"], ["the"], ["the"], ["cat"], ["dog"]]
    tagger = HMMTagger().fit(sentences, [["D"], ["D"], ["D"], ["N"], ["N"]])
    assert tagger.predict([["emu"]])[0] == ["N"]


def test_without_smoothing_no_sentence_is_impossible():
    tagger = HMMTagger(smoothing=0).fit([["a", "b"]], [["D", "N"]])
    (rows,) = tagger.predict_proba([["b", "a", "new"] * 50])
    np.testing.assert_allclose(rows.sum(axis=1), 1)


@pytest.mark.parametrize(
    "option",
    [
        {"ngram": 4},
        {"smoothing": -1},
        {"anneal_from": 0},
        {"max_iter": 0},
        {"tol": np.nan},
    ],
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        HMMTagger(DICTIONARY, **option).fit(X)


def test_too_many_tags_for_trigrams_are_refused():
    dictionary = {str(tag): tag for tag in range(300)}
    with pytest.raises(ValueError, match="Set ngram=2"):
        HMMTagger(dictionary).fit([["7"]])
    assert HMMTagger(dictionary, ngram=2).fit([["7"]]).predict([["8"]])[0] == [8]
