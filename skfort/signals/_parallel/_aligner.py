"""Finding which words of a text and its translation belong together."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skfort._utils import (
    InputError,
    InputWarning,
    PositiveInt,
    Probability,
    check_parameters,
    checked,
    collector_paused,
    factorize,
)
from skfort.corpus import Words, check_rows, offsets_of
from skfort.signals._parallel._check import Profile, check_translations
from skfort.signals._parallel._training import NumberedText, align

LONGEST_SENTENCE = 1000
# Each cell, a source token with a target token of the same pair, takes four bytes.
MOST_CELLS = 2**32


class WordAligner(BaseEstimator):
    """Find which words translate each other in a text and its translation.

    The aligner needs no dictionary. It learns from the pairs themselves which words
    occur together (IBM model 1), and then how the word order changes (a hidden Markov
    model). Both directions are trained to agree, and a word may stay without a link.
    Letter case is ignored. The same pairs always give the same links.

    Parameters
    ----------
    prefix_length : int or None, default=5
        Words that start with the same so many characters count as one word, which
        joins the inflected forms of a stem. A side whose words have fewer different
        endings than beginnings, as in Zulu, keeps whole words. With None, both do.
    check_translations : bool, default=True
        Whether to refuse pairs that are clearly not translations, because one side is
        shifted, shuffled or another text.

    Attributes
    ----------
    links_ : scipy.sparse.csr_array of shape (n_source_tokens, n_target_tokens)
        The probability of each link, if it is at least 0.05: the geometric mean of
        its probabilities in the two directions. Tokens are numbered through all pairs.
    source_offsets_, target_offsets_ : ndarray of shape (n_pairs + 1,)
        Pair ``i`` has that side's tokens ``offsets[i]:offsets[i + 1]``.

    See Also
    --------
    skfort.io.read_parallel : Reads pairs from files.

    References
    ----------
    Vogel, Ney and Tillmann (1996). HMM-based word alignment in statistical translation.

    Liang, Taskar and Klein (2006). Alignment by agreement.

    Examples
    --------
    >>> english = ["the house", "the book", "a book", "the old house", "a good book"]
    >>> german = ["das Haus", "das Buch", "ein Buch", "das alte Haus", "ein gutes Buch"]
    >>> pairs = [(one.split(), other.split()) for one, other in zip(english, german)]
    >>> links = WordAligner().fit(pairs).get_links()
    >>> [(pairs[3][0][i], pairs[3][1][j]) for i, j, probability in links[3]]
    [('the', 'das'), ('old', 'alte'), ('house', 'Haus')]
    """

    def __init__(
        self, *, prefix_length: PositiveInt | None = 5, check_translations: bool = True
    ) -> None:
        self.prefix_length = prefix_length
        self.check_translations = check_translations

    def fit(self, X: Iterable[Sequence[Sequence[str]]], y: None = None) -> Self:
        """Align the words of all pairs.

        Parameters
        ----------
        X : list of (list of str, list of str)
            Pairs of source tokens and target tokens. A pair with an empty side gets no
            links. Nor does one with over 1,000 tokens on a side, which gives a warning,
            or an error if such pairs hold over a tenth of the text.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted aligner.

        Raises
        ------
        ValueError
            If a stretch of pairs are clearly not translations, or if the products of
            the pairs' two lengths add up to over 2**32, as those of seven million
            ordinary sentences do.
        """
        check_parameters(self)
        sides = check_pairs(X)
        offsets = [offsets_of(side) for side in sides]
        is_usable = _usable_pairs(*map(np.diff, offsets))
        texts, profiles, places = zip(
            *(
                self._encode(*side, is_usable)
                for side in zip(sides, offsets, strict=True)
            ),
            strict=True,
        )
        if self.check_translations:
            check_translations(*profiles)
        del profiles
        links = align(*texts).tocoo()
        self.links_ = csr_array(
            (links.data, (places[0][links.row], places[1][links.col])),
            shape=(offsets[0][-1], offsets[1][-1]),
        )
        self.source_offsets_, self.target_offsets_ = offsets
        return self

    def _encode(
        self, sentences: list[list[str]], offsets: np.ndarray, is_usable: np.ndarray
    ) -> tuple[NumberedText, Profile, np.ndarray]:
        """Return one side of the usable pairs, and where its tokens are among all."""
        words = Words.of(sentences)
        stems, _ = factorize(_stems(words.lowered(), self.prefix_length))
        sizes = np.diff(offsets)
        places = np.flatnonzero(np.repeat(is_usable, sizes))
        codes, edges = words.codes[places], np.append(0, (sizes * is_usable).cumsum())
        text = NumberedText(stems[codes], edges)
        bag = csr_array((np.ones(len(codes), np.float32), *text), copy=True)
        bag.sum_duplicates()
        bag.data[:] = 1
        characters = np.diff(offsets_of(words.forms))[codes].cumsum()
        return text, Profile(bag, np.diff(np.append(0, characters)[edges])), places

    @checked
    def get_links(
        self, min_probability: Probability = 0.5
    ) -> list[list[tuple[int, int, float]]]:
        """Return the links of each pair that was fitted.

        Parameters
        ----------
        min_probability : float, default=0.5
            Less probable links are left out. None below 0.05 are stored.

        Returns
        -------
        list of list of (int, int, float)
            For each pair, the position of each link's source token, that of its target
            token, and its probability, in the order of the source.
        """
        check_is_fitted(self)
        links = self.links_.tocoo()
        kept = links.data >= min_probability
        rows, columns = links.row[kept], links.col[kept]
        pairs = self.source_offsets_.searchsorted(rows, "right") - 1
        with collector_paused():
            flat = list(
                zip(
                    (rows - self.source_offsets_[pairs]).tolist(),
                    (columns - self.target_offsets_[pairs]).tolist(),
                    links.data[kept].tolist(),
                    strict=True,
                )
            )
            edges = rows.searchsorted(self.source_offsets_).tolist()
            return [flat[start:stop] for start, stop in pairwise(edges)]


def _stems(forms: list[str], length: int | None) -> list[str]:
    """Return the words' prefixes, unless the language inflects mainly at the start."""
    if length is None:
        return forms
    prefixes = [form[:length] for form in forms]
    has_fewer_endings = len({form[-length:] for form in forms}) < len(set(prefixes))
    return forms if has_fewer_endings else prefixes


