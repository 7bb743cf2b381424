"""``skfort select``."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from skfort import io
from skfort._utils import final_estimator
from skfort.cli._documents import as_document, read_for_model
from skfort.cli._models import finds_entities, load_single_tagger
from skfort.cli._options import SPAN_FORMATS
from skfort.cli._outputs import check_output, output_format, tell
from skfort.cli._tag_entities import SpanTagger
from skfort.corpus import UPOS_TO_UNIVERSAL, Document, Sentence
from skfort.inspection import select_for_labeling

_WRITERS: dict[str, Any] = {
    "conll": io.write_conll,
    "conllu": io.write_conllu,
    "jsonl": io.write_jsonl,
}


def run(args: Namespace) -> None:
    """Write the sentences that are most worth labelling, with the model's labels."""
    path = Path(args.output).expanduser()
    if path.is_file() and path.stat().st_size:
        raise ValueError(
            f"{args.output} exists, and may hold someone's labels by now. Choose "
            "another name to write, or delete the file first."
        )
    if args.output_format != "brat":
        check_output(args.output, [*args.files, args.model])
    model = load_single_tagger(args)
    format = _format_for(args, model)
    finder: Any = model
    if format in SPAN_FORMATS and not finds_entities(model):
        finder = SpanTagger(model, Namespace(model=args.model, threshold=None))
    X = read_for_model(args, model)
    chosen = select_for_labeling(model, X, args.tokens)
    if chosen.empty:
        raise ValueError(f"The files have no sentence of up to {args.tokens} tokens.")
    samples = [X[at] for at in chosen["sentence"]]
    if finds_entities(model):
        places = zip(chosen["text"], chosen["sentence"], chosen["start"], strict=True)
        samples = [
            Document(
                text, language=X[at].language, meta={"document": at, "start": start}
            )
            for text, at, start in places
        ]
    elif format in SPAN_FORMATS:
        samples = [*map(as_document, samples)]
    elif format != "conllu":  # The other columns and the comments belong to the files.
        samples = [Sentence(s, language=s.language) for s in samples]
    write = _WRITERS.get(format, partial(io.write_spans, format=format))
    write(args.output, samples, finder.predict(samples))
    tell(f"Wrote {len(chosen):,} sentences of {chosen['n_tokens'].sum():,} tokens.")


def _format_for(args: Namespace, model: Any) -> Any:
    """Return the format to write, and refuse one that does not suit the model."""
    has_spans = getattr(final_estimator(model), "scheme_", None) or finds_entities(
        model
    )
    if args.output_format in SPAN_FORMATS:
        return args.output_format
    is_json = io.suffix_of(args.output) in (".json", ".jsonl")
    if has_spans and is_json and not args.output_format:
        return "prodigy"
    if finds_entities(model):
        raise ValueError(f"Entities are written as one of {', '.join(SPAN_FORMATS)}.")
    if (format := output_format(args)) not in _WRITERS:
        raise ValueError("End the output's name with .conll, .conllu or .jsonl.")
    if format == "conllu" and not {*model.classes_} <= UPOS_TO_UNIVERSAL.keys():
        raise ValueError("The model's tags are not UPOS. Write a .conll file instead.")
    return format
