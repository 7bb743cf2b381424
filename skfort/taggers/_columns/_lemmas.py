"""Lemmas from a lexicon and, for the words that it lacks, from edit scripts."""

from __future__ import annotations  # So that tagging need not import pandas.

from operator import ne
from typing import Any

import numpy as np
import pandas as pd

from skfort._utils import factorize
from skfort.corpus import Words, flatten, object_array
from skfort.taggers._columns._keys import ABSENT, KeyTable, Strings, combine_all
from skfort.taggers._columns._lexicon import backward_keys_of, keys_of
from skfort.taggers._columns._ranking import (
    ANY_KIND,
    LemmaCandidates,
    Rules,
    choose_scripts,
    learn_ranking,
)

_MOST_PREFIXES, _LEAST_PREFIX_WORDS = 40, 4
_MOST_ADDITIONS, _MOST_GENERAL_ADDITIONS = 8, 4  # For one ending, and for one letter.
_RATES = 0.3, 0.24, 0.16, 0.08
_WEIGHTS_A_WORD, _WEIGHT_STEP = 16, 1 / 32
LOWER, CAPITAL, UPPER = range(3)  # The shapes of a word.
LOWERED, AS_WRITTEN, CAPITALIZED = range(3)  # The cases of a lemma.


def _shapes(forms: list[str], lowered: list[str]) -> np.ndarray:
    shapes = np.fromiter(map(ne, forms, lowered), np.int64, len(forms))
    rows = np.flatnonzero(shapes).tolist()
    shapes[rows] = [CAPITAL + (forms[at][1:] != lowered[at][1:]) for at in rows]
    return shapes


def _commonest(keys: Any, values: Any, counts: Any = 1) -> pd.DataFrame:
    """Return each key with its values and their counts, the commonest first."""
    table = pd.DataFrame({"key": keys, "value": values, "count": counts})
    table = table.groupby(["key", "value"], as_index=False).sum()
    return table.sort_values(["key", "count"], ascending=[True, False], kind="stable")


def _commonest_table(keys: Any, values: Any, counts: Any = 1) -> KeyTable:
    best = _commonest(keys, values, counts).drop_duplicates("key")
    return KeyTable(best["key"].to_numpy(), best["value"].to_numpy())


