import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import entropy
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skfort import Sentence, load, save
from skfort.corpus import TokenMatrix, convert_spans, flatten, object_array
from skfort.datasets import load_sample
from skfort.features import EncoderFeatures
from skfort.metrics import scores_by_pair
from skfort.model_selection import LeavePairsOut
from skfort.multilingual import (
    FactorizedZeroShotClassifier,
    LargestSourceClassifier,
    NearestSourceClassifier,
    SharedHeadClassifier,
)
from skfort.multilingual._zero_shot._grid import TaskLanguageGrid
from skfort.multilingual._zero_shot._guesses import with_guesses
from skfort.multilingual._zero_shot._offsets import most_probable_offset, tagging_loss
from skfort.taggers import CRFModel
from skfort.testing import check_tagger

pytest.importorskip("skorch")

TYPOLOGY = pd.DataFrame(
    [[1, 0], [1, 0.1], [0, 1], [0.1, 1], [0.2, 1]], ["eng", "dan", "wol", "yor", "ibo"]
)
KINDS = np.array(["NOUN", "VERB", "PROPN"])
QUICK = {"max_epochs": 20, "learning_rate": 0.01, "dropout": 0.0}
ESTIMATORS = [
    FactorizedZeroShotClassifier(),
    SharedHeadClassifier(),
    LargestSourceClassifier(),
    NearestSourceClassifier(typology=TYPOLOGY),
]


def corpus(pairs, n_sentences=60, seed=0):
    """Features show a word's kind, but in Africa a name looks more like a noun."""
    random, X, y, rows = np.random.default_rng(seed), [], [], []
    for task, language in map(str.split, pairs):
        looks = np.eye(3, 4)
        if language in ("wol", "yor", "ibo"):
            looks[2] = [0.62, 0, 0.38, 1]
        for _ in range(n_sentences):
            kinds = random.integers(3, size=random.integers(3, 9))
            words = [f"w{number}" for number in random.integers(10**6, size=len(kinds))]
            X.append(Sentence(words, task=task, language=language))
            names = np.where(kinds == 2, "B-PER", "O")
            y.append((names if task == "ner" else KINDS[kinds]).tolist())
            rows.append(looks[kinds] + random.normal(0, 0.1, (len(kinds), 4)))
    return TokenMatrix(X, dense=np.vstack(rows)), y


SEEN = ["pos eng", "ner eng", "ner dan", "pos wol"]
X, y = corpus(SEEN)
X_new, y_new = corpus(["ner wol", "pos dan"], seed=1)


@pytest.fixture(scope="module")
def tagger():
    return FactorizedZeroShotClassifier(**QUICK).fit(X, y)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
def test_the_contract_of_taggers(estimator):
    X, y = load_sample()
    X = [
        s.replace(task="pos", language=("eng", "dan")[i % 3 == 0])
        for i, s in enumerate(X)
    ]
    check_tagger(clone(estimator).set_params(max_epochs=3), X[:24], y[:24])


def test_proper_nouns_in_a_language_teach_its_names(tagger):
    def wolof_names(model):
        return scores_by_pair(y_new, model.predict(X_new), X=X_new).loc["ner", "wol"]

    shared = SharedHeadClassifier(**QUICK).fit(X, y)
    unguessed = clone(tagger).set_params(guess_missing=False).fit(X, y)
    assert wolof_names(tagger) > max(map(wolof_names, (shared, unguessed))) + 0.1


def guessed_names(chances, recurring=(0,)):
    """Return the mean guess at each place, given a head's. Only one word recurs."""
    words = [
        Sentence(
            ["the" if j in recurring else f"w{i}.{j}" for j in range(10)],
            task=task,
            language=name,
        )
        for task, name in [("ner", "eng"), ("pos", "hun")]
        for i in range(50)
    ]
    tags = [["O"] * 9 + ["B-PER"]] * 50 + [["X"] * 10] * 50
    grid = TaskLanguageGrid.from_tags(TokenMatrix(words), tags, np.ones(1000))
    chances = np.tile(chances, 100)
    scores = np.log(np.c_[chances, 1 - chances]), np.zeros((1000, 1))
    guessed = with_guesses(grid, grid.tag_sets, scores.__getitem__)
    return guessed.targets[500:, 0].reshape(50, 10).mean(axis=0)


