"""Sentences, tags and token features: the data that every estimator shares."""

from skfort.corpus._documents import (
    Document,
    Documents,
    Span,
    SpanLists,
    check_documents,
    check_spans,
    holds_sentences,
    holds_spans,
)
from skfort.corpus._matrix import (
    NO_VALUES,
    SparseRows,
    TokenMatrix,
    name_columns,
    name_some_columns,
)
from skfort.corpus._ragged import (
    batches,
    count_by_sentence,
    flatten,
    neighbors,
    object_array,
    offsets_of,
    select_rows,
    sentence_of,
    span_positions,
    unflatten,
)
from skfort.corpus._sentences._language import language_code, language_name
from skfort.corpus._sentences._pairs import is_table, one_label_each, rows_by_pair
from skfort.corpus._sentences._passages import (
    document_of,
    is_in_document,
    passage_offsets,
)
from skfort.corpus._sentences._sentence import (
    Sentence,
    SideData,
    TextSource,
    check_side_data,
)
from skfort.corpus._sentences._validation import (
    FACTS,
    as_sentences,
    carried_domains,
    check_aligned,
    check_rows,
    check_sentences,
    check_tag_count,
    check_weights,
    named_columns,
    sentence_facts,
)
from skfort.corpus._tags._columns import column_roles, join_columns, split_columns
from skfort.corpus._tags._detection import (
    check_outside,
    detect_scheme,
    marks_spans,
    span_style,
)
from skfort.corpus._tags._dictionary import (
    UPOS_TO_UNIVERSAL,
    TagDictionary,
    build_dictionary,
    dilute_dictionary,
    to_universal_tags,
)
from skfort.corpus._tags._ids import are_tag_ids, name_tags, own_tag_names
from skfort.corpus._tags._labels import Labels, decode_tags, members_of, sorted_tags
from skfort.corpus._tags._notation import (
    are_span_tags,
    read_notation,
    split_tag,
    split_tags,
)
from skfort.corpus._tags._spans import (
    SCHEMES,
    Spans,
    check_scheme,
    complete_tag_set,
    convert_spans,
    decode_spans,
    find_spans,
    permitted_transitions,
    rewrite_spans,
    span_structure,
    tags_after_repair,
)
from skfort.corpus._types import Sentences, Tag, TagLists, Weights
from skfort.corpus._words._normalization import (
    UNSPACED_RANGES,
    Words,
    compose_sentence,
    fold_case,
    language_of,
    lower_case,
    lower_tokens,
)
from skfort.corpus._words._phrases import (
    Case,
    PhraseIndex,
    find_phrases,
    list_phrases,
    spell_as_phrases,
)
from skfort.corpus._words._vocabulary import Vocabulary, compose_accents

__all__ = [
    "UPOS_TO_UNIVERSAL",
    "Document",
    "Sentence",
    "SideData",
    "Span",
    "TokenMatrix",
    "build_dictionary",
    "check_sentences",
    "convert_spans",
    "detect_scheme",
    "dilute_dictionary",
    "flatten",
    "language_code",
    "lower_case",
    "name_tags",
    "object_array",
    "offsets_of",
    "to_universal_tags",
    "unflatten",
]
