import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skfort import Sentence
from skfort.contrastive import AdjacentParser, ContrastiveParser, parser_input
from skfort.datasets import fetch_ewt


def toy_treebank(size=200):
    """Clauses of a verb and noun phrases, with two determiners and many other words."""
    rng = np.random.default_rng(0)
    phrases = [["N"], ["D", "N"], ["D", "N"], ["D", "A", "N"], ["A", "N"]]
    X, y = [], []
    for _ in range(size):
        subject = phrases[rng.integers(5)] if rng.random() < 0.8 else []
        object_ = phrases[rng.integers(5)] if rng.random() < 0.6 else []
        tags = [*subject, "V", *object_]
        verb = len(subject) + 1
        heads = [verb - 1] * len(subject) + [0] + [len(tags)] * len(object_)
        words = [f"{tag}{rng.integers(2 if tag == 'D' else 999)}" for tag in tags]
        X.append(Sentence(tags, extras={"form": words}))
        y.append([verb if t == "N" else h for t, h in zip(tags, heads, strict=True)])
    return X, y


X, y = toy_treebank()


@pytest.fixture(scope="module")
def parser():
    return ContrastiveParser().fit(X)


def bracketed(text, *spans):
    return Sentence(text.split(), meta={"brackets": list(spans)})


def test_a_toy_grammar_is_learnt_better_than_by_adjacency(parser):
    baselines = [AdjacentParser(head).score(X, y) for head in ("next", "previous")]
    assert parser.score(X, y) > 0.8 > max(baselines)


def test_trees_never_reach_the_model(parser):
    assert_array_equal(clone(parser).fit(X, y).arc_scores_, parser.arc_scores_)


def test_the_names_of_tags_do_not_matter(parser):
    renamed = [s.replace(tokens=[str(-ord(tag) % 7) + tag for tag in s]) for s in X]
    assert clone(parser).fit(renamed).score(renamed, y) == parser.score(X, y)


def test_closed_classes_are_found_from_words_even_in_repeated_text(parser):
    assert list(parser.tags_) == ["A", "D", "N", "V"]
    assert parser.function_word_degrees_.tolist() == [0, 1, 0, 0]
    repeated = ContrastiveParser(max_iter=1).fit(X * 3)
    assert repeated.function_word_degrees_.tolist() == [0, 1, 0, 0]


def test_without_words_tags_that_never_end_a_sentence_are_leaves():
    parser = ContrastiveParser(max_iter=1).fit(list(map(list, X)))
    assert parser.function_word_degrees_.tolist() == [1, 1, 0, 0]


def test_without_words_a_verb_that_always_comes_first_is_no_leaf():
    verb_first = [
        ["V", *(tag for tag in sentence if tag != "V"), "N"] for sentence in X
    ]
    parser = ContrastiveParser(max_iter=1).fit(verb_first)
    assert parser.function_word_degrees_.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("init", ["zero", "short", "harmonic"])
@pytest.mark.parametrize("neighborhood", ["DELORTRANS1", "trans1", "Length", None])
def test_every_method_learns_word_order(neighborhood, init):
    parser = ContrastiveParser(neighborhood, init=init, refine=False).fit(X)
    assert parser.score(X) > parser.score([sentence[::-1] for sentence in X]) + 0.3


def test_the_label_free_score_is_a_log_probability(parser):
    tags = [*parser.tags_, "unseen"]
    scores = np.array([parser.score([[a, b]]) for a in tags for b in tags])
    assert_allclose(np.exp(2 * scores).sum(), 1)


def test_weights_in_the_label_free_score_count_like_repeats(parser):
    weighted = parser.score(X[:3], sample_weight=[2, 0, 1])
    assert_allclose(weighted, parser.score([X[0], X[0], X[2]]))


def test_empty_one_word_and_equally_long_sentences(parser):
    assert parser.predict([[], ["V"]]).tolist() == [[], [0]]
    assert parser.predict([["N", "V"], ["V", "N"]]).shape == (2,)
    assert parser.predict([]).shape == (0,)
    lone = ContrastiveParser().fit([[], ["V"]])
    assert lone.predict([["V", "V"]])[0].count(0) == 1


def test_an_unseen_tag_leaves_the_rest_of_the_tree_alone(parser):
    assert parser.predict([["D", "N", "V", "unseen"]])[0] == [2, 3, 0, 3]


def test_a_sentence_is_parsed_alike_in_any_batch(parser):
    alone = [parser.predict([sentence])[0] for sentence in X[:40]]
    assert parser.predict(X)[:40].tolist() == alone


@pytest.mark.parametrize("neighborhood", ["DELORTRANS1", "LENGTH", None])
def test_long_sentences_stay_finite(neighborhood):
    long = ["D", "N", "V", "A", "N"] * 20
    parser = ContrastiveParser(neighborhood, max_length=100, max_iter=1, locality=5)
    parser.fit([*X, long])
    assert np.isfinite(parser.arc_scores_).all()
    assert -20 < parser.score([long, ["unseen"] * 100]) < 0
    assert parser.predict([long * 3])[0].count(0) == 1


def test_sentences_over_max_length_are_left_out_of_training(parser):
    more = clone(parser).fit([*X, ["Z"] * 16])
    assert_array_equal(more.arc_scores_, parser.arc_scores_)