def test_guessed_names_are_as_many_as_is_usual_or_as_the_head_marks():
    assert guessed_names([0.3] * 10).mean() == pytest.approx(0.1, abs=0.01)
    assert guessed_names([0.3] * 7 + [0.9] * 3).mean() == pytest.approx(0.3, abs=0.02)


def test_a_frequent_word_is_a_name_only_if_it_is_mostly_taken_for_one():
    others = [0.01] * 8 + [0.9]
    assert guessed_names([0.3, *others])[0] < 0.2
    assert guessed_names([0.7, *others])[0] > 0.7


def test_a_small_word_inside_a_name_is_not_outvoted_by_its_other_uses():
    chances = [0.01] * 7 + [0.9, 0.6, 0.9]
    assert guessed_names(chances, recurring=(0, 2, 4, 8))[8] > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"form": "published", "learning_rate": 0.002, "max_epochs": 8},
        {"covariance": "low-rank", "rank": 2},
        {"guess_missing": False},
    ],
)
def test_every_form_learns_the_seen_pairs(settings):
    model = FactorizedZeroShotClassifier(**{**QUICK, **settings}).fit(X, y)
    assert model.score(X, y) > 0.8
    few, tags = corpus(["pos dan"], 10, seed=2)
    chances = np.vstack(model.adapt(few, swapped(tags)).predict_proba(few))
    assert np.mean(model.classes_[chances.argmax(1)] == flatten(swapped(tags))) > 0.9


def test_each_task_keeps_to_its_own_tags(tagger):
    assert list(tagger.task_classes_["ner"]) == ["B-PER", "O"]
    for sentence, tags, chances in zip(
        X_new.sentences, tagger.predict(X_new), tagger.predict_proba(X_new), strict=True
    ):
        own = np.isin(tagger.classes_, tagger.task_classes_[sentence.task])
        assert set(tags) <= set(tagger.classes_[own])
        np.testing.assert_allclose(chances[:, own].sum(axis=1), 1)


def test_the_order_of_pairs_in_x_does_not_matter(tagger):
    order = np.random.default_rng(0).permutation(len(X_new))
    assert list(tagger.predict(X_new[order])) == list(tagger.predict(X_new)[order])


def test_spans_are_valid_even_on_noise():
    X, y = load_sample("chunk")
    X = [sentence.replace(task="chunk", language="eng") for sentence in X]
    noise = np.random.default_rng(0).normal(size=(len(flatten(X)), 50))
    X = TokenMatrix(X, dense=noise)
    predicted = (
        FactorizedZeroShotClassifier(transitions=0, **QUICK).fit(X, y).predict(X)
    )
    assert any(tag.startswith("I-") for tag in flatten(predicted))
    assert list(predicted) == list(convert_spans(predicted, "IOB2"))


def test_probabilities_average_draws_from_the_posterior(tagger):
    def chances(n_draws):
        copy = pickle.loads(pickle.dumps(tagger)).set_params(n_draws=n_draws)
        return np.vstack(copy.predict_proba(X_new[:60:10]))

    limit = chances(1000)
    assert abs(chances(200) - limit).mean() < abs(chances(1) - limit).mean() / 2


def test_entropy_by_token_sentence_and_pair(tagger):
    expected = [entropy(chances, axis=1) for chances in tagger.predict_proba(X_new)]
    tokens = np.concatenate(tagger.predict_entropy(X_new))
    np.testing.assert_allclose(tokens, np.concatenate(expected), atol=1e-9)
    means = [values.mean() for values in expected]
    np.testing.assert_allclose(tagger.predict_entropy(X_new, "sentence"), means)
    table = tagger.predict_entropy(X_new, by="pair")
    names = np.vstack(tagger.predict_proba(X_new[:60]))[:, 0].sum()
    assert table.loc["ner", "wol"] == pytest.approx(
        sum(map(sum, expected[:60])) / names
    )
    assert table.loc["pos", "dan"] == pytest.approx(np.hstack(expected[60:]).mean())
    assert np.isnan(table.loc["pos", "wol"])


