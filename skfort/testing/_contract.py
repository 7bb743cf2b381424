"""Checks of a tagger on its own: its input, its output and its fitted state.

`check_tagger` runs every function here whose name starts with ``check_``.
"""

import io
import pickle
import random
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from skfort._utils import last_step
from skfort.corpus import Labels, Sentence, convert_spans, flatten, object_array
from skfort.metrics import tagging_score, token_accuracy
from skfort.persistence import UntrustedError, load, save
from skfort.testing._case import (
    TaggerCase,
    expect,
    in_threads,
    predict,
    refused,
    shorten,
)

# Probabilities may differ by the rounding of float32 sums in another order.
_ROUNDING = 1e-4
_N_THREADS = 4


def check_fit(case: TaggerCase) -> None:
    """Fitting returns the tagger and changes nothing but its fitted state."""
    tagger, X, y = clone(case.tagger), case.X, case.y
    expect(not is_classifier(tagger), "a tagger must not be a ClassifierMixin")
    params, final = case.fit_params(tagger), last_step(tagger)[1]
    settings, randomness = joblib.hash(final.get_params()), _global_randomness()
    expect(tagger.fit(X, y, **params) is tagger, "fit must return self")
    expect(_global_randomness() == randomness, "fit must not use global random state")
    expect(
        joblib.hash(final.get_params()) == settings,
        "fit must not change the tagger's parameters: fit clones of inner estimators",
    )
    predict(tagger, X)
    expect((X, y) == (case.X, case.y), "fit and predict must not change X or y")


def _global_randomness() -> bytes:
    return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002


def check_ragged_sentences(case: TaggerCase) -> None:
    """Sentences of different lengths are tagged from ``classes_``, and scored."""
    expect(
        set(flatten(case.predicted)) <= set(case.fitted.classes_),
        "every predicted tag must be in classes_",
    )
    score = case.fitted.score(case.X, case.y)
    expect(
        np.isclose(score, tagging_score(case.y, case.predicted)),
        "score must be span F1 for span tags, and token accuracy for others",
    )


def check_valid_spans(case: TaggerCase) -> None:
    """A tagger that has a ``scheme_`` predicts only spans that are valid in it."""
    scheme = getattr(last_step(case.fitted)[1], "scheme_", None)
    if scheme in (None, "IO"):
        return
    # Backwards, a span's words tempt a tagger to open it with its closing tag.
    for X in (case.X, _backwards(case.X)):
        predicted = predict(case.fitted, X)
        expect(
            predicted == list(convert_spans(predicted, scheme)),
            f"predicted spans must be valid {scheme}",
        )


def _backwards(X: list[Any]) -> list[Any]:
    return [
        s.replace(tokens=s[::-1]) if isinstance(s, Sentence) else s[::-1] for s in X
    ]


def check_equal_length_sentences(case: TaggerCase) -> None:
    """NumPy makes a matrix of equally long lists, which must change nothing."""
    _check_shortened(case, int(np.median([len(sentence) for sentence in case.X])))


def check_one_token_sentences(case: TaggerCase) -> None:
    """A corpus may have no transitions at all."""
    _check_shortened(case, 1)


def _check_shortened(case: TaggerCase, length: int) -> None:
    X = [shorten(sentence, length) for sentence in case.X if len(sentence) >= length]
    y = [tags[:length] for tags in case.y if len(tags) >= length]
    for tagger in (case.fitted, case.fit(X, y)):
        predict(tagger, X)
        _probabilities(tagger, X)
        expect(0 <= tagger.score(X, y) <= 1, "score must lie between 0 and 1")


