from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger
from skfort.corpus import SCHEMES, TokenMatrix, convert_spans, flatten
from skfort.datasets import fetch_conll2000, fetch_pmb_ccg, load_sample
from skfort.features import DictFeatures, TokenFeatures, TokenUnion
from skfort.testing import check_tagger

X, POS = load_sample("pos")
_, CHUNKS = load_sample("chunk")


@pytest.fixture(scope="module")
def chunker():
    return CRFTagger().fit(X[::2], CHUNKS[::2])


@pytest.mark.parametrize(
    "tagger",
    [
        CRFTagger(),
        CRFTagger(solver="lbfgs", max_iter=20),
        CRFTagger(loss="perceptron", l1=0.1),
        make_pipeline(TokenFeatures(), CRFTagger()),
    ],
    ids=repr,
)
def test_the_tagger_contract(tagger):
    check_tagger(tagger)


def test_raw_tokens_mean_the_default_pipeline(chunker):
    pipeline = make_pipeline(TokenFeatures(), CRFTagger()).fit(X[::2], CHUNKS[::2])
    np.testing.assert_array_equal(pipeline[-1].coef_, chunker.coef_)
    np.testing.assert_array_equal(pipeline[-1].feature_names_, chunker.feature_names_)


def test_the_seed_decides_the_model(chunker):
    other = CRFTagger(random_state=1).fit(X[::2], CHUNKS[::2])
    assert not np.array_equal(other.coef_, chunker.coef_)


@pytest.mark.parametrize("known", [None, [None, {"B-NP", "O"}, None]])
def test_outputs_equal_enumeration_over_the_inspected_weights(chunker, known):
    sentence = ["the", "zorp", "melts"]
    matrix = chunker.features_.transform([sentence])
    states, steps = chunker.state_features_, chunker.transition_features_
    tokens = [matrix.feature_names[row] for row in matrix.sparse.tolil().rows]
    chances = {}
    for tags in product(chunker.classes_, repeat=3):
        valid = not tags[0].startswith("I-") and all(p in steps for p in pairwise(tags))
        if valid and (known is None or tags[1] in known[1]):
            score = sum(steps[pair] for pair in pairwise(tags))
            for names, tag in zip(tokens, tags, strict=True):
                score += sum(states.get((name, tag), 0) for name in names)
            chances[tags] = np.exp(score)
    total = sum(chances.values())
    ranked = sorted(chances, key=chances.get, reverse=True)
    given = {"known": known and [known]}

    assert tuple(chunker.predict([sentence], **given)[0]) == ranked[0]
    best = chunker.predict_n_best([sentence], 7, **given)[0]
    assert [tuple(tags) for tags, _ in best] == ranked[:7]
    expected = [chances[tags] / total for tags in ranked[:7]]
    np.testing.assert_allclose([p for _, p in best], expected, rtol=1e-4)
    assert len(chunker.predict_n_best([sentence], 10**4, **given)[0]) == len(ranked)
    for i, marginals in enumerate(chunker.predict_marginals([sentence], **given)[0]):
        for tag, p in marginals.items():
            mass = sum(chance for tags, chance in chances.items() if tags[i] == tag)
            assert p == pytest.approx(mass / total, abs=1e-5)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_predictions_are_valid_in_the_users_scheme(scheme):
    tagger = CRFTagger(max_iter=1).fit(X[::2], convert_spans(CHUNKS[::2], scheme))
    predicted = tagger.predict([sentence[::-1] for sentence in X] + X)
    assert tagger.scheme_ == scheme
    assert list(predicted) == list(convert_spans(predicted, scheme))


def test_a_span_opened_with_i_is_repaired_and_lower_case_is_kept():
    y = [["b-np", "i-np", "o"], ["o", "i-np", "o"]]
    tagger = CRFTagger().fit([["a", "b", "."], [".", "c", "."]], y)
    assert tagger.predict([[".", "c", "."]])[0] == ["o", "b-np", "o"]


def test_tags_that_no_tagging_satisfies_name_their_sentence(chunker):
    with pytest.raises(ValueError, match="sentence 1"):
        chunker.predict([["a"], ["b", "c"]], known=[[None], ["O", "I-NP"]])
    with pytest.raises(ValueError, match="Sentence 0 has the tag 'NOUN'"):
        chunker.predict_proba([["a"]], known=[["NOUN"]])
    with pytest.raises(ValueError, match="sentence 1"):
        CRFTagger().fit([["a"], ["b"]], [["B-X"], [{"I-X", "I-Y"}]])