def test_it_abstains_on_the_tokens_above_the_threshold(tagger):
    doubt = np.concatenate(tagger.predict_entropy(X_new))
    limit = np.median(doubt)
    expected = np.where(doubt > limit, None, flatten(tagger.predict(X_new)))
    assert flatten(tagger.predict(X_new, max_entropy=limit)) == list(expected)


@pytest.mark.parametrize(
    ("facts", "problem"),
    [
        ({"task": "chunk", "language": "wol"}, "the task 'chunk'"),
        ({"task": "ner"}, "no language"),
        ({"language": "wol"}, "no task"),
    ],
)
def test_an_error_lists_what_is_known(tagger, facts, problem):
    bad = TokenMatrix([Sentence(["a"], **facts)], dense=np.zeros((1, 4)))
    known = r"\['ner', 'pos'\].*\['dan', 'eng', 'wol'\]"
    with pytest.raises(ValueError, match=f"Sentence 0 has {problem}.*{known}"):
        tagger.predict(bad)


def test_two_and_three_letter_codes_are_one_language(tagger):
    wolof = X_new[:60]
    short = [sentence.replace(language="WO") for sentence in wolof.sentences]
    np.testing.assert_array_equal(
        np.vstack(tagger.predict_proba(TokenMatrix(short, dense=wolof.dense))),
        np.vstack(tagger.predict_proba(wolof)),
    )
    short = TokenMatrix(short, dense=wolof.dense)
    scores = scores_by_pair(y_new[:60], tagger.predict(short), X=short)
    assert list(scores) == list(tagger.predict_entropy(short, by="pair")) == ["wol"]


def test_a_new_language_is_placed_by_typology_or_by_its_text(tagger):
    yoruba, tags = corpus(["ner yor"], seed=2)
    placed = FactorizedZeroShotClassifier(typology=TYPOLOGY, **QUICK).fit(X, y)
    text = [sentence.replace(task=None) for sentence in yoruba.sentences]
    read = tagger.adapt(TokenMatrix(text, dense=yoruba.dense))

    def loss(model):
        chances = np.vstack(model.predict_proba(yoruba))
        return -np.log(
            chances[np.equal.outer(flatten(tags), model.classes_.astype(str))]
        ).mean()

    with pytest.warns(UserWarning, match="their average"):
        average = loss(tagger)
    for better in (placed, read):
        assert loss(better) < average
    assert "yor" in read.languages_
    assert "yor" not in tagger.languages_


def swapped(tags):
    """Tag as a language would whose nouns look like the verbs of the others."""
    return [[{"NOUN": "VERB", "VERB": "NOUN"}.get(t, t) for t in row] for row in tags]


@pytest.mark.parametrize("pair", ["pos wol", "pos dan", "pos yor"])
def test_tags_teach_what_text_alone_does_not(tagger, pair):
    (few, tags), (test, gold) = corpus([pair], 10, seed=2), corpus([pair], seed=3)
    assert tagger.adapt(few).score(test, swapped(gold)) < 0.5
    assert tagger.adapt(few, swapped(tags)).score(test, swapped(gold)) > 0.9


def test_tags_teach_the_weights_of_sparse_features():
    model = FactorizedZeroShotClassifier(max_epochs=20).fit(WORDS, TAGS)
    few = [Sentence(["hund", "ser", "en", "mus"], task="ner", language="dan")]
    tags = [["B-X", "O", "O", "B-X"]]
    assert list(model.adapt(few).predict(few)) != tags
    assert list(model.adapt(few * 20, tags * 20).predict(few)) == tags


