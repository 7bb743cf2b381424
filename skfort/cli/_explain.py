"""``skfort explain``."""

from argparse import Namespace
from typing import Any

from skfort.cli._models import finds_entities, load_single_tagger
from skfort.cli._outputs import show
from skfort.corpus import Document
from skfort.inspection import explain
from skfort.io import split_text

_VERDICT: Any = "{word}: {tag} beats {runner_up} by {margin:.2f}"


def run(args: Namespace) -> None:
    """Print why each use of a word in the text gets its tag."""
    model, sentences = (
        load_single_tagger(args),
        split_text(args.text, language=args.language),
    )
    uses = [
        (s, at) for s in sentences for at, word in enumerate(s) if word == args.word
    ]
    if not uses:
        words = [word for sentence in sentences for word in sentence]
        raise ValueError(
            f"{args.word!r} is not among the text's words: {words!r:.200}."
        )
    for sentence, at in uses:
        if finds_entities(model):
            text = Document(args.text, language=args.language)
            table = explain(model, text, (sentence.offsets or [])[at][0])
        else:
            table = explain(model, sentence.replace(domain=args.domain), at)
        verdict = _VERDICT.format_map(table.attrs)
        rows = table.head(args.top).to_string(
            index=False, float_format="{:+.2f}".format
        )
        show(f"{verdict}\n\n{rows}\n")
