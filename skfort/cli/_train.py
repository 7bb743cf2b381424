"""``skfort train``."""

from argparse import Namespace
from collections import Counter
from typing import Any

import skfort
from skfort._utils import address_fit_params
from skfort.cli._columns import for_columns, names_only_lemmas
from skfort.cli._distill import (
    check_raw_text,
    make_distilled,
    show_agreement,
    start_of_target,
    streamed_target,
)
from skfort.cli._documents import (
    all_have_spans,
    read_annotated,
    read_texts,
    without_domains,
)
from skfort.cli._estimators import apply_settings, make_tagger
from skfort.cli._inputs import read_files, read_logs
from skfort.cli._outputs import check_output, tell
from skfort.cli._parallel import check_parallel_options, parallel_params
from skfort.cli._sources import (
    Sources,
    agree_on_types,
    gazetteer_files,
    make_sources,
    preview_sources,
    read_gold_or_raw,
    show_sources,
)
from skfort.corpus import Sentence, SideData, are_span_tags, flatten
from skfort.io import read_dictionary, split_documents
from skfort.persistence import check_replaceable

_METHOD_FOR = {
    "parallel": "parallel",
    "dictionary": "contrastive",
    "target": "robust",
    "keystrokes": "keystrokes",
}
_N_TAGS_SHOWN = 6
_N_PREVIEWED = 10_000  # Sentences of a target that may not fit in memory.


def run(args: Namespace) -> None:
    """Fit a tagger on the files, and save it."""
    side_files = [args.dictionary, *(args.target or ()), *(args.keystrokes or ())]
    side_files += [path for _, path in gazetteer_files(args)] + flatten(args.parallel)
    check_output(args.output, [*args.files, *side_files, args.teacher])
    check_replaceable(args.output)
    is_raw = all_have_spans(args, args.files)
    check_parallel_options(args, is_raw)
    sources = make_sources(args)
    if names_only_lemmas(args):
        args.column = [args.column]
    model, tagger = _choose_model(args, is_raw, sources)
    if args.dictionary:
        dictionary = read_dictionary(args.dictionary, encoding=args.encoding or "utf-8")
        if is_raw and not are_span_tags(set().union(*dictionary.values())):
            raise ValueError(
                f"With documents and spans, {args.dictionary} must give each word tags "
                "such as B-PER, I-PER and O. Put B- or I- before its entity types."
            )
        # Nothing is scored here, so the tagger may learn from any tags in the files.
        tagger.set_params(dictionary=dictionary, learn_from_y=True)
    if is_raw:
        _fit_recognizer(args, model, sources)
    else:
        _fit_tagger(args, tagger, sources)
    skfort.save(model, args.output)
    if sources and not args.teacher:
        show_sources((model.layers_[0].estimator_ if is_raw else model).label_model_)
    show_agreement(model)
    tell(f"Saved {args.output}.")


def _fit_tagger(args: Namespace, tagger: Any, sources: Sources) -> None:
    if sources:
        X, y, types = read_gold_or_raw(args)
        check_raw_text(args, y)
        agree_on_types(sources, types)
        if args.teacher:
            text = X + start_of_target(args, _N_PREVIEWED)
            preview_sources(tagger.teacher.sources, text)
    else:
        X, y = read_files(args, args.files, tagged=not args.dictionary)
    if isinstance(args.column, list):
        tagger.set_params(columns=args.column)
    params = {}
    if args.parallel:
        params = parallel_params(args)
    elif args.teacher and args.target and args.target_column is None:
        params["target"] = streamed_target(args, as_documents=False)
    elif args.target:
        params["target"] = _target_sentences(args)
    if args.keystrokes:
        params["keystrokes"] = SideData(read_logs(args, args.keystrokes))
    tell(f"Fitting {type(tagger).__name__} on {_describe(X, y)}.")
    tagger.fit(X, y, **address_fit_params(tagger, params))


def _fit_recognizer(args: Namespace, recognizer: Any, sources: Sources) -> None:
    if args.keystrokes:
        raise ValueError("--keystrokes goes with tagged tokens, not with spans.")
    X, y = read_annotated(args, args.files, may_be_raw=bool(sources))
    counts = Counter(label for *_, label in flatten(y))
    check_raw_text(args, y if counts else None)
    agree_on_types(sources, counts)
    if sources and args.teacher:
        text = flatten(split_documents([*X])) + start_of_target(args, _N_PREVIEWED)
        preview_sources(recognizer.tagger.teacher.sources, text)
    if not args.target:
        target = None
    elif args.teacher and args.target_column is None:
        target = streamed_target(args, as_documents=True)
    elif args.target_column is None:
        target = SideData(read_texts(args, args.target, "target_"))
    elif all_have_spans(args, args.target, "target_"):
        documents, spans = read_annotated(args, args.target, "target_")
        target = SideData(without_domains(documents), spans)
    else:
        target = _target_sentences(args)
    shown = [label for label, _ in counts.most_common(_N_TAGS_SHOWN)]
    tell(
        f"Fitting EntityRecognizer({type(recognizer.tagger).__name__}) on {len(X):,} "
        f"documents with {counts.total():,} spans"
        + (f", such as {str(shown)[1:-1]}." if shown else ".")
    )
    recognizer.fit(X, y if counts else None, target=target)


def _target_sentences(args: Namespace) -> SideData:
    text, known = read_files(args, args.target, "target_", tagged=False)
    # Without its domains, all of the target is adapted to.
    return SideData([sentence.replace(domain=None) for sentence in text], known)


def _choose_model(args: Namespace, is_raw: bool, sources: Sources) -> tuple[Any, Any]:
    """Return the model and its tagger, which must have a use for all the data given."""
    given = [name for name in _METHOD_FOR if getattr(args, name)]
    leading = [name for name in ("teacher", "gazetteer", "regex") if vars(args)[name]]
    if leading and (others := [name for name in given if name != "target"]):
        raise ValueError(f"--{leading[0]} cannot be combined with --{others[0]}.")
    if args.teacher is not None:
        tagger = make_distilled(args, sources)
    elif sources:
        tagger = skfort.WeakTagger(sources, args.method and make_tagger(args.method))
    else:
        tagger = make_tagger(args.method or (_METHOD_FOR[given[0]] if given else "crf"))
    model = skfort.EntityRecognizer(tagger) if is_raw else tagger
    # The default student is made from the other settings, so its own come last.
    apply_settings([model], sorted(args.set, key=lambda s: s.startswith("student__")))
    if isinstance(args.column, list):
        if is_raw:
            raise ValueError(
                "Documents with spans have no columns. Leave out --column."
            )
        model = tagger = for_columns(args, tagger)
    for name in given:
        if not (name in tagger.get_params() or address_fit_params(tagger, {name: 0})):
            raise ValueError(
                f"{type(tagger).__name__} has no use for --{name}. Leave it out, or "
                f"choose --method {_METHOD_FOR[name]}."
            )
    return model, tagger


def _describe(X: list[Sentence], y: Any) -> str:
    """Describe the corpus's size and first tags, so that a wrong column is noticed."""
    size = f"{len(X):,} sentences of {sum(map(len, X)):,} tokens"
    tags = [tag for tag in flatten((y or [])[:100]) if isinstance(tag, str | tuple)]
    shown = list(dict.fromkeys(tags))[:_N_TAGS_SHOWN]
    return f"{size}, with tags such as {str(shown)[1:-1]}" if shown else size
