"""Noisy text respelt in the words of the training text."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skfort._utils import check_parameters, collector_paused, factorize
from skfort.corpus import (
    Sentence,
    Sentences,
    TagLists,
    Vocabulary,
    Words,
    check_sentences,
    compose_accents,
    flatten,
    fold_case,
    lower_case,
    object_array,
    offsets_of,
    unflatten,
)
from skfort.features._base import SentenceTransformer
from skfort.features._spelling._chat import (
    ADDRESS,
    HASHTAG,
    MENTION,
    SHORT_FORMS,
    is_letters,
    markup_kind,
)
from skfort.features._steps import record_respelling

_PLAIN_MARKS = str.maketrans("‘’´“”–—", "'''\"\"--")
_ENTITY = re.compile(r"&#?\w+;")
_ACCENTS = re.compile("[\u0300-\u036f']")
_RUN = re.compile(r"(.)\1+")
_STRETCH = re.compile(r"(\D)\1\1+")
# A short form counts as a word of its own unless the long one is this much commoner.
_LONG_FORM_RATIO = 50
# A tagger learns a kind of mark-up by itself from this many different examples.
_MIN_MARKUP_EXAMPLES = 20


class SpellingNormalizer(SentenceTransformer):
    """Respell noisy text in the words that a tagger was trained on.

    `fit` takes the training text as the standard. `transform` replaces each token
    that does not occur there with the standard word that it seems to be:
    "soooo" with "so", "fRiDaY" with "Friday", "cafe" with "café", "!!!" with "!".
    A token with no likely match stays as it is.

    There is one output token for each input token, so tags still line up. The
    result is meant for a tagger, not for a reader: if the training text splits
    "do n't", then "dont" becomes "do".

    Parameters
    ----------
    markup : bool, default=True
        Replace links, mentions, hashtags, emoticons and "RT" with a training token
        of their kind. Without one, they become the commonest punctuation mark, but
        inside a sentence a mention becomes a name and a hashtag loses its "#".
        Links, mentions or hashtags stay if the training text has 20 different ones.
    short_forms : bool, default=True
        Expand English short forms such as "u" and "tmrw". This happens only where
        the training text has the long form, so other languages are left alone.
    lexicon : mapping of str to str, default=None
        Your own replacements, which come before all others. Keys match in any case.

    Attributes
    ----------
    words_ : Vocabulary
        The standard words, commonest first.
    counts_ : ndarray of shape (n_words,)
        How often each occurs in the training text.

    Examples
    --------
    >>> news = [["I", "do", "n't", "see", "you", "so", "often", "on", "Friday", "!"]]
    >>> normalizer = SpellingNormalizer().fit(news)
    >>> normalizer.transform([["i", "dont", "c", "u", "sooo", "OFTEN", "!!!"]])[0]
    ['I', 'do', 'see', 'you', 'so', 'often', '!']
    """

    def __init__(
        self,
        *,
        markup: bool = True,
        short_forms: bool = True,
        lexicon: Mapping[str, str] | None = None,
    ) -> None:
        self.markup = markup
        self.short_forms = short_forms
        self.lexicon = lexicon

    def fit(self, X: Sentences, y: TagLists | None = None) -> Self:
        """Learn the standard spellings from X.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        SpellingNormalizer
            The fitted transformer.
        """
        check_parameters(self)
        self._folded_lexicon()  # Refuses a bad lexicon early.
        text = Words.of(sentences := check_sentences(X))
        tokens = text.by_token(text.forms)
        counts = dict(Counter(tokens).most_common())
        languages = dict(zip(text.forms, text.languages, strict=True))
        self.words_ = Vocabulary(counts)
        self.counts_ = np.fromiter(counts.values(), np.int64, len(counts))
        # Each key leads to the commonest word that has it.
        keys: dict[str, str] = {}
        for word in counts:
            for key in _lookup_keys(word, languages[word]):
                keys.setdefault(key, word)
        clitics = {word for word in counts if _is_clitic(word)}
        pairs = Counter(pair for pair in pairwise(tokens) if pair[1] in clitics)
        for (host, clitic), _ in pairs.most_common():
            if host.isalpha():
                keys.setdefault("bare:" + _bare(host + clitic, languages[host]), host)
        if name := _typical_name(sentences, languages):
            keys["kind:name"] = name
        self._spellings = SpellingTable(keys)
        # A tagger can learn these three kinds from their shape, unlike emoticons.
        kinds = Counter(map(markup_kind, counts))
        self._familiar_kinds = [
            kind
            for kind in (ADDRESS, MENTION, HASHTAG)
            if kinds[kind] >= _MIN_MARKUP_EXAMPLES
        ]
        return self

    def fit_transform(self, X: Sentences, y: TagLists | None = None) -> np.ndarray:
        """Learn the standard spellings from X, and respell X.

        The result records this transformer. Later steps of a pipeline use that to
        respell their side data in the same way.

        Parameters
        ----------
        X : list of list of str
            The sentences.
        y : None, default=None
            Ignored. It is here so that the transformer fits into a pipeline.

        Returns
        -------
        object ndarray of lists
            The respelt sentences. A `Sentence` keeps its metadata.
        """
        sentences = check_sentences(X)
        return record_respelling(self.fit(sentences).transform(sentences), X, self)

    def transform(self, X: Sentences) -> np.ndarray:
        """Respell the tokens of X.

        Parameters
        ----------
        X : list of list of str
            The sentences.

        Returns
        -------
        object ndarray of lists
            The respelt sentences. A `Sentence` keeps its metadata.
        """
        check_is_fitted(self)
        sentences = check_sentences(X)
        offsets = offsets_of(sentences)
        codes, tokens, languages = text = Words.of(sentences)
        if not self.words_.is_composed:  # Format 1 kept the accents as they were typed.
            codes, tokens = factorize(flatten(sentences))
            languages = ["eng"] * len(tokens)
            text = Words(codes, tokens, languages)
        lexicon, known = self._folded_lexicon(), self.words_.lookup(tokens) >= 0
        inside, outside = object_array(tokens), np.full(len(tokens), None)
        for index, (token, folded, language, is_known) in enumerate(
            zip(tokens, text.folded(), languages, known.tolist(), strict=True)
        ):
            if folded in lexicon:
                inside[index] = lexicon[folded]
            elif not is_letters(token) or folded in SHORT_FORMS or not _is_plain(token):
                inside[index], outside[index] = self._spell_token(
                    token, is_known, language
                )
            elif not is_known:
                inside[index] = self._guess(token, token, language)
        respelt, is_markup = inside[codes], (outside != np.array(None))[codes]
        at_edge = np.flatnonzero(_is_at_edge(is_markup, offsets) & is_markup)
        respelt[at_edge] = outside[codes[at_edge]]
        pairs = zip(sentences, unflatten(respelt.tolist(), offsets), strict=True)
        with collector_paused():
            return object_array(
                [
                    old.replace(tokens=new) if isinstance(old, Sentence) else new
                    for old, new in pairs
                ]
            )

    def _folded_lexicon(self) -> dict[str, str]:
        lexicon = {} if self.lexicon is None else self.lexicon
        if not isinstance(lexicon, Mapping) or not all(
            isinstance(word, str) for pair in lexicon.items() for word in pair
        ):
            raise TypeError(
                "lexicon must map each token to one replacement, as {'u': 'you'} "
                f"does, but is {lexicon!r:.60}."
            )
        return {fold_case(token): word for token, word in lexicon.items()}

    def _spell_token(
        self, token: str, known: bool, language: str | None
    ) -> tuple[str, str | None]:
        """Return a token's spelling, and for mark-up its spelling at an edge too."""
        plain, find = _plain(token), self._spellings.get
        kind = markup_kind(plain) if self.markup else None
        if kind is None:
            return self._respell(token, plain, known, language), None
        if known or kind in self._familiar_kinds:
            return token, token
        example = find(f"kind:{kind}")
        if kind == MENTION:
            example = example or find(f"kind:{ADDRESS}")
        at_edge = example or find("kind:mark") or token
        if kind == HASHTAG:
            word = plain[1:]
            is_known = word in self.words_
            return example or self._respell(word, word, is_known, language), at_edge
        if kind == MENTION:
            return example or find("kind:name") or token, at_edge
        return at_edge, at_edge

    def _respell(
        self, token: str, plain: str, known: bool, language: str | None
    ) -> str:
        if self.short_forms and (long := SHORT_FORMS.get(fold_case(token))):
            long = self._spellings.get("case:" + fold_case(long))
            if long and self._count(long) > _LONG_FORM_RATIO * self._count(token):
                return long
        return token if known else self._guess(token, plain, language)

    def _guess(self, token: str, plain: str, language: str | None) -> str:
        word = _likeliest_word(plain, language, self._spellings.get)
        # One capital may mark a name, which the tagger should get to see.
        if not word or token == word.capitalize():
            return token
        return token if word[0] == "i" and token == "İ" + word[1:] else word

    def _count(self, word: str) -> int:
        number = self.words_.lookup([word])[0]
        return 0 if number < 0 else int(self.counts_[number])