@pytest.mark.parametrize(
    ("solver", "unit"),
    [("adagrad", 1e-4), ("adagrad", 1), ("adagrad", 1e4), ("lbfgs", 1), ("lbfgs", 1e4)],
)
def test_dense_features_help_beside_sparse_ones_in_any_unit(solver, unit):
    classes, gold = np.unique(flatten(POS), return_inverse=True)
    noise = np.random.default_rng(0).normal(0, 0.2, (len(gold), len(classes)))
    plain = TokenFeatures().fit_transform(X)
    dense = unit * (np.eye(len(classes))[gold] + noise)
    both = TokenMatrix(X, sparse=plain.rows, dense=dense)
    tagger = CRFTagger(solver=solver, l2=0.1 * min(unit, 1) ** 2)
    without, with_dense = (
        tagger.fit(matrix[::2], POS[::2]).score(matrix[1::2], POS[1::2])
        for matrix in (plain, both)
    )
    assert with_dense > without + 0.1


def test_early_stopping_stops_and_keeps_the_best_pass():
    tagger = CRFTagger(early_stopping=True, max_iter=200, n_iter_no_change=2).fit(
        X, POS
    )
    assert tagger.n_iter_ == np.argmax(tagger.validation_scores_) + 3 < 200
    assert tagger.score(X, POS) > 0.9


def test_partial_fit_learns_new_words_and_tags_and_keeps_the_old():
    tagger = CRFTagger().fit(X, POS)
    for _ in range(5):
        tagger.partial_fit([["qqq", "zzz"]] * 20, [["AAA", "NEW"]] * 20)
    assert tagger.predict([["qqq", "zzz"]])[0] == ["AAA", "NEW"]
    assert "word=qqq" in tagger.feature_names_
    assert tagger.score(X, POS) > 0.95


def test_a_stream_of_batches_comes_close_to_fit(chunker):
    tagger = CRFTagger()
    for start in [0, 2, 4, 6] * 4:
        tagger.partial_fit(X[start::8], CHUNKS[start::8])
    test = X[1::2], CHUNKS[1::2]
    assert tagger.score(*test) > chunker.score(*test) - 0.05


def test_a_refused_batch_changes_nothing():
    tagger = CRFTagger().partial_fit(X, POS)
    before = tagger.predict(X)
    with pytest.raises(ValueError, match="Sentence 0"):
        tagger.partial_fit([["brand", "new"]], [["X"]])
    assert list(tagger.predict(X)) == list(before)


def test_a_sentence_of_100_000_tokens():
    tokens, tags = (flatten(rows * 60)[:100_000] for rows in (X, POS))
    assert len(tokens) == 100_000
    tagger = CRFTagger().fit([tokens], [tags])
    assert np.isfinite(tagger.loss_curve_).all()
    assert tagger.score([tokens], [tags]) > 0.95
    np.testing.assert_allclose(tagger.predict_proba([tokens])[0].sum(axis=1), 1)


def test_threads_can_share_a_model(chunker):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda s: chunker.predict([s] * 20)[-1], X))
    assert results == list(chunker.predict(X))