def test_adapting_changes_only_its_language(tagger):
    def chances(model, pairs):
        return np.vstack(model.predict_proba(corpus(pairs, 5)[0]))

    few, tags = corpus(["pos dan", "pos yor"], 10, seed=2)
    others, sizes = ["pos eng", "ner wol", "ner dan"], tagger.pair_sizes_.copy()
    before = chances(tagger, ["pos dan"])
    adapted = tagger.adapt(few, swapped(tags))
    np.testing.assert_array_equal(chances(adapted, others), chances(tagger, others))
    np.testing.assert_array_equal(chances(tagger, ["pos dan"]), before)
    pd.testing.assert_frame_equal(tagger.pair_sizes_, sizes)
    added = adapted.pair_sizes_.sub(sizes, fill_value=0)
    assert added.loc["pos", ["dan", "yor"]].tolist() == [
        few[:10].n_tokens,
        few[10:].n_tokens,
    ]
    assert added.to_numpy().sum() == few.n_tokens
    with pytest.raises(ValueError, match="ADJ"):
        tagger.adapt(few, [["ADJ"] * len(row) for row in tags])


def test_adapting_again_builds_on_what_was_learnt(tagger):
    few, tags = corpus(["pos dan"], 10, seed=2)
    once = tagger.adapt(few, swapped(tags))
    twice = once.adapt(few[:1], [[None] * (len(tags[0]) - 1) + swapped(tags)[0][-1:]])
    assert twice.score(few, swapped(tags)) > 0.9
    assert (twice.pair_sizes_ - once.pair_sizes_).loc["pos", "dan"] == 1


def test_an_offset_is_penalised_logistic_regression():
    random = np.random.default_rng(0)
    dense, labels = random.normal(size=(60, 3)), random.integers(3, size=60)
    indicators, weights = np.eye(4)[random.integers(3, size=60)], random.random(60)
    tags = CRFModel.zeros(np.arange(3), None, 0)
    loss = tagging_loss(tags, [], np.zeros((60, 3)), np.eye(3)[labels], weights)
    head, rest = most_probable_offset(dense, csr_array(indicators), 3, loss, 2.0)
    peer = LogisticRegression(C=2.0, fit_intercept=False, tol=1e-8)
    peer.fit(np.c_[dense, np.ones(60), indicators], labels, weights)
    np.testing.assert_allclose(np.vstack([head, rest]), peer.coef_.T, atol=0.02)


def test_tags_teach_spans(tagger):
    def verbs(seed, size):
        names, _ = corpus(["ner dan"], size, seed)
        kinds = corpus(["pos dan"], size, seed)[1]
        return names, [["B-PER" if k == "VERB" else "O" for k in row] for row in kinds]

    few, test = verbs(2, 20), verbs(3, 60)
    assert tagger.adapt(*few).score(*test) > tagger.adapt(few[0]).score(*test) + 0.5


def test_a_few_sentences_without_names_do_not_teach_that_there_are_none(tagger):
    (few, tags), test = corpus(["ner dan"], 100, seed=2), corpus(["ner dan"], seed=3)
    none = [["O"] * len(row) for row in tags]
    assert tagger.adapt(few[:3], none[:3]).score(*test) > 0.95
    assert tagger.adapt(few, none).score(*test) < 0.05


def test_the_loss_of_spans_counts_valid_taggings_and_has_its_gradient():
    tags = CRFModel.zeros(object_array(["B-X", "I-X", "O"]), "IOB2", 0)
    # At equal scores, "B-X" and an unknown tag allow 3 of the 5 valid taggings.
    allowed, weights = np.array([[1, 0, 0], [0, 0, 0]]), np.array([2.0, 0])
    loss = tagging_loss(tags, [[], ["a", "b"]], np.zeros((2, 3)), allowed, weights)
    value, slope = loss(np.zeros((2, 3)))
    assert value == pytest.approx(-2 * np.log(3 / 5))
    steps = 1e-3 * np.eye(6).reshape(6, 2, 3)
    differences = [(loss(step)[0] - value) / 1e-3 for step in steps]
    np.testing.assert_allclose(slope.ravel(), differences, atol=1e-3)


