from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skfort import load, save
from skfort.neural import CausalChoiceClassifier

pytest.importorskip("torch")

# Dogs cause whatever happens, and mats come of it.
ITEMS = pd.DataFrame(
    [
        (premise, *choices, question)
        for premise in ("the cats ran", "a cats sat", "cats ran !", "the cats sat")
        for choices in permutations(("a dog", "the mats"))
        for question in ("cause", "effect")
    ],
    columns=["premise", "choice1", "choice2", "question"],
)
ANSWERS = ((ITEMS["choice2"] == "a dog") == (ITEMS["question"] == "cause")).astype(int)


@pytest.fixture(scope="module")
def classifier(tiny_encoder):
    settings = {"max_epochs": 20, "learning_rate": 0.01, "precision": "float32"}
    return CausalChoiceClassifier(tiny_encoder, **settings).fit(
        ITEMS[:12], ANSWERS[:12]
    )


def test_it_tells_causes_from_effects_after_a_new_premise(classifier):
    assert classifier.score(ITEMS[12:], ANSWERS[12:]) == 1


def test_the_order_of_choices_and_the_batch_do_not_matter(classifier):
    probabilities = classifier.predict_proba(ITEMS)
    swapped = ITEMS.rename(columns={"choice1": "Choice2", "choice2": "Choice1"})
    alone = [classifier.predict_proba([item]) for item in swapped.to_dict("records")]
    assert_allclose(np.vstack(alone)[:, ::-1], probabilities, atol=1e-4)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert classifier.predict([]).shape == (0,)


def test_it_is_searched_and_saved(classifier, tiny_encoder, tmp_path):
    grid = {"learning_rate": [0.0, 0.01]}
    search = GridSearchCV(classifier, grid, cv=2, refit=False).fit(ITEMS, ANSWERS)
    assert search.best_params_ == {"learning_rate": 0.01}
    save(classifier, tmp_path / "choices.skops")
    loaded = load(tmp_path / "choices.skops", trusted=[tiny_encoder])
    assert_allclose(loaded.predict_proba(ITEMS), classifier.predict_proba(ITEMS))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (ITEMS.drop(columns="question"), ANSWERS, "must have the columns"),
        (ITEMS.assign(question="why"), ANSWERS, "Item 0 has the question 'why'"),
        (ITEMS.assign(choice2=np.nan), ANSWERS, "Item 0 has the choice2 nan"),
        (ITEMS, ANSWERS + 1, "has the answer 2. Give 0 for the first"),
        (ITEMS, ANSWERS[:3], "X has 16 items, and y has 3"),
    ],
)
def test_bad_items_are_named(classifier, X, y, message):
    with pytest.raises(ValueError, match=message):
        clone(classifier).fit(X, y)
