import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from skfort import MetaLearningTagger, Sentence
from skfort.corpus import TokenMatrix, convert_spans, flatten
from skfort.datasets import load_sample
from skfort.features import EncoderFeatures, TokenFeatures, TokenUnion
from skfort.model_selection import few_shot_scores
from skfort.testing import check_tagger

torch = pytest.importorskip("torch")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FEW = [["hunden", "sover"], ["katten", "spiser", "fisk"]]
FEW_TAGS = [["NOUN", "VERB"], ["NOUN", "VERB", "NOUN"]]


def quick(**parameters):
    return MetaLearningTagger(**{"max_epochs": 3, "device": DEVICE, **parameters})


def languages(signs, noises=None, seed=0, n_sentences=60):
    """Feature 0 tells the tag, with each language's sign. The others are noise."""
    random, X, y, dense = np.random.default_rng(seed), [], [], []
    for index, sign in enumerate(signs):
        for _ in range(n_sentences):
            tags, vectors = random.integers(2, size=4), random.normal(size=(4, 20))
            vectors[:, 0] *= noises[index] if noises else 0.2
            vectors[:, 0] += sign * (2 * tags - 1)
            X.append(Sentence(list("abcd"), language=f"language {index}"))
            y.append(tags.tolist())
            dense.append(vectors)
    return TokenMatrix(X, dense=np.vstack(dense)), y


@pytest.fixture(scope="module")
def fitted():
    return quick().fit(*load_sample())


def test_keeps_the_contract():
    check_tagger(MetaLearningTagger(max_epochs=1, inner_steps=1, shots=(0, 2)))


def test_learns_what_to_adapt_where_languages_contradict_each_other():
    seen, new = languages([1, -1, 1, -1]), languages([1, -1], seed=1)

    def one_shot(criterion, rate):
        tagger = quick(criterion=criterion, shots=2, hidden_size=8, dropout=0.0)
        tagger.set_params(
            max_epochs=15, learning_rate=0.02, inner_learning_rate=rate
        ).fit(*seen)
        return few_shot_scores(tagger, *new, shots=2, n_draws=5).summary()["mean"][2]

    assert one_shot("bayes", 1) > 0.05 + max(one_shot("joint", r) for r in (0.3, 4))


@pytest.mark.parametrize("solver", ["descent-ascent", "symplectic"])
@pytest.mark.parametrize("criterion", ["minimax", "neyman-pearson"])
def test_adversary_favours_the_hard_language(criterion, solver):
    tagger = quick(criterion=criterion, solver=solver, hidden_size=4, shots=10)
    tagger.fit(*languages([1, 1, 1], noises=[0.1, 2, 0.1]))
    assert tagger.adversary_weights_.idxmax() == "language 1"
    assert tagger.adversary_history_["language 1"].is_monotonic_increasing
    assert tagger.adversary_history_.sum(axis=1).tolist() == pytest.approx([1] * 3)


def test_minimax_protects_the_outlier():
    X, y = languages([1, 1, 1, -1])
    X.dense[-240:, 1] = X.dense[-240:, 0]  # A weak cue that the outlier can use.
    worst = [
        few_shot_scores(
            quick(criterion=criterion, shots=0, hidden_size=0, max_epochs=20)
            .set_params(learning_rate=0.03, adversary_learning_rate=0.1)
            .fit(X, y),
            X,
            y,
            shots=0,
        ).summary()["worst"][0]
        for criterion in ("bayes", "minimax")
    ]
    assert worst[1] > worst[0] + 0.1


@pytest.mark.parametrize("parameters", [{"criterion": "joint"}, {"learn_rates": False}])
def test_rates_stay_as_given_unless_learnt(parameters, fitted):
    tagger = quick(inner_learning_rate=3, **parameters).fit(*load_sample())
    assert tagger.inner_rates_ == {"sparse": 3, "bias": 3}
    assert fitted.inner_rates_["sparse"] != fitted.inner_learning_rate


def test_adapt_learns_new_words_and_leaves_the_original(fitted):
    before = joblib.hash(pickle.loads(pickle.dumps(fitted)))
    adapted = fitted.adapt(FEW, FEW_TAGS)
    assert list(adapted.predict(FEW)) == FEW_TAGS != list(fitted.predict(FEW))
    assert len(adapted.feature_names_) > len(fitted.feature_names_)
    assert joblib.hash(pickle.loads(pickle.dumps(fitted))) == before
    assert list(pickle.loads(pickle.dumps(adapted)).predict(FEW)) == FEW_TAGS


def test_adapt_learns_a_new_tag_and_keeps_the_old(fitted):
    X, y = load_sample()
    few = [["wa", "neko"], ["inu", "wa"], ["wa"]] * 2
    adapted = fitted.adapt(few, [["CASE", "NOUN"], ["NOUN", "CASE"], ["CASE"]] * 2)
    assert adapted.predict([["wa"]])[0] == ["CASE"]
    assert "CASE" not in fitted.classes_
    assert adapted.score(X, y) > 0.7


