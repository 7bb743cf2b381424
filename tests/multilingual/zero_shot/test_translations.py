import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from skfort import Sentence, SideData, load, save
from skfort.corpus import flatten
from skfort.multilingual import FactorizedZeroShotClassifier

pytest.importorskip("skorch")

TAGS = ["DET", "ADJ", "NOUN", "VERB", "ADV"]
LETTERS = {"eng": "abcdefgh", "ell": "αβγδεζηθ"}


def spelt(word, language):
    """A word's spelling tells nothing of its tag, or of its translation."""
    random = np.random.default_rng([word, ord(LETTERS[language][0])])
    return "".join(random.choice(list(LETTERS[language]), 6))


def text(n_sentences, language, seed, task=None):
    random = np.random.default_rng(seed)
    words = [
        random.choice(40, random.integers(3, 9), replace=False)
        for _ in range(n_sentences)
    ]
    X = [[spelt(word, language) for word in row] for row in words]
    y = [[TAGS[word % len(TAGS)] for word in row] for row in words]
    return [Sentence(tokens, language=language, task=task) for tokens in X], y


ENGLISH, GREEK = text(80, "eng", 0, "pos"), text(30, "ell", 1, "pos")
X = ENGLISH[0] + GREEK[0]
y = ENGLISH[1] + [[None] * len(sentence) for sentence in GREEK[0]]
PAIRS = list(zip(text(300, "eng", 2)[0], text(300, "ell", 2)[0], strict=True))
X_new, y_new = text(40, "ell", 3, "pos")
MODEL = FactorizedZeroShotClassifier(max_epochs=5, learning_rate=0.01)


@pytest.fixture(scope="module")
def taught():
    return clone(MODEL).fit(X, y, parallel=SideData(PAIRS))


def test_a_translation_teaches_the_missing_pair_and_no_other(taught):
    alone = clone(MODEL).fit(X, y)
    assert alone.score(X_new, y_new) < 0.5
    assert taught.score(X_new, y_new) > 0.95
    chances = np.vstack(taught.predict_proba(X_new))
    best = taught.classes_[chances.argmax(axis=1)]
    assert best.tolist() == flatten(taught.predict(X_new))
    np.testing.assert_array_equal(
        *(np.vstack(model.predict_proba(ENGLISH[0])) for model in (taught, alone))
    )


def test_a_new_fit_forgets_the_translation(taught, tmp_path):
    save(taught, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert flatten(loaded.predict(X_new)) == flatten(taught.predict(X_new))
    assert loaded.fit(X, y).score(X_new, y_new) < 0.5


def test_tags_outweigh_a_translation(taught):
    def swapped(rows):
        return [[{"DET": "ADJ", "ADJ": "DET"}.get(t, t) for t in row] for row in rows]

    few, tags = text(150, "ell", 4, "pos")
    assert taught.adapt(few, swapped(tags)).score(X_new, swapped(y_new)) > 0.9


def test_cross_validation_hands_the_translation_on():
    folds = [(np.arange(len(X)), len(X) + np.arange(len(X_new)))]
    side_data = {"parallel": SideData(PAIRS)}
    (score,) = cross_val_score(MODEL, X + X_new, y + y_new, cv=folds, params=side_data)
    assert score > 0.95


def relabelled(source, target):
    return [(s.replace(language=source), t.replace(language=target)) for s, t in PAIRS]


@pytest.mark.parametrize(
    ("pairs", "problem"),
    [
        ([], "empty"),
        ([(list(s), list(t)) for s, t in PAIRS], "Pair 0 .* each have a language"),
        (relabelled("eng", "wol"), "'wol', but X has no text"),
        (relabelled("dan", "ell"), "no tags in .'dan'."),
        ([(t, s) for s, t in PAIRS], "'eng' has tags for every task"),
    ],
)
def test_a_translation_that_can_teach_nothing_is_explained(pairs, problem):
    with pytest.raises(ValueError, match=problem):
        clone(MODEL).fit(X, y, parallel=SideData(pairs))


def test_a_translation_with_hardly_any_names_does_not_silence_the_head():
    """Greek names start as English ones do, but the book's only name does not."""

    def with_names(sentences, names):
        rows = zip(sentences, names, strict=False)
        X = [Sentence([*s, n, *s], language=s.language, task="ner") for s, n in rows]
        return X, [["B-PER" if word in names else "O" for word in s] for s in X]

    names = [f"mc{index}" for index in range(200)]
    english, tags = with_names(ENGLISH[0], names)
    greek, _ = with_names(GREEK[0], names[100:])
    new = with_names(X_new, names[150:])
    book = [
        (
            Sentence([*one, "mc1"], language="eng"),
            Sentence([*other, "μακ"], language="ell"),
        )
        for one, other in PAIRS[:100]
    ]
    unknown = [[None] * len(sentence) for sentence in greek]
    model = clone(MODEL).fit(
        english + greek, tags + unknown, parallel=SideData(book + PAIRS[100:])
    )
    assert model.score(*new) > 0.9