def test_input_past_the_limits_is_refused(parser):
    with pytest.raises(ValueError, match="Sentence 1 has 1001 words"):
        parser.predict([["V"], ["N"] * 1001])
    with pytest.raises(ValueError, match="tags, not words"):
        ContrastiveParser().fit([[f"word{i}"] for i in range(501)])
    with pytest.raises(ValueError, match="no sentence of 1 to 15 words"):
        ContrastiveParser().fit([[], ["N"] * 16])
    with pytest.raises(TypeError, match="not a list of tokens"):
        ContrastiveParser().fit(["D N V"])
    with pytest.raises(NotFittedError):
        ContrastiveParser().predict(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("neighborhood", "DEL1WORD"),
        ("init", None),
        ("brackets", "tight"),
        ("l2", float("nan")),
        ("smoothing", 0),
        ("locality", -0.4),
        ("max_length", 101),
        ("max_iter", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        ContrastiveParser(**{name: value}).fit(X)


def test_a_bad_bracket_rule_set_after_fit_is_named():
    parser = ContrastiveParser(max_iter=1).fit(X).set_params(brackets="tight")
    with pytest.raises(ValueError, match="brackets must be"):
        parser.predict(X)


def test_brackets_bind_predictions_unless_turned_off(parser):
    sentence = bracketed("N V D N", (1, 3))
    assert parser.predict([sentence])[0][2] == 2
    free = clone(parser).set_params(brackets=None).fit(X)
    assert free.predict([sentence])[0] == [2, 0, 4, 2]


def test_strict_brackets_take_no_outside_dependents(parser):
    sentence = bracketed("N V D N", (0, 2))
    assert parser.predict([sentence])[0] == [2, 0, 4, 2]
    strict = clone(parser).set_params(brackets="strict").fit(X)
    assert not {1, 2} & set(strict.predict([sentence])[0][2:])


@pytest.mark.parametrize("span", [(0, 2), (1, 3)])
def test_brackets_in_training_shape_the_grammar(span):
    parser = ContrastiveParser(brackets="strict", leaf_bias=0)
    heads = parser.fit([bracketed("A B C", span)] * 20).predict([["A", "B", "C"]])[0]
    assert heads[2 if span == (0, 2) else 0] == 0


@pytest.mark.parametrize("level", ["strict", "loose"])
def test_brackets_that_no_tree_obeys_are_weakened(level):
    chain = bracketed("D A N V", (0, 2), (1, 3), (2, 4))
    parser = ContrastiveParser(brackets=level).fit([*X, chain])
    heads = parser.predict([chain])[0]
    assert heads.count(0) == 1
    assert all(head == 0 or abs(head - word) == 1 for word, head in enumerate(heads, 1))


@pytest.mark.parametrize("spans", [[(1, 1)], [(0, 3)], [(-1, 1)], (0, 1), [(0.0, 1.0)]])
def test_bad_brackets_name_their_sentence(parser, spans):
    with pytest.raises(ValueError, match="Sentence 1 has the brackets"):
        parser.predict([["V"], Sentence(["N", "V"], meta={"brackets": spans})])


def test_a_data_frame_carries_words_and_brackets(parser):
    frame = pd.DataFrame(
        {"tokens": map(list, X), "form": [s.extras["form"] for s in X]}
    )
    assert_array_equal(clone(parser).fit(frame).arc_scores_, parser.arc_scores_)
    spans = [[(1, 3)], [(1, 3)] * 4]
    frame = pd.DataFrame({"tokens": [["N", "V", "D", "N"]] * 2, "brackets": spans})
    assert [heads[2] for heads in parser.predict(frame)] == [2, 2]


def test_pickle_keeps_the_parser(parser):
    assert_array_equal(pickle.loads(pickle.dumps(parser)).predict(X), parser.predict(X))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("trees", [None, y], ids=["label-free", "with trees"])
def test_a_search_over_a_pipeline_rejects_absurd_smoothing(trees, routing):
    pipeline = make_pipeline(FunctionTransformer(), ContrastiveParser(max_iter=20))
    search = GridSearchCV(pipeline, {"contrastiveparser__smoothing": [1e6, 0.1]}, cv=2)
    with config_context(enable_metadata_routing=routing):
        search.fit(X, trees)
    assert search.best_params_ == {"contrastiveparser__smoothing": 0.1}


@pytest.mark.parametrize("estimator", [ContrastiveParser(max_iter=5), AdjacentParser()])
def test_cross_val_predict_gives_a_head_a_word(estimator):
    predicted = cross_val_predict(estimator, X, cv=2)
    assert list(map(len, predicted)) == list(map(len, X))


def test_adjacent_parser_on_short_sentences_and_a_bad_side():
    assert AdjacentParser().predict([[], ["a"]]).tolist() == [[], [0]]
    with pytest.raises(ValueError, match="'next', 'previous'"):
        AdjacentParser("left").fit(X)


@pytest.mark.usefixtures("data_dir")
def test_defaults_beat_em_and_adjacency_on_real_text():
    X, y = parser_input(*fetch_ewt("dev", extras="head"), punctuation={"PUNCT"})
    em = ContrastiveParser(None, init="harmonic", leaf_bias=0, locality=0)
    rivals = [rival.fit(X).score(X, y) for rival in (em, AdjacentParser())]
    assert ContrastiveParser().fit(X).score(X, y) > max(rivals) + 0.1


def test_weights_that_are_all_zero_are_refused(parser):
    with pytest.raises(ValueError, match="nothing to score"):
        parser.score(X[:2], sample_weight=[0, 0])