class SpellingTable:
    """A mapping between strings that is stored as arrays."""

    def __init__(self, pairs: dict[str, str]) -> None:
        self.get = pairs.get
        self._pairs = pairs

    def __getstate__(self) -> dict[str, Any]:
        codes, values = factorize(list(self._pairs.values()))
        keys = Vocabulary(self._pairs)
        return {"keys": keys, "values": Vocabulary(values), "codes": codes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        values = object_array(list(state["values"]))[state["codes"]]
        self._pairs = dict(zip(state["keys"], values, strict=True))
        self.get = self._pairs.get


def _is_plain(letters: str) -> bool:
    return letters.isascii() or unicodedata.is_normalized("NFKC", letters)


def _plain(token: str) -> str:
    """Undo HTML escapes, typographic marks and compatibility characters."""
    if "&" in token:
        token = _ENTITY.sub(lambda entity: html.unescape(entity[0]), token)
    if token.isascii():
        return token
    return unicodedata.normalize("NFKC", token.translate(_PLAIN_MARKS))


def _bare(word: str, language: str | None = None) -> str:
    """Return a word without case, accents and apostrophes."""
    folded = fold_case(_plain(word), language)
    return _ACCENTS.sub("", unicodedata.normalize("NFD", folded))


def _is_clitic(word: str) -> bool:
    return len(word) <= 3 and "'" in _plain(word) and _bare(word).isalpha()


def _is_punctuation(token: str) -> bool:
    return bool(token) and all(unicodedata.category(c)[0] == "P" for c in token)


def _typical_name(
    sentences: list[list[str]], languages: dict[str, str | None]
) -> str | None:
    """Return a typical one-word name: the one that starts the most sentences."""
    names = {w for w in languages if len(w) > 2 and w.istitle() and w.isalpha()}
    names = {w for w in names if lower_case(w, languages[w]) not in languages}
    alone = Counter(
        word
        for sentence in sentences
        for word, after in pairwise(compose_accents(sentence[:2]))
        if word in names and after.islower()
    )
    return max(alone, key=alone.__getitem__, default=None)


def _lookup_keys(word: str, language: str | None) -> Iterator[str]:
    """Yield the keys under which a standard word is found."""
    plain = _plain(word)
    yield "case:" + fold_case(plain, language)
    if (bare := _bare(plain, language)).isalpha():
        yield "bare:" + bare
        yield "runs:" + _RUN.sub(r"\1", bare)
    elif kind := markup_kind(plain):
        yield f"kind:{kind}"
    elif _is_punctuation(plain):
        yield "kind:mark"


def _likeliest_word(
    plain: str, language: str | None, find: Callable[[str], str | None]
) -> str | None:
    """Return the standard word that an unknown token most likely is, if any."""
    word = fold_case(plain, language)
    if found := find("case:" + word):
        return found
    if not word[:1].isalnum() and _is_punctuation(word):
        return (
            find("case:" + word[0] * 3) or find("case:" + word[0]) or find("kind:mark")
        )
    # Writers often leave accents out, but seldom add one, so keep those it has.
    found = find("bare:" + word.replace("'", ""))
    if not found and _STRETCH.search(word):
        found = (
            find("bare:" + _STRETCH.sub(r"\1\1", word))
            or find("bare:" + _STRETCH.sub(r"\1", word))
            or find("runs:" + _RUN.sub(r"\1", word))
        )
    if not found and word.endswith(("in", "in'")) and not plain.istitle():
        found = find("case:" + word.removesuffix("'") + "g")
    return found


def _is_at_edge(is_markup: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Tell which tokens are mark-up with no word before them, or none after them."""
    n_words = np.concatenate([[0], np.cumsum(~is_markup)])
    lengths = np.diff(offsets)
    first = n_words[1:] == np.repeat(n_words[offsets[:-1]], lengths)
    last = n_words[:-1] == np.repeat(n_words[offsets[1:]], lengths)
    return first | last