def check_pairs(X: Any) -> list[list[list[str]]]:
    """Return the source sentences and the target sentences."""
    pairs = list(X.to_numpy() if hasattr(X, "to_numpy") else X)
    for index, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise TypeError(
                f"Pair {index} is {pair!r:.60}, but expected (source tokens, target "
                "tokens). Join two lists of sentences with zip(sources, targets)."
            )
    sides = []
    for at, name in enumerate(("the sources", "the targets")):
        sides.append(check_rows([pair[at] for pair in pairs], name, "tokens"))
        for index, sentence in enumerate(sides[-1]):
            try:
                "".join(sentence)
            except TypeError:
                raise TypeError(
                    f"Sentence {index} of {name} has a token that is not a string: "
                    f"{sentence!r:.60}. Give every token as a string."
                ) from None
    return sides


def _usable_pairs(source_sizes: np.ndarray, target_sizes: np.ndarray) -> np.ndarray:
    """Return which pairs have tokens on both sides, and not too many."""
    is_filled = (source_sizes > 0) & (target_sizes > 0)
    if not is_filled.any():
        raise InputError(
            "No pair has tokens on both sides, so there is nothing to align."
        )
    sizes = np.maximum(source_sizes, target_sizes) * is_filled
    is_long = sizes > LONGEST_SENTENCE
    if is_long.any():
        first = int(is_long.argmax())
        problem = (
            f"{is_long.sum():,} of the pairs cannot be aligned, as a side is past the "
            f"limit of {LONGEST_SENTENCE:,} tokens. The first has index {first} and "
            f"{sizes[first]:,} tokens. Split such pairs into sentences or paragraphs."
        )
        if sizes[is_long].sum() > 0.1 * sizes.sum():
            raise InputError(problem)
        warnings.warn(InputWarning(problem), stacklevel=3)
    is_usable = is_filled & ~is_long
    if (n_cells := (source_sizes * target_sizes)[is_usable].sum()) > MOST_CELLS:
        raise InputError(
            f"The pairs allow {n_cells:,} links, which is past the limit of "
            f"{MOST_CELLS:,}. Use fewer pairs, or split long ones into sentences."
        )
    return is_usable
