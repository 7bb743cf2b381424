"""``skfort tag``."""

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tqdm import tqdm

from skfort.cli._inputs import identity, open_input
from skfort.cli._models import load_tagger
from skfort.cli._outputs import (
    check_output,
    check_rerun,
    open_output,
    output_format,
    output_name,
    tell,
)
from skfort.corpus import UPOS_TO_UNIVERSAL, Sentence
from skfort.io import Batch, TagWriter, suffix_of
from skfort.taggers import tag_stream


def run(args: Namespace) -> None:
    """Copy the files to the output, with the model's tags added."""
    if args.output == "-":
        args.output = None
    inputs = set(map(identity, args.files))
    in_place = args.output and identity(args.output) in inputs
    check_output(args.output, [args.model], None if in_place else "tagged file")
    is_redirected = not args.output and Path(output_name(None)).is_file()
    if is_redirected and identity(sys.stdout) in inputs:
        raise ValueError("Standard output is also an input. Name the output with -o.")
    tag_files(args, load_tagger(args))


def tag_files(args: Namespace, tagger: Any) -> None:
    """Tag the files with a loaded model, batch by batch."""
    writer = _make_writer(args, set(getattr(tagger, "classes_", ())))
    waiting: deque[Batch] = deque()

    def sentences() -> Iterator[list[Sentence]]:
        must_check_output = _may_be_meant_as_input(args)
        for path in args.files:
            if path == "-" and sys.stdin.isatty():
                tell("Type the text to tag, and end it with Ctrl-D.")
            with open_input(args, path, tagged=False) as corpus:
                if not writer.keeps(corpus.format):
                    check_output(args.output, [path])
                for batch in corpus.batches(meta=False):
                    if must_check_output and batch.X:
                        check_rerun(args, batch)
                        must_check_output = False
                    waiting.append(batch)
                    yield batch.X
        if must_check_output:
            check_rerun(args, None)

    with open_output(args.output) as output, _counter(bool(args.output)) as counter:
        for tags in tag_stream(tagger, sentences(), args.jobs):
            output.write(writer.render(waiting.popleft(), tags))
            output.flush()
            counter.update(sum(map(len, tags)))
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


def _may_be_meant_as_input(args: Namespace) -> bool:
    """Tell whether an existing file follows -o and no FILE precedes it."""
    order = [name for name in args.given if name in ("output", "files")]
    if not args.output or order[0] != "output":
        return False
    is_input = identity(args.output) in map(identity, args.files)
    return not is_input and Path(args.output).expanduser().exists()


def _may_replace_input(args: Namespace) -> bool:
    if not args.output or not Path(args.output).expanduser().exists():
        return False
    # What comes down a pipe may come from the output itself.
    is_piped = "-" in args.files
    return is_piped or identity(args.output) in map(identity, args.files)


def _counter(to_file: bool) -> Any:
    # A bar among the tagged lines would garble them.
    hidden = not sys.stderr.isatty() or (sys.stdout.isatty() and not to_file)
    return tqdm(unit=" tokens", unit_scale=True, leave=False, delay=1, disable=hidden)
