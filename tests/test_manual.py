"""The manual forgets nothing. Its build checks the links, and doctest its examples."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

import skfort
import skfort.datasets

ROOT = Path(__file__).parents[1]
DOC = ROOT / "doc"

# What the packages export only to each other. Any other export belongs in doc/api.rst.
INTERNAL = {
    "cli": "main run",
    "corpus": """
        FACTS Labels NO_VALUES SCHEMES Spans SparseRows TagDictionary Vocabulary Words
        address_fit_params are_span_tags are_tag_ids as_list as_pandas as_sentences
        batches carried_domains check_aligned check_number check_option check_outside
        check_positive check_rows check_scheme check_side_data check_tag_count
        check_weights collector_paused complete_tag_set compose_accents compose_sentence
        count_by_sentence decode_spans decode_tags factorize find_phrases find_spans
        fold_case is_table language_name language_of list_phrases lower_tokens
        marks_spans members_of name_columns named_columns neighbors one_label_each
        own_tag_names pack_strings permitted_transitions read_notation require
        rewrite_spans rows_by_pair select_rows sentence_facts sentence_of sorted_tags
        span_style spell_as_phrases split_tag split_tags tags_after_repair
        unpack_strings
    """,
    "features": """
        HABITS MAX_PARTS SentenceInputMixin check_matrix check_widths ready_features
        side_by_side TargetRelayMixin feature_steps featurized_like fit_features
        respelt_like
    """,
    "io": "ADDED_COLUMN TITLES find_column format_of suffix_of",
    "metrics": "check_heads choose_metric true_answers",
    "model_selection": """
        address_fit_params check_shots fingerprint_labelled has_label is_whole_corpus
        refuse_leak repeats_training_set
    """,
    "neural": "Task batches_by_length",
    "parallel": "count_jobs run_jobs run_threads runs_here",
    "persistence": "check_replaceable",
    "plot": "MARKERS add_legend",
    "signals": "TimedWords",
    "taggers": """
        CRFModel DictionaryTaggerMixin FeaturesMixin Problem Text WORD_PATTERN
        count_samples fit_weighted join_samples labeler_tags last_step progress
        select_labelled_target target_params target_sentences training_labels
        without_domains SideLabelsMixin refusing_leaks relayed_target reusable
        scheme_for_scoring score_by_scheme scored_against standard_text
        has_usual_features
    """,
}
PACKAGES = [
    module.name
    for module in pkgutil.iter_modules(skfort.__path__)
    if not module.name.startswith("_")
]


def read(path):
    return path.read_text("utf-8")


@pytest.mark.parametrize("package", PACKAGES)
def test_every_export_is_either_in_the_api_or_internal(package):
    exports = set(getattr(import_module(f"skfort.{package}"), "__all__", []))
    api = read(DOC / "api.rst")
    listed = set(re.findall(rf"skfort\.{package}\.(\w+)", api))
    listed |= set(re.findall(r"``(\w+_scorer)``", api))
    assert exports - listed == set(INTERNAL.get(package, "").split())


def test_every_dataset_is_on_its_page():
    listed = set(re.findall(r"`(\w+)[`(]", read(DOC / "datasets.md")))
    assert set(skfort.datasets.__all__) - listed == set()


def test_the_readme_links_to_every_page():
    pages = {path.name for path in DOC.glob("*.md")}
    pages -= {"index.md", "changelog.md", "contributing.md"}
    assert pages - set(re.findall(r"doc/(\w+\.md)", read(ROOT / "README.md"))) == set()


def test_the_layer_map_has_every_package():
    rows = re.findall(
        r"^\| (?:\d )?\| (.*?) \|", read(ROOT / "CONTRIBUTING.md"), re.MULTILINE
    )
    assert set(PACKAGES) - set(re.findall(r"`(\w+)`", "".join(rows))) == set()