@pytest.mark.parametrize("verbose", [None, True])
def test_the_progress_bar_shows_on_request(verbose, capsys):
    CRFTagger(verbose=verbose, max_iter=4).fit(X, POS)
    assert ("4/4" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.parametrize(
    "setting",
    [
        {"solver": "sgd"},
        {"l2": -1},
        {"learning_rate": 0},
        {"l1": np.nan},
        {"dropout": 1},
        {"max_iter": 0},
        {"scheme": "BIOX"},
        {"solver": "lbfgs", "loss": "perceptron"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        CRFTagger(**setting).fit(X, CHUNKS)


def test_features_of_another_transformer_are_refused():
    tagger = CRFTagger().fit(TokenFeatures().fit_transform(X), POS)
    with pytest.raises(ValueError, match="same transformer"):
        tagger.predict(TokenFeatures().fit_transform(X[:5]))
    with pytest.raises(TypeError, match="fitted on a TokenMatrix"):
        tagger.predict(X)


@pytest.mark.parametrize(
    ("fetch", "floor"), [(fetch_conll2000, 0.92), (fetch_pmb_ccg, 0.91)]
)
def test_scores_on_real_corpora(data_dir, fetch, floor):
    assert CRFTagger().fit(*fetch("train")).score(*fetch("test")) > floor


def test_changing_the_list_after_transform_changes_nothing():
    sentences = list(X)
    matrix = TokenFeatures().fit_transform(sentences)
    sentences += X
    assert CRFTagger().fit(matrix, POS).score(matrix, POS) > 0.99


def test_a_column_beyond_the_matrix_is_refused():
    broken = sparse.csr_array((np.ones(2), [0, 3], [0, 1, 2]), shape=(2, 3))
    with pytest.raises(ValueError, match="indices"):
        TokenMatrix([["a", "b"]], sparse=broken)


@pytest.mark.parametrize("solver", ["adagrad", "lbfgs"])
def test_a_huge_feature_is_named(solver):
    with pytest.raises(ValueError, match="'id' has values above"):
        CRFTagger(solver=solver).fit([[{"id": 1e19}]], [["X"]])


def test_a_few_heavy_sentences_do_not_silence_the_others():
    weights = [1000 if index % 10 == 0 else 1 for index in range(len(X))]
    assert CRFTagger().fit(iter(X), POS, weights).score(X, POS) > 0.95


def test_partial_fit_grows_every_part_of_a_union():
    def size(sentence, i):
        return {"size": str(len(sentence[i]))}

    union = TokenUnion([("phi", TokenFeatures()), ("mine", DictFeatures(size))])
    tagger = CRFTagger(features=union, l2=0).partial_fit([["a"], ["e"]], [["A"], ["E"]])
    before = tagger.state_features_["mine__size:1", "A"]
    for _ in range(5):
        tagger.partial_fit([["bb"], ["cc"]], [["B"], ["C"]])
    assert list(tagger.predict([["bb"], ["cc"]])) == [["B"], ["C"]]
    assert tagger.state_features_["mine__size:1", "A"] == before
    assert tagger.state_features_["mine__size:2", "B"] > 0


def test_a_stray_tag_among_span_tags_is_named(chunker):
    y = [*CHUNKS[:-1], ["0", *CHUNKS[-1][1:]]]
    for method in (CRFTagger().fit, chunker.score):
        with pytest.raises(ValueError, match="Sentence 199 has the tag '0'"):
            method(X, y)
    assert "0" in CRFTagger(scheme=None).fit(X, y).classes_


def test_a_stray_letter_does_not_change_the_scheme():
    tagger = CRFTagger().fit([*X, ["Oslo"]], [*CHUNKS, ["S-NP"]])
    assert tagger.scheme_ == "IOB2"
    assert "S-NP" not in tagger.classes_


def test_a_new_scheme_leaves_doubtful_ends_open():
    y = [["B-X", None, "O"], [{"B-X", "B-Y"}, "O"], ["I-X", "I-X", None]]
    assert list(convert_spans(y, "BIOES")) == [
        [{"B-X", "S-X"}, None, "O"],
        [{"B-X", "S-X", "B-Y", "S-Y"}, "O"],
        ["B-X", {"I-X", "E-X"}, None],
    ]


def test_bare_letters_segment_a_text():
    tagger = CRFTagger().fit([list("abc")], [list("BME")])
    assert tagger.predict([["a"]])[0] == ["S"]


def test_spans_of_unknown_extent_are_not_a_perfect_score(chunker):
    y = [[tag if tag in ("B-NP", "O") else None for tag in tags] for tags in CHUNKS]
    with pytest.raises(ValueError, match="nothing to score"):
        chunker.score([["the", "end"]], [["B-NP", None]])
    assert CRFTagger(early_stopping=True).fit(X, y).validation_scores_


@pytest.mark.parametrize("value", [1e4, 1.6e9])
def test_a_large_value_does_not_stall_the_exact_solver(value):
    X, y = (part[:100] for part in load_sample())
    dicts = [[{"word": word, "time": value + len(word)} for word in s] for s in X]
    assert CRFTagger(solver="lbfgs").fit(dicts, y).score(dicts, y) > 0.98


def test_the_exact_solver_needs_no_features():
    tagger = CRFTagger(solver="lbfgs").fit([[{}, {}]] * 3, [["A", "B"]] * 3)
    assert tagger.predict([[{}, {}]])[0] == ["A", "B"]
