"""Sentences, tags and token features: the data that every estimator shares."""

from skfort.corpus._dictionary import (
    UPOS_TO_UNIVERSAL,
    TagDictionary,
    build_dictionary,
    compose_accents,
    dilute_dictionary,
    to_universal_tags,
)
from skfort.corpus._labels import Labels, decode_tags, sorted_tags
from skfort.corpus._language import language_code, language_name
from skfort.corpus._matrix import NO_VALUES, SparseRows, TokenMatrix, name_columns
from skfort.corpus._optional import require
from skfort.corpus._pairs import rows_by_pair
from skfort.corpus._parameters import check_number, check_option
from skfort.corpus._ragged import (
    batches,
    flatten,
    object_array,
    offsets_of,
    select_rows,
    sentence_of,
    unflatten,
)
from skfort.corpus._sentence import (
    Sentence,
    SideData,
    check_side_data,
    collector_paused,
)
from skfort.corpus._spans import (
    SCHEMES,
    Spans,
    are_span_tags,
    check_scheme,
    complete_tag_set,
    convert_spans,
    detect_scheme,
    find_spans,
    marks_spans,
    permitted_transitions,
    rewrite_spans,
    split_tag,
)
from skfort.corpus._validation import (
    FACTS,
    as_sentences,
    carried_domains,
    check_aligned,
    check_rows,
    check_sentences,
    check_tag_count,
    check_weights,
    sentence_facts,
)
from skfort.corpus._vocabulary import Vocabulary, factorize

__all__ = [
    "FACTS",
    "NO_VALUES",
    "SCHEMES",
    "UPOS_TO_UNIVERSAL",
    "Labels",
    "Sentence",
    "SideData",
    "Spans",
    "SparseRows",
    "TagDictionary",
    "TokenMatrix",
    "Vocabulary",
    "are_span_tags",
    "as_sentences",
    "batches",
    "build_dictionary",
    "carried_domains",
    "check_aligned",
    "check_number",
    "check_option",
    "check_rows",
    "check_scheme",
    "check_sentences",
    "check_side_data",
    "check_tag_count",
    "check_weights",
    "collector_paused",
    "complete_tag_set",
    "compose_accents",
    "convert_spans",
    "decode_tags",
    "detect_scheme",
    "dilute_dictionary",
    "factorize",
    "find_spans",
    "flatten",
    "language_code",
    "language_name",
    "marks_spans",
    "name_columns",
    "object_array",
    "offsets_of",
    "permitted_transitions",
    "require",
    "rewrite_spans",
    "rows_by_pair",
    "select_rows",
    "sentence_facts",
    "sentence_of",
    "sorted_tags",
    "split_tag",
    "to_universal_tags",
    "unflatten",
]
