"""Logistic regressions from a token's context to its tag, taught by the listed words.

The guide learns its contexts from all words, so a wrong guess about many unlisted words
can confirm itself. These regressions start from the words whose tags are most certain.
"""

from typing import TypeAlias

import numpy as np
from scipy import sparse as sp
from scipy.special import log_softmax, softmax

from skfort._utils import factorize
from skfort.corpus import TokenMatrix, lower_tokens, neighbors
from skfort.inference.lattice import Lexicon
from skfort.taggers import IndexedText, fit_logistic, softmax_loss

Rows: TypeAlias = np.ndarray | sp.csr_array

# A word of n tokens counts as n to this power, and about this many tokens stand for it.
_DAMPING, _MAX_TOKENS = 0.45, 40
_N_STEPS = 20

_N_REVISIONS = 2
_NEIGHBOR_L2 = 2.0
# A neighbouring word that is seen this often is a feature, and so is a tag this likely.
_COMMON, _LIKELY = 10, 0.05
# The strength of a token's own context, beside those of all tokens of its word.
_OWN_STRENGTH = 0.3
# A dictionary's share of nouns overstates that of the words it lacks, so the base rates
# are divided out of a guess, to this power.
_BASE_RATE_DISCOUNT = 0.3

# The penalty on features whose rows have a mean squared length of 1.
_FEATURE_L2 = 1.0
# The powers of the tags' base rates and of the model's opinion, which is smoothed.
_FEATURE_DISCOUNT, _MODEL_STRENGTH, _MODEL_DOUBT = 0.6, 0.25, 0.01


