import subprocess
import sys
from itertools import product

import numpy as np
import pytest

from skfort import FastTagger, Sentence, SideData, load, save
from skfort.corpus import flatten
from skfort.datasets import load_sample
from skfort.taggers._fast._training import Trainer
from skfort.testing import check_tagger

X, y = load_sample()
CHUNKS = [
    ["B-N" if tag == "DET" else "I-N" if tag == "NOUN" else "O" for tag in tags]
    for tags in y
]


@pytest.fixture(scope="module")
def tagger():
    return FastTagger().fit(X, y)


def test_it_keeps_the_contract_of_a_tagger():
    check_tagger(FastTagger(), X[:12], CHUNKS[:12])


@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_text_in_one_case_is_tagged_almost_as_well(tagger, case):
    assert tagger.score([[*map(case, words)] for words in X], y) > 0.95


def test_a_span_s_probability_is_that_of_all_the_taggings_with_it():
    chunker = FastTagger().fit(X[:20], CHUNKS[:20])
    words = ["the", "glorp", "soup", "fell"]
    ((scores, _, table, classes, *_),) = chunker._scored_chains([words])
    weights = {
        tuple(classes[list(path)]): np.exp(
            scores[range(4), path].sum(dtype=float)
            + table[[-2, *path[:-1]], path].sum()
            + table[-1, path[-1]]
        )
        for path in product(range(3), repeat=4)
    }
    span = chunker.predict_spans([words])[0][0]
    wanted = ("B-N", *["I-N"] * (span.end - span.start - 1))
    with_span = sum(
        weight
        for tags, weight in weights.items()
        if tags[span.start : span.end] == wanted and "I-N" not in tags[span.end :][:1]
    )
    assert span.confidence == pytest.approx(with_span / sum(weights.values()), 1e-4)


def test_max_features_bounds_the_file_and_keeps_what_matters(tagger, tmp_path):
    small = FastTagger(max_features=1000).fit(X, y)
    names = small.features_.get_feature_names_out()
    assert len(names) == 1000
    assert set(names) < set(tagger.features_.get_feature_names_out())
    assert small.score(X, y) > 0.95
    save(small, tmp_path / "small")
    assert (tmp_path / "small").stat().st_size < 200_000


def test_with_an_encoder_it_loads_without_torch_and_predicts_the_same(
    tiny_encoder, tmp_path
):
    fitted = FastTagger(tiny_encoder).fit(X[:20], y[:20], target=SideData(X[20:]))
    save(fitted, path := tmp_path / "model")
    loaded = load(path, trusted=[tiny_encoder])
    assert np.array_equal(
        np.vstack(loaded.predict_proba(X)), np.vstack(fitted.predict_proba(X))
    )
    code = (
        "import sys, skfort; tagger = skfort.load(sys.argv[1], trusted=sys.argv[2:]);"
        "print(tagger.predict([['a', 'zyx']])[0]); assert 'torch' not in sys.modules"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, path, tiny_encoder],
        capture_output=True,
        check=True,
    )
    assert run.stdout.decode().strip() == str(fitted.predict([["a", "zyx"]])[0])


@pytest.mark.parametrize("shape", [(2, 3000), (60, 100)])
def test_long_sequences_and_passages_are_learnt_in_short_steps(shape, monkeypatch):
    rows = np.random.default_rng(0).choice(["1", "2"], shape)
    steps, step = [], Trainer._step

    def watched_step(trainer, text, tokens, done):
        words, expected = text.tokens.words, rows.flat[tokens]
        assert np.array_equal(words == words[0], expected == expected[0])
        steps.append(tokens)
        step(trainer, text, tokens, done)

    monkeypatch.setattr(Trainer, "_step", watched_step)
    words = [Sentence(row, meta={"document": 1}) for row in [[], *rows.tolist(), []]]
    FastTagger().fit(words, words)
    assert max(map(len, steps)) <= 512
    assert len(set(np.bincount(np.concatenate(steps), minlength=rows.size))) == 1


def test_a_target_without_an_encoder_is_refused():
    with pytest.raises(TypeError, match="DistilledTagger"):
        FastTagger().fit(X, y, target=SideData(X))


def test_a_tagger_that_saw_no_documents_ignores_them(tagger):
    marked = [Sentence(words, meta={"document": 1}) for words in X]
    assert not tagger.reads_documents_
    assert flatten(tagger.predict(marked)) == flatten(tagger.predict(X))
