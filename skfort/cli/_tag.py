"""``skfort tag``."""

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skfort.cli._inputs import identity, open_input
from skfort.cli._models import (
    added_name,
    columns_of,
    finds_entities,
    load_tagger,
    places_among,
)
from skfort.cli._outputs import (
    check_output,
    check_rerun,
    counter,
    may_be_meant_as_input,
    open_output,
    output_format,
    output_name,
    tell_to_type,
)
from skfort.cli._tag_entities import asks_for_entities, tag_entities
from skfort.corpus import UPOS_TO_UNIVERSAL, Sentence
from skfort.io import Batch, TagWriter, suffix_of
from skfort.taggers import reads_documents, tag_batches, tag_stream


def run(args: Namespace) -> None:
    """Copy the files to the output, with the model's tags or entities added."""
    if args.output == "-":
        args.output = None
    inputs = set(map(identity, args.files))
    if args.output_format != "brat":
        check_output(args.output, [args.model])
    is_redirected = not args.output and Path(output_name(None)).is_file()
    if is_redirected and identity(sys.stdout) in inputs:
        raise ValueError("Standard output is also an input. Name the output with -o.")
    model = load_tagger(args)
    _check_columns(args, model)
    if asks_for_entities(args) or finds_entities(model):
        tag_entities(args, model)
        return
    in_place = args.output and identity(args.output) in inputs
    check_output(args.output, [], None if in_place else "tagged file")
    tag_files(args, model)


def _check_columns(args: Namespace, model: Any) -> None:
    """Give ``--column`` a place for each column of a model that fills several."""
    own, given = columns_of(model), args.column
    if own and asks_for_entities(args):
        raise ValueError("A model of several columns writes tokens, and not entities.")
    if own and given is None:
        args.column = [*map(added_name, own)]
        if _may_replace_input(args):
            raise ValueError(
                f"This could replace tags in {args.output}. To allow that, add "
                f"--column {','.join(args.column)}."
            )
    elif len(given if isinstance(given, list) else [given]) != len(own or [None]):
        raise ValueError(
            f"The model fills {f'the columns {own}' if own else 'one column'}. Give "
            "--column one place for each, or leave it out."
        )
    elif own:
        given = given if isinstance(given, list) else [given]
        places = places_among(given, own)
        args.column = [given[places.index(at)] for at in range(len(own))]


def tag_files(args: Namespace, tagger: Any) -> None:
    """Tag the files with a loaded model, batch by batch."""
    classes = () if columns_of(tagger) else getattr(tagger, "classes_", ())
    writer = _make_writer(args, set(classes))
    waiting: deque[Batch] = deque()
    needs_meta = reads_documents(tagger)
    # Someone who types expects an answer at once, not at the end of the document.
    tag = tag_batches if "-" in args.files and sys.stdin.isatty() else tag_stream

    def sentences() -> Iterator[list[Sentence]]:
        must_check_output = may_be_meant_as_input(args)
        for path in args.files:
            tell_to_type(path)
            with open_input(args, path, tagged=False) as corpus:
                if not writer.keeps(corpus.format):
                    check_output(args.output, [path])
                for batch in corpus.batches(meta=needs_meta):
                    if must_check_output and batch.X:
                        check_rerun(args, batch)
                        must_check_output = False
                    waiting.append(batch)
                    yield batch.X
        if must_check_output:
            check_rerun(args, None)

    with (
        open_output(args.output) as output,
        counter(bool(args.output), "tokens") as progress,
    ):
        for tags in tag(tagger, sentences(), args.jobs):
            output.write(writer.render(waiting.popleft(), tags))
            output.flush()
            progress.update(sum(map(len, tags)))
        output.write(writer.finish())


def _make_writer(args: Namespace, classes: set[Any]) -> TagWriter:
    """Keep a file named .conllu to ten columns, by replacing the UPOS of a copy."""
    plus = suffix_of(output_name(args.output)) != ".conllu"
    column, format = args.column, output_format(args)
    if not plus:
        format = format or "conllu"
        is_upos = bool(classes) and classes <= UPOS_TO_UNIVERSAL.keys()
        if column is None and is_upos and not _may_replace_input(args):
            column = "upos"
    return TagWriter(column, format, classes=classes, plus=plus)


def _may_replace_input(args: Namespace) -> bool:
    if not args.output or not Path(args.output).expanduser().exists():
        return False
    # What comes down a pipe may come from the output itself.
    is_piped = "-" in args.files
    return is_piped or identity(args.output) in map(identity, args.files)
