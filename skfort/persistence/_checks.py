"""Checks of the stored arrays that compiled code reads without checking them.

Kernels check no bounds, so an array of the wrong shape or an index that is too large
would have them read or write other memory. State that only NumPy, SciPy or PyTorch
indexes needs no check here. Each check runs before the state is set on its object.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from skfort import features, taggers
from skfort._utils._simd import LANES, padded
from skfort.persistence._names import find, is_known, lineage, name_of

_RESPONSES = {
    *("auto", "decision_function", "drop"),
    *("predict", "predict_log_proba", "predict_proba"),
}


def check_state(cls: type, state: dict[str, Any]) -> None:
    """Raise ValueError if the state of a `cls` is not one that fitting can leave."""
    try:
        if is_known(name_of(cls)):
            _no_other_methods(cls, state)
        for name in lineage(cls):
            if name in CHECKS:
                CHECKS[name](SimpleNamespace(**state))
    except _Inconsistent:
        raise ValueError(
            f"the parts of its {cls.__name__} do not fit together"
        ) from None


class _Inconsistent(Exception):
    pass


def _expect(condition: Any) -> None:
    if not condition:
        raise _Inconsistent


def _is(value: Any, name: str) -> bool:
    return isinstance(value, find(f"skfort.{name}"))


def _array(array: Any, dtype: Any, *shape: int | None) -> None:
    """Expect an array of a shape, in which None stands for any length."""
    _expect(type(array) is np.ndarray and array.dtype == dtype)
    _expect(array.ndim == len(shape))
    _expect(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)))


def _indices(array: np.ndarray, stop: int) -> None:
    _expect(not array.size or (array.min() >= 0 and array.max() < stop))


def _no_other_methods(cls: type, state: dict[str, Any]) -> None:
    """Expect no attribute to hide a method, or to choose one that does not predict."""
    for name, value in state.items():
        _expect(not callable(getattr(cls, name, None)))
        if name.endswith(("response_method", "stack_method_")) and value is not None:
            _expect(set(np.atleast_1d(value)) <= _RESPONSES)


def _strings(state: Any) -> None:
    _array(state.utf8, np.uint8, None)
    _array(state.offsets, np.int64, None)
    n_characters = np.count_nonzero(state.utf8 & 0xC0 != 0x80)
    _expect(state.offsets[0] == 0 and state.offsets[-1] == n_characters)
    _expect((np.diff(state.offsets) >= 0).all())


def _vectorizer(state: Any) -> None:
    vocabulary = getattr(state, "vocabulary_", {})
    _indices(np.fromiter(vocabulary.values(), np.int64), len(vocabulary))


def _reference_crf(state: Any) -> None:
    _expect(not hasattr(state, "_tagger"))
    if hasattr(state, "model_"):
        from skfort.persistence._crfsuite import check_model  # Slow to import.

        check_model(state.model_)


def _crfsuite(state: Any) -> None:
    from skfort.persistence._crfsuite import ModelFile

    _expect(type(state.modelfile) is ModelFile and state._tagger is None)


def _feature_index(state: Any) -> None:
    _expect(_is(state.values, "ValueTable"))
    _array(state.keys, np.int32, None, 1 + features.MAX_PARTS)
    sizes = [len(template) for template in state.templates]
    _expect(sizes and sizes == sorted(sizes, key=lambda size: (size != 1, size)))
    _indices(state.keys[:, 0], len(sizes))


def _joined_columns(state: Any) -> None:
    for numbers in state.numbers:
        _array(numbers, np.int32, None)
        _indices(numbers, sum(map(len, state.numbers)))


def _numbered_columns(state: Any) -> None:
    for name in vars(state).keys() & {"vocabulary", "vocabulary_"}:
        _expect(_is(getattr(state, name), "Vocabulary"))


def _distributional_features(state: Any) -> None:
    if not hasattr(state, "_habits"):
        return
    _array(state._habits, np.int32, None)
    _indices(state._habits, len(features.HABITS))
    _array(state.clusters_, np.int32, None, None)
    for size, clusters in zip(state.n_clusters, state.clusters_, strict=False):
        _expect(size > 0)
        _indices(clusters, size)


def _piece_cutter(state: Any) -> None:
    _array(state.sizes, np.uint8, None)
    _array(state.scores, np.float32, len(state.sizes))
    _array(state.utf8, np.uint8, int(state.sizes.sum()))
    _expect(state.sizes.all() and not np.unpackbits(state.is_respelt)[ord("\n")])


def _subword_vectors(state: Any) -> None:
    if vars(state).keys() & {"_cutter", "_table", "_steps"}:
        _expect(_is(state._cutter, "PieceCutter"))
        _array(state._steps, np.float32, None)
        _array(state._table, np.uint8, len(state._cutter), -(-len(state._steps) // 2))


def _crf_model(state: Any) -> None:
    _array(state.classes, object, None)
    n_tags, width = len(state.classes), padded(len(state.classes))
    _expect(n_tags)
    _array(state.weights, np.float32, None, width)
    _array(state.transitions, np.float32, width + 2, width)
    _array(state.plain_masks, np.float32, n_tags + 1, width)
    for table in (state.weights, state.transitions, state.plain_masks):
        _expect(table.flags.c_contiguous)  # A row is read a vector at a time.


def _pruned_model(state: Any) -> None:
    _expect(not hasattr(state, "_parts_by_tag"))  # It would be used unchecked.
    _array(state.classes, object, None)
    _array(state.parts, object, None)
    n_tags, width = len(state.classes), padded(len(state.parts))
    _expect(n_tags and width and 0 < state.pruning[0] < LANES and state.pruning[1] > 0)
    _array(state.weights, np.float32, None, width)
    _array(state.pair_weights, np.float32, width, width)
    _array(state.biases, np.float32, n_tags)
    _array(state.slot_tags, np.int16, len(state.weights), None)
    _array(state.slot_weights, np.float32, *state.slot_tags.shape)
    _indices(state.slot_tags + 1, n_tags + 1)
    tables = state.weights, state.pair_weights, state.slot_tags, state.slot_weights
    _expect(all(table.flags.c_contiguous for table in tables))


def _key_table(state: Any) -> None:
    _array(state.keys, np.int64, None)
    _array(state.values, np.int64, len(state.keys))
    _expect((state.values >= 0).all())


def _values_below(table: Any, stop: int) -> None:
    _expect(_is(table, "KeyTable") and table.slots[:, 1].max() < stop)


def _stem_index(state: Any) -> None:
    _expect(_is(state.stems, "KeyTable") and _is(state.endings, "KeyTable"))
    _values_below(state.columns, len(state.names))


def _lemmatizer(state: Any) -> None:
    _array(state.weights, np.float32, None)
    _array(state.kinds, np.int64, None)
    _array(state.n_forms, np.int64, None)
    _array(state.list_starts, np.int64, None)
    _array(state.listed, np.int64, None, 2)
    _expect(len(state.weights) and _is(state.entries, "KeyTable"))
    _expect(type(state.prefixes) is list and type(state.additions) is list)
    _values_below(state.lemmas, len(state.n_forms))
    _values_below(state.lists, len(state.list_starts) - 1)
    _indices(state.list_starts, len(state.listed) + 1)
    _indices(state.listed[:, 0], len(state.additions))


def _adagrad(state: Any) -> None:
    _expect(not hasattr(state, "_room"))  # It would become the weights, unchecked.


def _crf_tagger(state: Any) -> None:
    if hasattr(state, "_model"):
        _expect(_is(state._model, "CRFModel") or _is(state._model, "PrunedModel"))
        _expect(len(state._model.weights) == sum(state._n_columns))


def _byte_rows(state: Any) -> None:
    _expect(not hasattr(state, "values"))  # They would be used unchecked.
    _array(state.codes, np.int8, None, None)
    _array(state.scales, np.float32, len(state.codes), 1)


def _fast_model(state: Any) -> None:
    _expect(_is(state.weights, "ByteRows") and _is(state.spellings, "ByteRows"))
    n_tags = state.weights.codes.shape[1]
    _expect(n_tags)
    _array(state.transitions, np.float32, padded(n_tags) + 2, padded(n_tags))
    _expect(state.transitions.flags.c_contiguous)
    shapes = taggers.layer_shapes(len(state.layers[0]), n_tags)
    _array(state.spellings.codes, np.int8, None, shapes[0][1])
    _expect(len(state.layers) == len(shapes))
    for layer, shape in zip(state.layers, shapes, strict=True):
        _array(layer, np.float32, *shape)


def _fast_tagger(state: Any) -> None:
    if hasattr(state, "_model"):
        _expect(
            _is(state._model, "FastModel") and _is(state.features_, "TokenFeatures")
        )
        _expect(_is(state.features_.index_, "FeatureIndex"))
        _expect(len(state._model.weights.codes) == len(state.features_.index_))
        _array(state.classes_, object, state._model.weights.codes.shape[1])
        n_components = len(state._model.layers[0])
        if n_components or state.vectors_ is not None:
            _expect(_is(state.vectors_, "SubwordVectorFeatures"))
            _expect(len(state.vectors_._steps) == n_components)


def _tag_dictionary(state: Any) -> None:
    _array(state.allowed, bool, len(state.words), len(state.classes))


def _dictionary_tagger(state: Any) -> None:
    if not hasattr(state, "transitions_"):
        return
    _expect(_is(state.dictionary_, "TagDictionary") and _is(state.words_, "Vocabulary"))
    n_tags = len(state.dictionary_.classes)
    _array(state.transitions_, np.float64, None, n_tags + 1, n_tags + 1)
    _expect(len(state.transitions_) in (1, n_tags + 1))
    _array(state.emissions_, np.float64, None, n_tags)
    # The lattice gives every word at least one tag.
    _expect(np.isfinite(state.emissions_).all())
    _expect((state.emissions_ > 0).any(axis=1).all())


def _hmm_tagger(state: Any) -> None:
    _dictionary_tagger(state)
    if hasattr(state, "transitions_"):
        emitted = state.emissions_ > 0
        emitted[:-1] &= state.dictionary_.permitted(list(state.words_))
        _expect(emitted[-1].all() and emitted.any(axis=1).all())


def _parser(state: Any) -> None:
    if hasattr(state, "tags_"):
        _expect(_is(state.tags_, "Vocabulary") and len(state.tags_) < 2**15 - 1)
        n_tags = len(state.tags_) + 1
        _array(state.root_scores_, np.float64, n_tags)
        _array(state.arc_scores_, np.float64, 2, 2, n_tags, n_tags)


CHECKS: dict[str, Callable[[Any], None]] = {
    "skfort.AdaGrad": _adagrad,
    "skfort.ByteRows": _byte_rows,
    "skfort.CRFModel": _crf_model,
    "skfort.CRFTagger": _crf_tagger,
    "skfort.ContrastiveParser": _parser,
    "skfort.ContrastiveTagger": _dictionary_tagger,
    "skfort.Describer": _numbered_columns,
    "skfort.DictFeatures": _numbered_columns,
    "skfort.DistributionalFeatures": _distributional_features,
    "skfort.FastModel": _fast_model,
    "skfort.FastTagger": _fast_tagger,
    "skfort.FeatureIndex": _feature_index,
    "skfort.HMMTagger": _hmm_tagger,
    "skfort.JoinedColumns": _joined_columns,
    "skfort.KeyTable": _key_table,
    "skfort.Lemmatizer": _lemmatizer,
    "skfort.PieceCutter": _piece_cutter,
    "skfort.PrunedModel": _pruned_model,
    "skfort.ReferenceCRF": _reference_crf,
    "skfort.StemIndex": _stem_index,
    "skfort.SubwordVectorFeatures": _subword_vectors,
    "skfort.TagDictionary": _tag_dictionary,
    "skfort.ValueTable": _strings,
    "skfort.Vocabulary": _strings,
    "skfort.WordTfidf": _numbered_columns,
    "sklearn.feature_extraction.DictVectorizer": _vectorizer,
    "sklearn.feature_extraction.text.CountVectorizer": _vectorizer,
    "sklearn_crfsuite.estimator.CRF": _crfsuite,
}
