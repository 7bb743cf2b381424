"""``skfort train --parallel``."""

from argparse import Namespace
from typing import Any

from skfort._utils import InputError, Option
from skfort.cli._inputs import read_files
from skfort.corpus import SideData, flatten
from skfort.io import is_bible, read_parallel, read_parallel_bible
from skfort.signals import WordAligner


def check_parallel_options(args: Namespace, has_documents: bool) -> None:
    """Refuse options that would be ignored, before anything is read."""
    if args.parallel_language and not args.parallel:
        raise ValueError("--parallel-language goes with --parallel.")
    if args.trust_parallel and not args.parallel:
        raise ValueError("--trust-parallel goes with --parallel.")
    if not args.parallel:
        return
    if has_documents:
        raise ValueError("--parallel goes with tagged tokens, not with spans.")
    if args.target_column is not None:
        raise ValueError(
            "With --parallel, the target's tags are not learnt. Leave out "
            "--target-column."
        )
    if any(len(paths) > 2 for paths in args.parallel):
        raise ValueError(
            "--parallel takes a text and its translation, or one file with both. "
            "Repeat it for more texts, and name the tagged files before it."
        )


def parallel_params(args: Namespace) -> dict[str, SideData]:
    """Return the pairs and any target, as ``fit`` takes them."""
    pairs, links = flatten(_pairs(args, paths) for paths in args.parallel), None
    if args.trust_parallel:
        links = WordAligner(check_translations=False).fit(pairs).get_links(0)
    params = {"parallel": SideData(pairs, links)}
    if args.target:
        translated = Namespace(**vars(args) | {"language": args.parallel_language})
        text, _ = read_files(translated, args.target, "target_", tagged=False)
        params["target"] = SideData([words.replace(domain=None) for words in text])
    return params


def _pairs(args: Namespace, paths: list[str]) -> list[Any]:
    options: dict[str, Any] = {
        "source_language": args.language,
        "target_language": args.parallel_language,
        "encoding": args.encoding or "utf-8",
    }
    are_bibles = len(paths) == 2 and any(
        is_bible(p, options["encoding"]) for p in paths
    )
    read = read_parallel_bible if are_bibles else read_parallel
    try:
        return read(*paths, **options)
    except InputError as error:  # The reader's `target` is not --target.
        error.args = tuple(
            "a second file after --parallel" if part == Option("target") else part
            for part in error.args
        )
        raise