def test_an_adapted_tagger_is_saved_whole(tagger, tmp_path):
    few, tags = corpus(["pos yor"], 10, seed=2)
    adapted = tagger.adapt(few, swapped(tags))
    save(adapted, tmp_path / "tagger.skops")
    assert list(load(tmp_path / "tagger.skops").predict(few)) == list(
        adapted.predict(few)
    )


def test_threads_that_find_no_module_agree_with_one_thread(tagger):
    def answers(model):
        return flatten(model.predict(X_new)), np.vstack(model.predict_proba(X_new))

    tags, chances = answers(tagger)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(answers, [pickle.loads(pickle.dumps(tagger))] * 8):
            assert found[0] == tags
            np.testing.assert_array_equal(found[1], chances)


def table(matrix):
    facts = [(s.task, s.language) for s in matrix.sentences for _ in s]
    rows = pd.DataFrame(matrix.dense, columns=list("abcd"))
    return rows.join(pd.DataFrame(facts, columns=["task", "language"]))


def test_plain_rows_get_one_label_each():
    rows, labels = table(X), pd.factorize(np.array(flatten(y)))[0]
    model = FactorizedZeroShotClassifier(**QUICK).fit(rows, labels)
    predicted = model.predict(rows[rows.columns[::-1]])
    assert predicted.dtype == np.int64
    assert np.mean(predicted == labels) > 0.98
    assert model.score(rows, labels) > 0.98
    assert model.predict_proba(rows).shape == (len(rows), 5)
    assert scores_by_pair(labels, predicted, X=rows).loc["pos", "eng"] > 0.98
    assert model.adapt(rows[:30], labels[:30]).score(rows, labels) > 0.98
    with pytest.raises(ValueError, match="feature columns"):
        model.predict(rows.drop(columns="a"))


def test_the_shared_head_is_logistic_regression():
    matrix, tags = corpus(["pos eng", "pos wol"])
    matrix.dense += np.random.default_rng(0).normal(0, 0.5, matrix.dense.shape)
    model = SharedHeadClassifier(**{**QUICK, "max_epochs": 200}).fit(matrix, tags)
    peer = LogisticRegression(C=1e6).fit(matrix.dense, flatten(tags))
    chances = np.vstack(model.predict_proba(matrix))
    np.testing.assert_allclose(chances, peer.predict_proba(matrix.dense), atol=0.02)


def test_the_single_source_baselines_use_only_their_source():
    X = [
        Sentence(["x"] * size, task="pos", language=language)
        for language, size in [("eng", 3), ("wol", 2), ("dan", 2)]
    ]
    y, yoruba = [["E"] * 3, ["W"] * 2, ["D"] * 2], [X[0].replace(language="yo")]
    for estimator, tag in [
        (LargestSourceClassifier(), "E"),
        (LargestSourceClassifier(source="da"), "D"),
        (NearestSourceClassifier(typology=TYPOLOGY), "W"),
    ]:
        assert estimator.set_params(**QUICK).fit(X, y).predict(yoruba)[0] == [tag] * 3
    with pytest.raises(ValueError, match="no tags for the task 'pos'"):
        LargestSourceClassifier(source="yor").fit(X, y)
    with pytest.raises(ValueError, match="typology must be"):
        NearestSourceClassifier().fit(X, y)


def test_a_search_holds_out_pairs():
    X, y = corpus([*SEEN, "ner wol", "pos dan"], 30)
    search = GridSearchCV(
        FactorizedZeroShotClassifier(**QUICK),
        {"guess_missing": [False, True]},
        cv=LeavePairsOut(keep="eng"),
        error_score="raise",
    )
    assert search.fit(X, object_array(y)).best_score_ > 0.85


WORDS = [
    Sentence(text.split(), task=task, language=language)
    for task, language in [("pos", "eng"), ("ner", "eng"), ("pos", "dan")]
    for text in ("the cat sat", "a dog ran", "cat sat on the mat " * 6)
]
TAGS = [
    [("B-X" if s.task == "ner" else "N") if w in ("cat", "dog") else "O" for w in s]
    for s in WORDS
]


