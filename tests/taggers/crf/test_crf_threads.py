"""No result depends on the number of threads."""

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skfort import CRFTagger
from skfort.corpus import TokenMatrix, flatten
from skfort.datasets import load_sample
from skfort.features import TokenFeatures
from skfort.taggers import _in_parts
from skfort.taggers._crf import _objective

X, y = load_sample("chunk")
LENGTHS = [[len(word)] for word in flatten(X)]
INPUTS = {
    "tokens": X,
    "dicts": [[{"word": word, "size": len(word)} for word in words] for words in X],
    "matrix": TokenMatrix(
        X, sparse=TokenFeatures().fit_transform(X).rows, dense=LENGTHS
    ),
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(_in_parts, "_FEWEST_TOKENS", 100)
    monkeypatch.setattr(_objective, "_RUN_TOKENS", 100)


@pytest.mark.parametrize("kind", INPUTS)
def test_fits_and_predictions_are_the_same_to_the_last_bit(kind):
    text = INPUTS[kind]
    one, three = (
        CRFTagger(solver="lbfgs", max_iter=8, n_jobs=n).fit(text, y) for n in (1, 3)
    )
    assert one.loss_curve_ == three.loss_curve_
    assert_array_equal(one.coef_, three.coef_)
    assert one.predict(text).tolist() == three.predict(text).tolist()
    assert_array_equal(*(np.vstack(m.predict_proba(text)) for m in (one, three)))


def test_an_error_names_the_sentence_among_all():
    tagger = CRFTagger(n_jobs=2, max_iter=1).fit(X, y)
    with pytest.raises(TypeError, match=f"entence {len(X)}"):
        tagger.predict([*X, ["a", 7]])


def test_no_jobs_at_all_are_refused():
    with pytest.raises(ValueError, match="n_jobs"):
        CRFTagger(n_jobs=0).fit(X, y)
