"""``skfort tag``, when it finds entities in raw text."""

import re
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from skfort._utils import final_estimator
from skfort.cli._entity_writers import Tagged, write_entities
from skfort.cli._models import finds_entities
from skfort.cli._options import ENTITY_FORMATS
from skfort.cli._outputs import (
    check_output,
    may_be_meant_as_input,
    start_of,
    tell_to_type,
)
from skfort.corpus import FACTS, Span, are_span_tags, flatten, offsets_of
from skfort.io import (
    DocumentPart,
    FormatError,
    format_of,
    split_documents,
    stream_documents,
)
from skfort.taggers import candidate_spans, choose_spans, tag_stream

_SCORED_SPAN = re.compile(  # In our own format, Prodigy's and Label Studio's.
    r'"confidence": |(?:"label":"[^"]*","text":"(?:[^"\\]|\\.)*"|"\]\}),"score":'
)
_SPAN_LIST = re.compile(r'"(?:spans|predictions)":')
_BY_A_PERSON = re.compile(r'"(?:answer|annotations|completions)":')


def asks_for_entities(args: Namespace) -> bool:
    """Tell whether the options ask for spans by offset, and not for tags."""
    return args.output_format in ENTITY_FORMATS or args.threshold is not None


def tag_entities(args: Namespace, model: Any) -> None:
    """Write each document of the files with the entities that the model finds."""
    format = _output_format(args)
    _check_output(args, format)
    if finds_entities(model):
        if args.threshold is not None:
            final_estimator(model).threshold = args.threshold
    else:
        model = SpanTagger(model, args)
    write_entities(args.output, format, _find(args, model))


def _find(args: Namespace, model: Any) -> Iterator[Tagged]:
    waiting: deque[list[DocumentPart]] = deque()
    facts = {fact: getattr(args, fact) for fact in FACTS}

    def texts() -> Iterator[Any]:
        for path in args.files:
            tell_to_type(path)
            source = sys.stdin.buffer if path == "-" else path
            encoding = args.encoding or "utf-8"
            for parts in stream_documents(source, args.format, encoding, facts):
                waiting.append(parts)
                yield [part.text for part in parts]

    for spans in tag_stream(model, texts(), args.jobs):
        yield list(zip(waiting.popleft(), spans, strict=True))


class SpanTagger:
    """Lets a tagger of tokens give spans by character offset."""

    def __init__(self, tagger: Any, args: Namespace) -> None:
        if isinstance(tagger, SimpleNamespace):
            raise ValueError(
                "A multi-task model gives entities by offset only for its main task. "
                "Leave out --task, or else --threshold and --output-format."
            )
        classes = getattr(tagger, "classes_", ())
        if not (
            getattr(final_estimator(tagger), "scheme_", None) or are_span_tags(classes)
        ):
            raise ValueError(
                f"The tags of {args.model} mark no spans, so it finds no entities. "
                "Leave out --threshold and --output-format."
            )
        self._tagger, self._threshold = tagger, args.threshold

    def predict(self, documents: list[str]) -> list[list[Span]]:
        groups = split_documents(documents)
        results: list[list[Span]] = [[] for _ in documents]
        if not (sentences := flatten(groups)):
            return results
        found, names = candidate_spans(self._tagger, sentences, self._threshold is None)
        found = choose_spans(found, self._threshold)
        bounds = np.concatenate([sentence.source.bounds for sentence in sentences])
        first_tokens = offsets_of(sentences)[offsets_of(groups)]
        for owner, start, end, (_, _, kind, _, confidence) in zip(
            (first_tokens.searchsorted(found["start"], "right") - 1).tolist(),
            bounds[found["start"], 0].tolist(),
            bounds[found["stop"] - 1, 1].tolist(),
            found.tolist(),
            strict=True,
        ):
            text = documents[owner][start:end]
            results[owner].append(Span(start, end, names[kind], text, confidence))
        return results


def _output_format(args: Namespace) -> str:
    if args.column is not None or args.token_column is not None:
        raise ValueError(
            "Entities by offset have no columns. Leave out --column and --token-column."
        )
    formats = {args.output_format, format_of(args.output or "")}
    if formats & {"conll", "conllu"}:
        raise ValueError(
            "Entities by offset cannot be written as columns. Name the output .jsonl, "
            f"or give --output-format one of {', '.join(ENTITY_FORMATS)}."
        )
    return str(args.output_format if args.output_format in ENTITY_FORMATS else "spans")


def _looks_predicted(start: str) -> bool:
    """Tell whether a file starts with scored spans, and no verdict of an annotator."""
    if _BY_A_PERSON.search(start) or not _SPAN_LIST.search(start):
        return False
    n_scored = len(_SCORED_SPAN.findall(start))
    # The last of many spans may be cut off before its score.
    return start.count('"start":') <= n_scored + bool(n_scored)


def _check_output(args: Namespace, format: str) -> None:
    """Refuse to replace an input, or a file that is not plainly meant as the output."""
    target = Path(args.output or "").expanduser()
    if format == "brat":
        if not args.output or (
            target.exists() and (target.is_file() or any(target.iterdir()))
        ):
            raise ValueError("For brat, give -o the name of a new or empty folder.")
        return
    check_output(args.output, [args.model, *args.files], "file of entities")
    if not (args.output and target.exists()):
        return
    folders = {Path(path).expanduser().resolve() for path in args.files}
    if not folders.isdisjoint(target.resolve().parents):
        raise ValueError(
            f"{args.output} would be overwritten, and it is in a folder of the input. "
            "Choose another name to write."
        )
    is_piped = args.files == ["-"] and not sys.stdin.isatty()
    with suppress(FormatError):
        start = start_of(args.output)
        if not start or _looks_predicted(start):
            return
    # What comes down a pipe may come from the output itself.
    if is_piped or may_be_meant_as_input(args):
        raise ValueError(
            f"{args.output} would be overwritten, and it does not look like predicted "
            "entities. Choose another name to write, or delete the file first."
        )