@pytest.mark.parametrize("few", [([], []), ([[]], [[]]), ([["zz"]], [[None]])])
def test_adapting_to_nothing_changes_nothing(fitted, few):
    adapted = fitted.adapt(*few)
    assert adapted is not fitted
    assert np.allclose(adapted.predict_proba(FEW)[1], fitted.predict_proba(FEW)[1])


def test_adapt_reads_iterators(fitted):
    assert list(fitted.adapt(iter(FEW), iter(FEW_TAGS)).predict(FEW)) == FEW_TAGS


def test_an_unknown_tag_is_like_a_weight_of_zero(fitted):
    unknown = fitted.adapt(FEW, [["NOUN", None], FEW_TAGS[1]])
    weightless = fitted.adapt(FEW, FEW_TAGS, sample_weight=[[1, 0], 1])
    assert np.allclose(unknown.predict_proba(FEW)[0], weightless.predict_proba(FEW)[0])


def test_a_set_of_tags_rules_out_the_others(fitted):
    adapted = fitted.adapt([["blicket"]], [[{"ADV", "ADP"}]])
    assert adapted.predict([["blicket"]])[0][0] in {"ADV", "ADP"}


def test_adapting_does_not_depend_on_the_scale_of_features():
    (X, y), results = languages([1, -1]), []
    for scale in (1, 1000):
        scaled = TokenMatrix(X.sentences, dense=scale * X.dense)
        adapted = quick(hidden_size=0).fit(scaled, y).adapt(scaled[:5], y[:5])
        results.append(np.vstack(adapted.predict_proba(scaled)))
    assert np.allclose(*results, atol=0.01)


@pytest.mark.parametrize("n_sentences", [50, 2000])
def test_adapting_stays_stable_on_a_large_support_set(n_sentences):
    tagger = quick(criterion="joint").fit(*languages([1, 1]))
    X, y = languages([-1], n_sentences=n_sentences)
    assert tagger.score(X, y) < 0.1 < 0.95 < tagger.adapt(X, y).score(X, y)


def test_spans_stay_valid_and_in_the_scheme_of_fit():
    X = [["Ann", "Lee", "met", "Bo"], ["we", "saw", "Cy", "Do"], ["Al", "ran"]] * 3
    y = [["B-P", "E-P", "O", "S-P"], ["O", "O", "B-P", "E-P"], ["S-P", "O"]] * 3
    few = [["in", "New", "York"]], [["O", "I-LOC", "I-LOC"]]
    adapted = quick().fit(X, y).adapt(*few)
    assert adapted.predict(few[0])[0] == ["O", "B-LOC", "E-LOC"]
    random, words = np.random.default_rng(0), flatten([*X, *few[0]])
    predicted = list(adapted.predict(random.choice(words, (50, 5)).tolist()))
    assert predicted == list(convert_spans(predicted, "BIOES"))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_reads_sparse_and_dense_features_together(tiny_encoder, precision):
    both = TokenUnion([("a", TokenFeatures()), ("b", EncoderFeatures(tiny_encoder))])
    tagger = quick(features=both, criterion="minimax", solver="symplectic")
    tagger.set_params(precision=precision, max_epochs=1).fit(*load_sample())
    assert list(tagger.inner_rates_) == ["dense", "hidden", "sparse", "bias"]
    assert list(tagger.adapt(FEW, FEW_TAGS).predict(FEW)) == FEW_TAGS


def test_is_the_same_as_the_last_step_of_a_pipeline(fitted):
    X, y = load_sample()
    pipeline = make_pipeline(TokenFeatures(), quick()).fit(X, y)
    ours, theirs = (
        few_shot_scores(m, X, y, shots=3, n_draws=1) for m in (fitted, pipeline)
    )
    assert np.allclose(ours.draws["score"], theirs.draws["score"])


def test_threads_adapt_and_predict_alike(fitted):
    def run(_):
        return fitted.adapt(FEW, FEW_TAGS).predict_proba(FEW)[1]

    with ThreadPoolExecutor(4) as pool:
        assert all(np.allclose(result, run(0)) for result in pool.map(run, range(8)))


@pytest.mark.parametrize(
    "parameters",
    [
        {"criterion": "maximin"},
        {"solver": "adam"},
        {"shots": []},
        {"shots": [5, -1]},
        {"inner_steps": 0},
        {"inner_learning_rate": float("nan")},
        {"dropout": 1},
        {"max_loss": -1},
        {"group_by": "task"},
    ],
)
def test_refuses_bad_parameters_by_name(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        quick(**parameters).fit(FEW, FEW_TAGS)


def test_adapt_refuses_what_it_cannot_use(fitted):
    with pytest.raises(NotFittedError):
        quick().adapt(FEW, FEW_TAGS)
    with pytest.raises(ValueError, match="Sentence 1 has 3 tokens"):
        fitted.adapt(FEW, [FEW_TAGS[0], ["NOUN"]])
    with pytest.raises(ValueError, match="y is None"):
        fitted.adapt(FEW, None)