def test_it_is_the_last_step_after_an_encoder(tiny_encoder):
    steps = EncoderFeatures(tiny_encoder), FactorizedZeroShotClassifier(**QUICK)
    pipeline = make_pipeline(*steps).fit(WORDS, TAGS)
    assert pipeline.score(WORDS, TAGS) > 0.9
    assert pipeline.predict(WORDS, max_entropy=0)[0] == [None] * 3


def test_fine_tuning_trains_a_copy_of_the_encoder(tiny_encoder):
    features = EncoderFeatures(tiny_encoder, precision="float32", cache_size=0)
    frozen = features.fit_transform(WORDS).dense

    def tuned(rate):
        model = FactorizedZeroShotClassifier(
            features=features, encoder_learning_rate=rate, max_epochs=8
        )
        return model.fit(WORDS, TAGS)

    still, moved = tuned(1e-12), tuned(1e-3)
    np.testing.assert_allclose(still._features(WORDS).dense, frozen, atol=1e-3)
    assert moved.history_[-1, "train_loss"] < still.history_[-1, "train_loss"] - 0.02
    np.testing.assert_array_equal(features.transform(WORDS).dense, frozen)
    loaded = pickle.loads(pickle.dumps(moved))
    np.testing.assert_allclose(
        np.vstack(loaded.predict_proba(WORDS)), np.vstack(moved.predict_proba(WORDS))
    )
    nouns = [["N"] * len(WORDS[0])]
    assert list(moved.predict(WORDS[:1])) != nouns
    assert list(moved.adapt(WORDS[:1] * 9, nouns * 9).predict(WORDS[:1])) == nouns


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"form": "other"}, "form must be"),
        ({"dropout": 1}, "dropout must be"),
        ({"encoder_learning_rate": 0.1}, "must own it"),
        ({"form": "published"}, "dense features only"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        FactorizedZeroShotClassifier(**settings).fit(WORDS, TAGS)


def test_tags_of_weight_zero_do_not_reach_the_model():
    sentences, tags = corpus([*SEEN, "ner wol"])
    weights = np.arange(len(tags)) < len(X)
    wrong = tags[: len(X)] + [["B-PER"] * len(row) for row in tags[len(X) :]]
    one, other = (
        FactorizedZeroShotClassifier(max_epochs=2)
        .fit(sentences, given, weights * 1.0)
        .predict_proba(X_new)
        for given in (tags, wrong)
    )
    np.testing.assert_allclose(np.vstack(one), np.vstack(other), atol=1e-6)


def test_a_mistyped_or_empty_language_is_named(tagger):
    with pytest.warns(UserWarning, match="'wlo' is none of"):
        tagger.predict(corpus(["pos wlo"], 1)[0])
    blank = X.sentences[0].replace(language="")
    with pytest.raises(ValueError, match="no language"):
        tagger.predict(TokenMatrix([blank], dense=X[0].dense))


def test_two_spellings_of_a_language_are_not_split_apart():
    sentences = [*X.sentences, X.sentences[0].replace(language="en")]
    with pytest.raises(ValueError, match="one language"):
        list(LeavePairsOut().split(sentences))


@pytest.mark.parametrize("model", ESTIMATORS[:2], ids=repr)
def test_the_words_of_an_unlike_language_are_not_taken_for_names(model):
    """A vector shows whether a word is a name, and a language moves all its vectors."""
    random = np.random.default_rng(0)
    is_name = random.random((2, 60, 10)) < 0.08
    vectors = random.normal(size=(*is_name.shape, 200))
    vectors[..., :10] += 2 * is_name[..., None]
    vectors[1, ..., 10:] += 1
    X = [
        Sentence(map(str, range(i, i + 600, 60)), task="ner", language=language)
        for language in ("eng", "wol")
        for i in range(60)
    ]
    X = TokenMatrix(X, dense=vectors.reshape(-1, 200))
    english, wolof = np.where(is_name, "B-PER", "O").tolist()
    fitted = clone(model).fit(X, english + [[None] * 10] * 60)
    assert fitted.score(X[60:], wolof) > 0.8
