"""One tagger for parts of speech, features, lemmas and spans."""

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, MultiColumnTagger, load, save
from skfort.corpus import flatten, join_columns
from skfort.datasets import load_sample
from skfort.metrics import column_scores
from skfort.taggers import MostFrequentTagger, _in_parts

# Each is an inflected form's beginning, its ending, the lemma's ending and the tags.
FORMS = [
    ("", "o", "o", "NOUN", "Number=Sing"),
    ("", "ies", "o", "NOUN", "Number=Plur"),
    ("", "en", "en", "VERB", "Tense=Pres"),
    ("ge", "t", "en", "VERB", "Tense=Past"),
]


def stems(n_stems, seed):
    letters = np.random.default_rng(seed).choice([*"bdfklmpqrvwxz"], (n_stems, 5))
    return ["".join(row) for row in letters]


def corpus(roots):
    X = [
        [f"{start}{root}{end}" for start, end, *_ in FORMS] + ["went", root.title()]
        for root in roots
    ]
    y = [
        [(upos, feats, root + end) for _, _, end, upos, feats in FORMS]
        + [("VERB", "Tense=Past", "go"), ("PROPN", "_", root.title())]
        for root in roots
    ]
    return X, y


X, y = corpus(stems(40, 0))
X_new, y_new = corpus(stems(10, 1))


@pytest.fixture(scope="module")
def tagger():
    return MultiColumnTagger().fit(X, y)


def test_new_words_get_their_tags_and_lemmas(tagger):
    assert tagger.predict(X_new).tolist() == y_new
    assert tagger.score(X_new, y_new) == 1
    assert [own is None or own.tolist() for own in tagger.classes_][::2] == [
        ["NOUN", "PROPN", "VERB"],
        True,
    ]


def test_one_word_has_a_lemma_for_each_of_its_tags():
    text = [["I", "saw"], ["the", "saw"]] * 5
    tags = [[("PRON", "I"), ("VERB", "see")], [("DET", "the"), ("NOUN", "saw")]] * 5
    tagger = MultiColumnTagger(["upos", "lemma"]).fit(text, tags)
    assert tagger.predict([["The", "saw"], ["I", "saw"]]).tolist() == tags[1::-1]


def test_the_other_forms_of_a_stem_tell_its_part_of_speech():
    roots = stems(200, 2)
    kinds = ["NOUN", "VERB"] * 100
    # Only a word's seventh letter and those before it tell one stem from another.
    rows = [
        (f"abc{root}uvwxyzu", kind) for root, kind in zip(roots, kinds, strict=True)
    ]
    text = [[root + end] for root, _ in rows for end in ("a", "im")]
    tags = [[(kind, root)] for root, kind in rows for _ in range(2)]
    tagger = MultiColumnTagger(["upos", "lemma"]).fit(
        text[:300] + text[300::2], tags[:300] + tags[300::2]
    )
    assert tagger.score(text[301::2], tags[301::2]) > 0.95


def test_odd_words_and_empty_sentences_get_an_answer(tagger):
    odd = [[], ["", "ǅ", "İ", "😀", "x" * 5000, "a\0b", "\ud83d"], []]
    found = tagger.predict(odd)
    assert [*map(len, found)] == [0, 7, 0]
    assert all(isinstance(value, str) for token in found[1] for value in token)
    assert tagger.predict([]).shape == (0,)


def test_lemmas_alone_are_learnt():
    lemmas = [[token[2:] for token in row] for row in y]
    found = MultiColumnTagger(["lemma"]).fit(X, lemmas).predict(X_new)
    assert found.tolist() == [[token[2:] for token in row] for row in y_new]


def test_a_column_of_spans_gets_its_own_valid_tags():
    (text, pos), (_, chunks) = load_sample("pos"), load_sample("chunk")
    both = join_columns([chunks, pos])
    tagger = MultiColumnTagger(["chunk", "pos"]).fit(text[:150], both[:150])
    alone = CRFTagger().fit(text[:150], chunks[:150])
    found = [token[0] for token in flatten(tagger.predict(text[150:]))]
    assert found == flatten(alone.predict(text[150:]))
    scores = column_scores(both[150:], tagger.predict(text[150:]), tagger.columns)
    assert scores["chunk"] == alone.score(text[150:], chunks[150:])


def test_values_may_be_unknown_and_tokens_of_weight_zero_teach_nothing():
    gaps = [[(upos, None, None) for upos, *_ in row] for row in y[:10]]
    wrong = [[("X", "_", "x")] * 6] * 10
    tagger = MultiColumnTagger().fit(
        X + X[:10] + X_new, y + gaps + wrong, sample_weight=[1] * 50 + [0] * 10
    )
    assert tagger.predict(X_new).tolist() == y_new


def test_it_works_with_any_tagger_and_in_searches():
    grid = {"multicolumntagger__estimator": [MostFrequentTagger(), CRFTagger()]}
    search = GridSearchCV(make_pipeline(MultiColumnTagger()), grid, cv=2).fit(X, y)
    assert search.best_index_ == 1
    assert search.cv_results_["mean_test_score"][0] < search.best_score_ == 1


def test_saving_and_threads_change_no_answer(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(_in_parts, "_FEWEST_TOKENS", 10)
    save(tagger, tmp_path / "model")
    loaded, text = (
        load(tmp_path / "model").set_params(n_jobs=2),
        [*X_new, *load_sample()[0]],
    )
    assert loaded.predict(text).tolist() == tagger.predict(text).tolist()


@pytest.mark.parametrize(
    ("columns", "tags", "problem"),
    [
        (["upos", "lemma"], y, r"Sentence 0 of y .* each of \['upos', 'lemma'\]"),
        (["upos"], [[token[0] for token in row] for row in y], "needs a tuple"),
        ("upos,feats,lemma", y, "must be a list"),
        (["lemma", "feats", "LEMMA"], y, "twice"),
        (["upos", "lemma"], [[("X", None)] * 6] * 40, "No token has both a lemma"),
        (["upos", "xpos"], [[("X", None)] * 6] * 40, "Leave out a column"),
        (["upos", "feats", "lemma"], y[1:], "39"),
        (["upos", "feats", "base"], y, "seems to hold lemmas"),
    ],
)
def test_mistakes_are_explained(columns, tags, problem):
    tagger = MultiColumnTagger(columns)
    with pytest.raises(ValueError, match=problem):
        tagger.fit(X, tags)
    with pytest.raises(NotFittedError):
        tagger.predict(X)
