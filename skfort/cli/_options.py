"""The options and the types of values that subcommands share."""

import argparse
import codecs
from contextlib import suppress
from typing import Any

FORMATS = ("conll", "conllu", "jsonl", "pairs", "lines", "text", "html", "markdown")
OUTPUT_FORMATS = FORMATS[:3]
SPAN_FORMATS = ("doccano", "prodigy", "label-studio", "spacy", "brat")
ENTITY_FORMATS = ("spans", *SPAN_FORMATS)
_UNITS = ("code-points", "utf-16", "crlf", "utf-16-crlf", "graphemes", "bytes")


def add_top(command: argparse.ArgumentParser, what: str) -> None:
    command.add_argument(
        "--top",
        type=parse_count,
        default=20,
        metavar="N",
        help=f"print this many {what}",
    )


def parse_count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "FILE"}


def add_files(command: argparse.ArgumentParser, what: str, **options: Any) -> None:
    options.setdefault("nargs", "+")
    command.add_argument("files", metavar="FILE", help=what, **options)


def add_output(command: argparse.ArgumentParser, what: str, **options: Any) -> None:
    options.setdefault("metavar", "FILE")
    command.add_argument("-o", "--output", help=what, **options)


def add_output_format(
    command: argparse.ArgumentParser, for_entities: tuple[str, ...] = ()
) -> None:
    more = f". For entities by offset: {', '.join(for_entities)} (default: spans)"
    command.add_argument(
        "--output-format",
        choices=OUTPUT_FORMATS + for_entities,
        metavar="FORMAT",
        help=f"{', '.join(OUTPUT_FORMATS)}, for input that is in none of these "
        "(default: by the output's name, or else conll)" + more * bool(for_entities),
    )


def add_model(command: argparse.ArgumentParser, required: bool) -> None:
    command.add_argument(
        "-m", "--model", required=required, help="from 'skfort train' or skfort.save"
    )
    command.add_argument("--domain", help="for models that tell domains apart")
    add_trust(command)


def add_trust(command: Any) -> None:
    command.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="NAME",
        help="a function, class, file or encoder that the model may load",
    )


def add_set(command: argparse.ArgumentParser, whose: str) -> None:
    command.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"a parameter of {whose}. May be repeated",
    )


def add_metric(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--metric",
        choices=("auto", "f1", "accuracy"),
        default="auto",
        help="(default: auto, which is span F1 for span tags and else accuracy)",
    )


def add_jobs(command: argparse.ArgumentParser, what: str) -> None:
    command.add_argument(
        "--jobs", type=int, metavar="N", help=f"{what} at once; -1 is one per core"
    )


def add_plot(command: argparse.ArgumentParser, what: str) -> None:
    command.add_argument(
        "--plot", metavar="FILE", help=f"also draw {what}, as .png, .svg or .pdf"
    )


def parse_encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        problem = f"{name!r} is unknown. Give one such as utf-8, cp1252 or utf-16"
        raise argparse.ArgumentTypeError(problem) from None
    return name


def parse_probability(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text)) <= 1:
            return number
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1, like 0.8")


def parse_column(text: str) -> Any:
    if "," in text:
        return [parse_column(name) for name in map(str.strip, text.split(",")) if name]
    return int(text) if text.removeprefix("-").isdecimal() else text


def add_format_options(
    group: Any, prefix: str, column: str, spans: bool = True
) -> None:
    """Add the options that say how to read one kind of file, which may hold `spans`."""
    choices = FORMATS + SPAN_FORMATS * spans
    formats = (
        f"{', '.join(choices)}. 'lines' has one sentence per line, with spaces between "
        "its tokens, 'pairs' has them as word/TAG, and 'text' is raw (default: by the "
        "name, or else the first lines)"
    )
    tokens = "the words (default: the one named 'form', or the first without numbers)"
    group.add_argument(
        f"--{prefix}format",
        choices=choices,
        metavar="FORMAT",
        help="as --format" if prefix else formats,
    )
    for name, what in (
        ("column", column),
        ("token-column", "as --token-column" if prefix else tokens),
    ):
        group.add_argument(
            f"--{prefix}{name}", type=parse_column, metavar="COLUMN", help=what
        )
    if spans:
        units = f"what spans' offsets count: {', '.join(_UNITS)} (default: the tool's)"
        group.add_argument(
            f"--{prefix}unit",
            choices=_UNITS,
            metavar="UNIT",
            help="as --unit" if prefix else units,
        )


def add_reading(
    command: argparse.ArgumentParser,
    column: str = "the tags, by name or counted from 0 (default: 'upos' in conllu, "
    "'tags' in jsonl, and in conll the one named 'tag' or else the last). train and "
    "evaluate take several, as in upos,feats,lemma",
    spans: bool = True,
) -> None:
    group = command.add_argument_group(
        "reading", "A FILE may be gzipped, and - is standard input."
    )
    add_format_options(group, "", column, spans)
    group.add_argument(
        "--language",
        metavar="CODE",
        help="such as eng: for splitting raw text, and for multilingual models",
    )
    group.add_argument("--task", help="for models that know several")


def add_target(
    command: argparse.ArgumentParser, what: str, column: str, **options: Any
) -> None:
    group = command.add_argument_group("the target domain")
    group.add_argument("--target", **MANY, help=what, **options)
    add_format_options(group, "target-", column)


def add_logs(command: argparse.ArgumentParser) -> Any:
    group = command.add_argument_group("keystroke logs")
    group.add_argument(
        "--log-column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="a table's own name for press, release, key, typist... May be repeated",
    )
    group.add_argument(
        "--time-unit", choices=("s", "ms", "us", "ns"), help="of a table's times"
    )
    group.add_argument(
        "--window", metavar="TITLE", help="keep the keys typed in this window"
    )
    return group
