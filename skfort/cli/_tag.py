"""``skfort tag``."""

import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

from skfort.cli._inputs import open_input
from skfort.cli._models import load_tagger
from skfort.cli._outputs import check_output, open_output, output_format, tell
from skfort.corpus import Sentence
from skfort.io import Batch, TagWriter
from skfort.taggers import tag_stream


def run(args: Namespace) -> None:
    """Copy the files to the output, with the model's tags added."""
    if args.output == "-":
        args.output = None
    check_output(args.output, [args.model])
    tag_files(args, load_tagger(args))


def tag_files(args: Namespace, tagger: Any) -> None:
    """Do all that follows the start-up."""
    writer = TagWriter(
        args.column, output_format(args), classes=getattr(tagger, "classes_", ())
    )
    waiting: deque[Batch] = deque()

    def sentences() -> Iterator[list[Sentence]]:
        for path in args.files:
            if path == "-" and sys.stdin.isatty():
                tell("Type the text to tag, and end it with Ctrl-D.")
            with open_input(args, path, tagged=False) as corpus:
                if not writer.keeps(corpus.format):
                    check_output(args.output, [path])
                for batch in corpus.batches(meta=False):
                    waiting.append(batch)
                    yield batch.X

    with open_output(args.output) as output, _counter(bool(args.output)) as counter:
        for tags in tag_stream(tagger, sentences(), args.jobs):
            output.write(writer.render(waiting.popleft(), tags))
            output.flush()
            counter.update(sum(map(len, tags)))


def _counter(to_file: bool) -> Any:
    # A bar among the tagged lines would garble them.
    hidden = not sys.stderr.isatty() or (sys.stdout.isatty() and not to_file)
    return tqdm(unit=" tokens", unit_scale=True, leave=False, delay=1, disable=hidden)
