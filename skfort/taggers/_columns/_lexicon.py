"""The distinct words of a training text, with their tags, lemmas and edit scripts."""

from __future__ import annotations  # So that tagging need not import pandas.

from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skfort.corpus import Labels, Words, compose_accents
from skfort.taggers._columns._keys import Strings

_SHORTEST_INNER_STEM, _LONGEST_WORD = 3, 64


class Script(NamedTuple):
    """How a word becomes its lemma: what stands around their stem is replaced."""

    beginning: str
    new_beginning: str
    stem: str
    ending: str
    new_ending: str


def edit_script(word: str, lemma: str) -> Script:
    """Return the script that keeps the start of a word, or else its longest part.

    Examples
    --------
    >>> edit_script("cities", "city")[2:]
    ('cit', 'ies', 'y')
    >>> tuple(edit_script("gemacht", "machen"))
    ('ge', '', 'mach', 't', 'en')
    """
    shared = lemma if word.startswith(lemma) else commonprefix([word, lemma])  # noqa: RUF071
    at, there, size = 0, 0, len(shared)
    if size < min(2, len(lemma)) and max(len(word), len(lemma)) <= _LONGEST_WORD:
        match = SequenceMatcher(None, word, lemma).find_longest_match()
        if match.size >= min(_SHORTEST_INNER_STEM, len(lemma)):
            at, there, size = match
    stop = at + size
    return Script(
        word[:at], lemma[:there], word[at:stop], word[stop:], lemma[there + size :]
    )


def keys_of(strings: Any) -> np.ndarray:
    """Return the key of each string."""
    return Strings.of(list(strings)).keys()


def backward_keys_of(strings: Any) -> np.ndarray:
    """Return the key of each string read from its end, as kernels read endings."""
    return keys_of(string[::-1] for string in strings)


def collect_lexicon(
    words: Words, lemmas: Any, tags: np.ndarray, kinds: np.ndarray
) -> pd.DataFrame:
    """Return a row for each form, tag and lemma that occur together.

    `tags` numbers each token's tag, and `kinds` each tag's part of speech. A token
    whose lemma is None, or whose tag is -1, is left out.
    """
    labels = Labels.as_written(lemmas, name="column 'lemma'")
    if not (is_kept := labels.known & (tags >= 0)).any():
        raise ValueError(
            "No token has both a lemma and its tags. Leave out the lemmas."
        )
    tokens = pd.DataFrame({"form": words.codes, "tag": tags, "lemma": labels.codes})
    table = tokens[is_kept].value_counts(sort=False).reset_index()
    forms, spelt = table["form"].to_numpy(), table["lemma"].to_numpy()
    spellings = np.array(compose_accents([*map(str, labels.values)]), object)[
        spelt
    ].tolist()
    languages = [words.languages[form] for form in forms.tolist()]
    columns = {
        "form": np.array(words.forms, object)[forms],
        "word": np.array(words.lowered(), object)[forms],
        "spelling": spellings,
        "lemma": Words(forms, spellings, languages).lowered(),
    }
    scripts = [*map(edit_script, columns["word"], columns["lemma"])]
    columns |= dict(zip(Script._fields, zip(*scripts, strict=True), strict=True))
    own = table["tag"].to_numpy(np.int64)
    return pd.DataFrame(columns, dtype=object).assign(
        tag=own, kind=kinds[own], count=table["count"]
    )