class Lemmatizer:
    """Gives a word its lemma, from its spelling and its tag.

    `kinds` numbers each tag's part of speech, as in `collect_lexicon`.
    """

    def __init__(
        self, lexicon: pd.DataFrame, kinds: np.ndarray, random: np.random.RandomState
    ) -> None:
        self.kinds = kinds
        spellings, distinct = factorize(lexicon["spelling"].tolist())
        self.spellings = object_array(distinct)
        lexicon = lexicon.assign(
            spelt=spellings,
            word_key=keys_of(lexicon["word"]),
            lemma_key=keys_of(lexicon["lemma"]),
            shape=_shapes(lexicon["form"].tolist(), lexicon["word"].tolist()),
        )
        self._list_words(lexicon)
        self._learn_case(lexicon)
        entries = lexicon.drop_duplicates(["word_key", "kind", "lemma_key"])
        self._list_lemmas(entries)
        self._learn_scripts(entries, random)

    def _entry_keys(self, words: Any, tags: Any, shapes: Any) -> list[np.ndarray]:
        """Return the keys of ever more exact entries: by kind, by tag and by shape."""
        with_tag = combine_all(words, tags + len(self.kinds))
        return [
            combine_all(words, self.kinds[tags]),
            with_tag,
            combine_all(with_tag, shapes),
        ]

    def _list_words(self, lexicon: pd.DataFrame) -> None:
        """Keep each word's lemma, and a more exact entry only where that differs."""
        columns = (lexicon[name].to_numpy() for name in ("word_key", "tag", "shape"))
        answers, kept = np.full(len(lexicon), ABSENT), []
        for keys in self._entry_keys(*columns):
            best = _commonest_table(keys, lexicon["spelt"], lexicon["count"]).find(keys)
            kept.append(np.stack([keys, best])[:, best != answers])
            answers = best
        self.entries = KeyTable(*np.hstack(kept))

    def _learn_case(self, lexicon: pd.DataFrame) -> None:
        """Find the usual case of a lemma, for each kind and shape of word."""
        spelt, lemmas = lexicon["spelling"].tolist(), lexicon["lemma"].tolist()
        shapes, own = _shapes(spelt, lemmas), lexicon["shape"].to_numpy()
        cases = np.where(
            shapes == LOWER, LOWERED, np.where(shapes == own, AS_WRITTEN, CAPITALIZED)
        )
        counts = np.zeros((self.kinds.max() + 1, 3, 3))
        np.add.at(counts, (lexicon["kind"], own, cases), 1)
        self.cases = (counts + counts.sum(axis=0) / (len(lexicon) + 1)).argmax(axis=2)

    def _list_lemmas(self, entries: pd.DataFrame) -> None:
        """Count each lemma's words in each kind and in all, and note its spelling."""
        lemmas = entries["lemma_key"].to_numpy()
        keys = (
            combine_all(lemmas, entries["kind"].to_numpy()),
            combine_all(lemmas, ANY_KIND),
        )
        uses = pd.DataFrame(
            {name: np.tile(entries[name], 2) for name in ("word_key", "spelt", "count")}
        ).assign(key=np.concatenate(keys))
        n_forms = uses.groupby("key")["word_key"].nunique()
        distinct, self.n_forms = n_forms.index.to_numpy(), n_forms.to_numpy(copy=True)
        self.lemmas = KeyTable(distinct, np.arange(len(distinct)))
        self.lemma_spellings = _commonest_table(uses["key"], uses["spelt"]).find(
            distinct
        )

    def _learn_scripts(
        self, entries: pd.DataFrame, random: np.random.RandomState
    ) -> None:
        changes = entries[["beginning", "new_beginning"]].value_counts()
        common = changes.index[changes >= _LEAST_PREFIX_WORDS][:_MOST_PREFIXES]
        self.prefixes = flatten(dict.fromkeys([("", ""), *common]))
        numbers, self.additions = factorize(["", *entries["new_ending"]])
        numbers, endings = numbers[1:], entries["ending"].tolist()
        exact = combine_all(backward_keys_of(endings), entries["kind"].to_numpy())
        letters = np.array([ord(ending[0]) if ending else 0 for ending in endings])
        general = _commonest(combine_all(letters, ANY_KIND), numbers)
        lists = pd.concat(
            [
                _commonest(exact, numbers).groupby("key").head(_MOST_ADDITIONS),
                general.groupby("key").head(_MOST_GENERAL_ADDITIONS),
            ]
        )
        keys = lists["key"].to_numpy()
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        self.lists = KeyTable(keys[starts], np.arange(len(starts)))
        self.list_starts = np.append(starts, len(lists))
        self.listed = np.ascontiguousarray(lists[["value", "count"]], np.int64)
        own: list[Any] = [
            np.arange(len(entries)),
            *(entries[n] for n in ("tag", "kind", "shape")),
        ]
        abouts = np.column_stack([*own, [*map(len, endings)], numbers])
        self._learn_ranking(entries, abouts, random)

    def _learn_ranking(
        self, entries: pd.DataFrame, abouts: np.ndarray, random: np.random.RandomState
    ) -> None:
        words, lemmas = (
            Strings.of(entries["word"].tolist()),
            entries["lemma_key"].to_numpy(),
        )
        size = 1 << max(12, (_WEIGHTS_A_WORD * len(entries)).bit_length())
        weights, squares = np.zeros(size, np.float32), np.full(size, 0.1, np.float32)
        rules, found = self._rules(), LemmaCandidates.allocate()
        for rate in _RATES:
            order = random.permutation(len(abouts))
            for part in np.array_split(order, 1 + len(order) // 50_000):
                learn_ranking(
                    words,
                    abouts[part],
                    lemmas[part],
                    rules,
                    weights,
                    squares,
                    found,
                    rate,
                )
        self.weights = np.rint(weights / _WEIGHT_STEP) * np.float32(_WEIGHT_STEP)

    def _rules(self) -> Rules:
        strings = Strings.of(self.prefixes), Strings.of(self.additions)
        lists = self.lists.slots, self.list_starts, self.listed
        return Rules(*strings, *lists, self.lemmas.slots, self.n_forms)

    def lemmatize(
        self, words: Words, lowered: list[str], strings: Strings, tags: np.ndarray
    ) -> np.ndarray:
        """Return each token's lemma. `strings` holds the `lowered` forms of `words`."""
        shapes, codes = _shapes(words.forms, lowered), words.codes.astype(np.int64)
        keys = self._entry_keys(strings.keys()[codes], tags, shapes[codes])
        spelt = self.entries.find(keys[0])
        listed = np.flatnonzero(spelt != ABSENT)
        for exact in keys[1:]:
            found = self.entries.find(exact[listed])
            spelt[listed] = np.where(found == ABSENT, spelt[listed], found)
        lemmas, new = self.spellings[spelt], np.flatnonzero(spelt == ABSENT)
        pairs, places = np.unique(
            codes[new] * len(self.kinds) + tags[new], return_inverse=True
        )
        own, own_tags = np.divmod(pairs, len(self.kinds))
        unknown = np.full(len(pairs), -1)
        abouts = np.column_stack(
            [own, own_tags, self.kinds[own_tags], shapes[own], unknown, unknown]
        )
        lemmas[new] = self._guess(words.forms, lowered, strings, abouts)[places]
        return lemmas

    def _guess(
        self, forms: list[str], lowered: list[str], strings: Strings, abouts: np.ndarray
    ) -> np.ndarray:
        """Return the lemmas of words that the lexicon lacks."""
        own, _, kinds, shapes = abouts.T[:4]
        scripts = np.zeros((len(own), 4), np.int64)  # With no candidate, a word stays.
        scripts[:, 1], scripts[:, 3] = np.diff(strings.offsets)[own], ABSENT
        choose_scripts(
            strings,
            abouts,
            self._rules(),
            self.weights,
            LemmaCandidates.allocate(),
            scripts,
        )
        lemmas = self.spellings[self.lemma_spellings[scripts[:, 3]]]
        cases = self.cases[kinds, shapes]
        # A capital may be a name's, so a known lemma does not decide that.
        is_new = (scripts[:, 3] == ABSENT) | (shapes != LOWER)
        rows = np.column_stack([own, cases, scripts[:, :3]])[is_new].tolist()
        prefixes, made = self.prefixes, []
        for number, case, prefix, stop, addition in rows:
            word = lowered[number]
            if case == AS_WRITTEN and len(forms[number]) == len(word):
                word = forms[number]
            stem = word[len(prefixes[2 * prefix]) : stop]
            lemma = f"{prefixes[2 * prefix + 1]}{stem}{self.additions[addition]}"
            if case == CAPITALIZED:
                lemma = (
                    forms[number][0] + lemma[1:]
                    if not prefix and forms[number][:1].isupper()
                    else lemma[:1].upper() + lemma[1:]
                )
            made.append(lemma)
        lemmas[is_new] = object_array(made)
        return lemmas