def check_empty_sentences(case: TaggerCase) -> None:
    """An empty sentence, wherever it stands, gets an empty list of tags."""
    X, y = case.X, case.y
    empty = shorten(X[0], 0)
    for position in (len(X), len(X) // 2, 0):
        X.insert(position, empty)
        y.insert(position, [])
    expect(
        [*filter(None, predict(case.fitted, X))] == [*filter(None, case.predicted)],
        "an empty sentence must not change the tags of the others",
    )
    tagger = case.fit(X, y)
    for sentences in (X, [empty, empty], []):
        predict(tagger, sentences)
        _probabilities(tagger, sentences)


def check_containers(case: TaggerCase) -> None:
    """An object array, a Series and a DataFrame mean the same as a list."""
    # An index that is not 0, 1, 2... exposes look-ups by label.
    index = np.arange(len(case.X))[::-1] + 1
    X, y = pd.Series(case.X, index), pd.Series(case.y, index)
    for sentences, tags in [
        (object_array(case.X), object_array(case.y)),
        (X, y),
        (X.to_frame("tokens"), y),
    ]:
        expect(
            predict(case.fit(sentences, tags), sentences) == case.predicted,
            f"X as {type(sentences).__name__} must give the same tags as a list",
        )


def check_bad_input(case: TaggerCase) -> None:
    """Text that is not split, and tags that do not line up, are refused."""
    tagger, text = case.fitted, [" ".join(sentence) for sentence in case.X]
    with refused("predict on strings in place of token lists"):
        tagger.predict(text)
    if case.supervised:
        with refused("fit with a sentence missing from y"):
            case.fit(case.X, case.y[:-1])
        first, *others = case.y
        with refused("fit with a tag too many"):
            case.fit(case.X, [[*first, flatten(case.y)[0]], *others])


def check_partial_tags(case: TaggerCase) -> None:
    """None and sets of tags say what is not known, and are not classes."""
    if not case.supervised:
        return
    y = case.y
    longest, second, *_ = sorted(y, key=len, reverse=True)
    # Where every token is in a span, None would be refused as standing for O.
    labels = Labels.from_tags(y)
    lacks_outside = labels.notation.has_spans and labels.notation.outside is None
    longest[0] = set(labels.tags) if lacks_outside else None
    second[0] = set(second[:2])
    classes = case.fit(case.X, y).classes_
    expect(
        not any(isinstance(tag, set | frozenset | None) for tag in classes),
        "None and sets of tags must not become classes",
    )


def check_batch_invariance(case: TaggerCase) -> None:
    """A sentence's tags do not depend on the sentences that come with it."""
    tagger, X = case.fitted, case.X
    together = _probabilities(tagger, X)
    everyone = list(range(len(X)))
    for batch in [everyone[::-1], everyone[::3], *([i] for i in everyone[::4])]:
        sentences = [X[i] for i in batch]
        expect(
            predict(tagger, sentences) == [case.predicted[i] for i in batch],
            "a sentence must get the same tags in any batch and any order",
        )
        for i, matrix in zip(batch, _probabilities(tagger, sentences), strict=False):
            expect(
                np.allclose(matrix, together[i], atol=_ROUNDING),
                "a sentence must get the same probabilities in any batch",
            )


def _probabilities(tagger: Any, X: list[Any]) -> list[np.ndarray]:
    """Return the checked matrices of ``predict_proba``, or none if it is absent."""
    if not hasattr(tagger, "predict_proba"):
        return []
    matrices = list(tagger.predict_proba(X))
    expect(
        list(map(np.shape, matrices)) == [(len(s), len(tagger.classes_)) for s in X],
        "predict_proba must return one (n_tokens, n_classes) matrix per sentence",
    )
    expect(
        all(
            np.all(matrix >= 0) and np.allclose(matrix.sum(1), 1, atol=_ROUNDING)
            for matrix in matrices
        ),
        "each token's probabilities must sum to 1",
    )
    return matrices


class _SentenceFinder(pickle.Pickler):
    def persistent_id(self, value: Any) -> None:
        expect(
            not isinstance(value, Sentence),
            "fitted state must hold no Sentence: keep arrays, not the training text",
        )


def check_pickle(case: TaggerCase) -> None:
    """A fitted tagger survives pickling, and keeps no sentences."""
    copy = pickle.loads(pickle.dumps(case.fitted))
    expect(
        predict(copy, case.X) == case.predicted,
        "an unpickled tagger must give the same tags",
    )
    _SentenceFinder(io.BytesIO()).dump(case.fitted)


def check_threads(case: TaggerCase) -> None:
    """Threads that share a tagger, even one just loaded, get what one thread would."""

    def outputs(tagger: Any, X: list[Any]) -> tuple[Any, list[np.ndarray]]:
        return predict(tagger, X), _probabilities(tagger, X)

    batches = [case.X[first::_N_THREADS] for first in range(_N_THREADS)]
    for shared in (case.fitted, pickle.loads(pickle.dumps(case.fitted))):
        found = in_threads(partial(outputs, shared), batches)
        for batch, (tags, matrices) in zip(batches, found, strict=True):
            serial_tags, serial_matrices = outputs(shared, batch)
            pairs = zip(matrices, serial_matrices, strict=True)
            expect(
                tags == serial_tags
                and all(np.allclose(a, b, atol=_ROUNDING) for a, b in pairs),
                "predicting from several threads must give the serial results",
            )


def check_saving(case: TaggerCase) -> None:
    """A saved tagger comes back the same. Only a user's own parts may be refused."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "tagger.skops")
        try:
            save(case.fitted, path)
        except TypeError:
            if _has_third_party_part(case.tagger):
                return
            raise
        try:
            loaded = load(path)
        except UntrustedError as error:
            loaded = load(path, trusted=error.names)
    expect(_same_model(case, loaded), "a saved and loaded tagger must be the same")


def _has_third_party_part(tagger: Any) -> bool:
    parts = [tagger, *tagger.get_params().values()]
    parts += flatten(part for part in parts if isinstance(part, list | tuple))
    packages = {getattr(part, "__module__", "skfort").split(".")[0] for part in parts}
    return not packages <= {"skfort", "sklearn"}


def check_clone(case: TaggerCase) -> None:
    """A clone starts afresh, and so does a second fit."""
    tagger = clone(case.fitted)
    with refused("predict on the clone of a fitted tagger"):
        tagger.predict(case.X)
    params = case.fit_params(tagger)
    tagger.fit(case.X, case.y, **params)
    expect(_same_model(case, tagger), "a clone must learn the same model")
    tagger = case.fit(case.X[::-2], case.y[::-2])
    tagger.fit(case.X, case.y, **params)
    expect(_same_model(case, tagger), "fit must forget an earlier fit")


def _same_model(case: TaggerCase, tagger: Any, other: Any = None) -> bool:
    taggers, X = (tagger, case.fitted if other is None else other), case.X
    # Backwards, the sentences are new, and so tell apart models that have memorised X.
    X += _backwards(X)
    pairs = zip(*(_probabilities(one, X) for one in taggers), strict=True)
    return predict(taggers[0], X) == predict(taggers[1], X) and all(
        np.allclose(a, b, atol=_ROUNDING) for a, b in pairs
    )


def check_weights(case: TaggerCase) -> None:
    """Weights are per sentence or per token, and heavier tags count for more."""
    if not case.takes_weights:
        return
    X, y = case.X, case.y
    expect(
        _same_model(case, case.fit(X, y, sample_weight=np.ones(len(X)))),
        "weights of 1 must mean the same as no weights",
    )
    weights = 1.0 + np.arange(len(X)) % 3
    by_token = [[w] * len(s) for w, s in zip(weights.tolist(), X, strict=True)]
    weighted = case.fit(X, y, sample_weight=weights)
    expect(
        weights.tolist() == [1.0 + i % 3 for i in range(len(X))],
        "fit must not change sample_weight",
    )
    expect(
        _same_model(case, weighted, case.fit(X, y, sample_weight=by_token)),
        "a sentence's weight must mean the same as that weight on each of its tokens",
    )
    with refused("fit with a weight too few"):
        case.fit(X, y, sample_weight=weights[:-1])
    if case.supervised:
        _check_heavier_tags_win(case)


def _check_heavier_tags_win(case: TaggerCase) -> None:
    tags = list(dict.fromkeys(t for t in flatten(case.y) if isinstance(t, str | int)))
    rotated = dict(zip(tags, tags[1:] + tags[:1], strict=True))
    rival = [[rotated[t] if t in tags else None for t in row] for row in case.y]
    accuracies = []
    for pair in ([1.0, 0.01], [0.01, 1.0]):
        weights = np.repeat(pair, len(rival))
        tagger = case.fit(case.X + case.X, case.y + rival, sample_weight=weights)
        accuracies.append(token_accuracy(case.y, predict(tagger, case.X)))
    expect(
        accuracies[0] > accuracies[1],
        "where two copies of a sentence disagree, the heavier one must count for more",
    )