def _examples(text: IndexedText, teaches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return tokens of the words that `teaches` marks, and the weight of each."""
    counts, by_word = text.counts, np.argsort(text.codes, kind="stable")
    words = text.codes[by_word]
    ranks = np.arange(len(words)) - (np.cumsum(counts) - counts)[words]
    kept = teaches[words] & (ranks % np.ceil(counts / _MAX_TOKENS)[words] == 0)
    words = words[kept]
    return by_word[kept], counts[words] ** _DAMPING / np.bincount(words)[words]


def _regress(rows: Rows, targets: np.ndarray, l2: float) -> tuple[np.ndarray, ...]:
    """Return the coefficients, and the intercepts, which are the log base rates."""
    targets = targets.astype(np.float32)
    bias = log_softmax(np.log(targets.sum(axis=0) + 0.1))
    loss, curvature = softmax_loss(targets, bias), (rows * rows).T @ targets / 2
    coef = fit_logistic(rows, loss, curvature, l2=l2, max_steps=_N_STEPS)
    return coef.astype(np.float32), bias


def revise_unlisted(
    text: IndexedText,
    lexicon: Lexicon,
    posteriors: np.ndarray,
    guesses: np.ndarray,
    base_rates: np.ndarray,
    is_listed: np.ndarray,
    given: np.ndarray | None,
) -> np.ndarray:
    """Tag the unlisted words again, by the neighbours that listed words have.

    Parameters
    ----------
    text : IndexedText
        The training sentences.
    lexicon : Lexicon
        The tags that each word of the text may take.
    posteriors : ndarray
        The probability of each entry of ``lexicon.take(text.codes)``.
    guesses : ndarray of shape (n_words, n_tags)
        Each word's tag probabilities, before any context is seen.
    base_rates : ndarray of shape (n_tags,)
        The share of each tag among the words that those guesses were learnt from.
    is_listed : boolean ndarray of shape (n_words,)
        Whether the dictionary has each word.
    given : ndarray or None
        1 for each entry of `posteriors` that y permits, and else 0.

    Returns
    -------
    ndarray
        The new `posteriors`.
    """
    if is_listed.all() or not is_listed.any():
        return posteriors
    tokens, _ = lexicon.take(text.codes)
    unlisted = np.flatnonzero(~is_listed[text.codes])
    words, cells = text.codes[unlisted], ~is_listed[text.codes][tokens.words]
    priors = guesses[words] / base_rates**_BASE_RATE_DISCOUNT
    possible = priors > 0
    if given is not None:
        priors[possible] *= given[cells]
    log_priors = np.log(priors, out=np.full_like(priors, -np.inf), where=priors > 0)
    examples, weights = _examples(text, is_listed)
    common_words, posteriors = _common_words(text), posteriors.copy()
    for _ in range(_N_REVISIONS):
        shape = len(text.codes), lexicon.n_tags
        tags = sp.csr_array((posteriors, tokens.tags, tokens.starts), shape)
        rows = _neighbor_rows(text, tags, common_words)
        targets = tags[examples].toarray() * weights[:, None]
        coef, bias = _regress(rows[examples], targets, _NEIGHBOR_L2)
        own = log_softmax(rows[unlisted] @ coef + bias, axis=1) - bias
        # Most words have one main tag. But their contexts repeat, so n count as √n.
        pooled = np.zeros(guesses.shape)
        np.add.at(pooled, words, own / np.sqrt(text.counts)[words, None])
        scores = log_priors + _OWN_STRENGTH * own + pooled[words]
        posteriors[cells] = softmax(scores, axis=1)[possible]
    return posteriors


def _common_words(text: IndexedText) -> sp.csr_array:
    """Return a row for each token, which marks its word if that is common."""
    lower = factorize(lower_tokens(text.words))[0][text.codes]
    counts = np.bincount(lower)
    return sp.eye_array(len(counts), format="csr")[:, counts >= _COMMON][lower]


def _neighbor_rows(
    text: IndexedText, tags: sp.csr_array, words: sp.csr_array
) -> sp.csr_array:
    """Describe each token by the two tags and the one word on either side of it."""
    places, likely = np.arange(len(text.codes)), tags * (tags > _LIKELY)
    # The last row, with a column of its own, is what lies outside a sentence.
    far, near = (
        sp.block_diag([rows, [[1]]], "csr", np.float32)
        for rows in (likely, sp.hstack([likely, words]))
    )
    sides = {-2: far, -1: near, 1: near, 2: far}.items()
    parts = [rows[neighbors(places, text.offsets, step, -1)] for step, rows in sides]
    return sp.hstack(parts, "csr")


def context_rows(matrix: TokenMatrix) -> Rows:
    """Return the features of the tokens, as a dense matrix if they all are dense."""
    return sp.csr_array(matrix.to_matrix()) if matrix.widths[0] else matrix.dense


class ContextClassifier:
    """Corrects a model's tags by features of each token, such as an encoder's vector.

    It learns from the model's tags on the listed words, and then from its own tags on
    all words.

    Parameters
    ----------
    rows : matrix of shape (n_tokens, n_features)
        The features of the training text.
    text : IndexedText
    opinions : ndarray of shape (n_tokens, n_tags)
        The model's tag probabilities.
    permitted : boolean ndarray of shape (n_tokens, n_tags)
        The tags that each token may take.
    is_listed : boolean ndarray of shape (n_words,)
        Whether the dictionary has each word.
    """

    def __init__(
        self,
        rows: Rows,
        text: IndexedText,
        opinions: np.ndarray,
        permitted: np.ndarray,
        is_listed: np.ndarray,
    ) -> None:
        l2 = _FEATURE_L2 * (float((rows * rows).sum(axis=1).mean()) or 1.0)
        beliefs = opinions * permitted
        for teaches in (is_listed, np.ones_like(is_listed)):
            examples, weights = _examples(text, teaches)
            targets = beliefs[examples] * weights[:, None]
            self.coef, self.bias = _regress(rows[examples], targets, l2)
            beliefs = self.correct(rows, opinions, permitted)

    def correct(
        self, rows: Rows, opinions: np.ndarray, permitted: np.ndarray
    ) -> np.ndarray:
        """Return each token's tag probabilities, by its features and the `opinions`."""
        scores = rows @ self.coef + (1 - _FEATURE_DISCOUNT) * self.bias
        scores = scores + _MODEL_STRENGTH * np.log(opinions + _MODEL_DOUBT)
        return softmax(np.where(permitted, scores, -np.inf), axis=1)
