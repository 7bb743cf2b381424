"""The options of every subcommand, and their help."""

import argparse
import codecs
from contextlib import suppress
from textwrap import dedent, indent
from typing import Any, NoReturn

from skfort import __version__

FORMATS = ("conll", "conllu", "jsonl", "pairs", "lines", "text", "html", "markdown")
OUTPUT_FORMATS = FORMATS[:3]
SPAN_FORMATS = ("doccano", "prodigy", "label-studio", "spacy", "brat")
ENTITY_FORMATS = ("spans", *SPAN_FORMATS)
_UNITS = ("code-points", "utf-16", "crlf", "utf-16-crlf", "graphemes", "bytes")
METHODS = {
    "crf": "CRFTagger",
    "fast": "FastTagger",
    "encoder": "EncoderTagger",
    "hmm": "HMMTagger",
    "contrastive": "ContrastiveTagger",
    "robust": "DomainRobustTagger",
    "bilstm": "BiLSTMTagger",
    "keystrokes": "KeystrokeMTLChunker",
    "parallel": "ParallelTextTagger",
}


class _StoreOnce(argparse.Action):
    """Refuses a second value, with which argparse would silently replace the first."""

    def __call__(
        self, parser: Any, args: Any, value: Any, option: str | None = None
    ) -> None:
        first = vars(args).setdefault("given", {}).setdefault(self.dest, value)
        if first != value:
            parser.error(f"{option} takes one value, not both {first!r} and {value!r}")
        setattr(args, self.dest, value)


class _CommandParser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(formatter_class=layout, allow_abbrev=False, **options)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"skfort: error: {message}. See '{self.prog} --help'.\n")


def make_parser() -> argparse.ArgumentParser:
    """Return the parser of the whole command."""
    parser = _CommandParser(
        prog="skfort",
        description="Train, run and compare taggers that learn from fortuitous data.",
        epilog=_examples("""
            skfort train train.conllu -o pos.skops
            echo "The dog sleeps." | skfort tag -m pos.skops
            skfort evaluate -m pos.skops test.conllu
            skfort tag --help"""),
    )
    parser.add_argument("--version", action="version", version=f"skfort {__version__}")
    commands = parser.add_subparsers(
        title="commands", dest="command", metavar="COMMAND", required=True
    )
    inspecting = _show, _explain, _audit, _select, _signal
    for add in (_train, _tag, _evaluate, _benchmark, _shift, _pauses, *inspecting):
        summary, _, examples = _HELP[add.__name__[1:]].partition("\n")
        command = commands.add_parser(
            add.__name__[1:],
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=_examples(examples),
        )
        add(command)
        command.add_argument(
            "--encoding",
            type=_encoding,
            help="of the input (default: utf-8, or what a web page declares)",
        )
        command.add_argument(
            "--traceback", action="store_true", help="show where an error arose"
        )
        command.usage = f"%(prog)s {command.get_default('synopsis')} [options]"
    return parser


_HELP = {
    "train": """fit a tagger and save it
        skfort train train.conllu -o pos.skops
        skfort train doccano-export.jsonl -o entities.skops
        skfort train train.conll --column 1 --set l2=0.5 -o pos.skops
        skfort train book.txt --dictionary words.tsv -o pos.skops
        skfort train raw.txt --gazetteer BRAND=brands.txt -o brands.skops
        skfort train news.conll --target tweets.txt -o tweets.skops
        skfort train few.conll --target raw.txt \\
            --teacher FacebookAI/roberta-base -o student.skops
        skfort train english.conllu --parallel en.txt wo.txt -o wolof.skops
        skfort train chunks.conll --keystrokes logs/ -o chunks.skops""",
    "tag": """add tags to text, or find its entities, with a saved model
        echo "The dog sleeps." | skfort tag -m pos.skops
        skfort tag -m pos.skops book.txt -o book.conllu
        skfort tag -m entities.skops letters/ --threshold 0.8 -o found.jsonl
        skfort tag -m pos.skops --format lines < sentences.txt
        skfort tag -m pos.skops corpus.conllu --column upos -o corpus.conllu""",
    "evaluate": """score a model, or a file of predictions, against gold tags or spans
        skfort evaluate test.conllu -m pos.skops
        skfort evaluate brat-folder/ -m entities.skops
        skfort evaluate test.conll --predicted tagged.conll
        skfort evaluate tagged.conll --column 2 --predicted-column 3""",
    "benchmark": """compare methods with baselines on domains that they have not seen
        skfort benchmark news.conllu blogs.conllu tweets.conllu --report out.html
        skfort benchmark news.conll --target tweets.conll --method crf --method robust
        skfort benchmark all.conllu --method "crf(l2=1)" --method crf --jobs 2""",
    "shift": """show how a target's text differs from the training data
        skfort shift news.conllu --target tweets.txt --plot map.png
        skfort shift news.conllu --column upos --target tweets.conllu \\
            --target-column upos""",
    "pauses": """turn keystroke logs into words that are labelled by their pauses
        skfort pauses logs/ -o words.conll
        skfort pauses logs.csv --set scheme=threshold --set threshold=300
        skfort pauses logs.zip --summary --plot pauses.png""",
    "show": """write a page of coloured tags or spans, with a model's errors
        skfort show train.conll -o train.html
        skfort show letter.txt -m names.skops -o letter.html
        skfort show test.conll -m names.skops --errors -o errors.html""",
    "explain": """say why a model gives a word its tag
        skfort explain -m pos.skops "Time flies like an arrow." flies""",
    "audit": """list the labels that are probably wrong
        skfort audit train.conll
        skfort audit doccano-export.jsonl -o doubts.csv""",
    "select": """choose the sentences to label next, and pre-annotate them
        skfort select raw.txt -m names.skops --tokens 2000 -o next.jsonl
        skfort select raw.txt -m pos.skops --tokens 2000 -o next.conllu""",
    "signal": """measure what pauses, gaze or links tell about the tags
        skfort signal read.conll --column chunk --signal gaze
        skfort signal logs/ --tags-from best.skops -m small.skops""",
}


def _examples(lines: str) -> str:
    return "examples:\n" + indent(dedent(lines).strip("\n"), "  ")


def _train(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... -o MODEL")
    _files(
        command,
        "tagged sentences or documents with spans. With --dictionary, --gazetteer or "
        "--regex, raw text will do",
    )
    _output(command, "where to save the model", metavar="MODEL", required=True)
    command.add_argument(
        "--method",
        help=f"{', '.join(METHODS)} (default: parallel with --parallel, contrastive "
        "with --dictionary, robust with --target, keystrokes with --keystrokes, and "
        "otherwise crf). With "
        "--teacher it is the student (default: fast). Otherwise, with --gazetteer or "
        "--regex it is what learns from them",
    )
    _set(command, "the tagger, such as l2=0.5 or 'features=TokenFeatures(window=3)'")
    command.add_argument(
        "--dictionary",
        metavar="FILE",
        help="words and their possible tags. Tags in the text are then read only if "
        "--column is given",
    )
    _reading(command)
    _target(command, "text to adapt to", "tags to train on too (default: none)")
    group = command.add_argument_group(
        "gazetteers and patterns", "Both may be repeated."
    )
    group.add_argument(
        "--gazetteer",
        action="append",
        default=[],
        metavar="[TYPE=]FILE",
        help="names to learn from: one on each line, a table of names and types, or "
        "spaCy's patterns. TYPE becomes the type of them all",
    )
    group.add_argument(
        "--regex",
        action="append",
        default=[],
        metavar="TYPE=PATTERN",
        help=r"a regular expression for names of a type, such as 'SKU=[A-Z]\d{4}'",
    )
    group = command.add_argument_group("a new language")
    group.add_argument(
        "--parallel",
        action="append",
        nargs="+",
        default=[],
        metavar="FILE",
        help="a text in the language of the tagged files, then its translation: two "
        "files whose lines match, two Bibles, or one file of pairs. May be repeated",
    )
    group.add_argument(
        "--parallel-language",
        metavar="CODE",
        help="such as wol: the language of the translation, and of any --target",
    )
    group.add_argument(
        "--trust-parallel",
        action="store_true",
        help="accept pairs that seem shifted, or not to be translations",
    )
    group = command.add_argument_group("distillation")
    group.add_argument(
        "--teacher",
        metavar="MODEL",
        help="tags the target for a fast student: an encoder's name or folder, which "
        "is first fine-tuned on FILE, or a saved tagger, which is used as it is",
    )
    _trust(group)
    _logs(command).add_argument(
        "--keystrokes", **_MANY, help="logs whose pauses a chunker also learns"
    )


def _tag(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="-m MODEL [FILE...]")
    _files(command, "the text (default: standard input)", nargs="*", default=["-"])
    _model(command, required=True)
    _output(
        command,
        "the file to write. It may be the input, if that holds columns or JSON "
        "(default: standard output)",
    )
    _output_format(command, ENTITY_FORMATS)
    command.add_argument(
        "--threshold",
        type=_probability,
        metavar="P",
        help="write entities by offset, with at least this confidence, from 0 to 1",
    )
    _jobs(command, "batches to tag")
    _reading(
        command,
        "where the tags go, by name or counted from 0. What it holds is replaced "
        "(default: an empty UPOS column or 'tags' key, or else a new last column "
        "named 'predicted'. A copy named .conllu gets them in UPOS. A model of several "
        "columns fills those)",
        spans=False,
    )


def _evaluate(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... (-m MODEL | --predicted FILE...)")
    _files(command, "sentences with gold tags, or documents with gold spans")
    _model(command, required=False)
    _output(command, "also save the table as CSV")
    _metric(command)
    command.add_argument(
        "--mode",
        choices=("conlleval", "strict"),
        default="conlleval",
        help="whether a badly opened span counts (default: conlleval, where it does)",
    )
    _reading(command)
    group = command.add_argument_group("predictions from a file")
    group.add_argument(
        "--predicted",
        **_MANY,
        help="the same text, split in any way. One file for each gold file",
    )
    _format_options(
        group,
        "predicted-",
        "the predicted tags, which may be in the gold file (default: the column that "
        "'skfort tag' added, or else --column)",
    )


def _benchmark(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    _files(
        command,
        "tagged sentences, or documents with spans. Each file is a domain, unless "
        "'# domain =' comments say otherwise. Each domain is held out in turn; a "
        "single one gives five folds",
    )
    _output(command, "also save the table as CSV")
    command.add_argument(
        "--report", metavar="FILE", help="also write an HTML page with plots and errors"
    )
    command.add_argument(
        "--method",
        action="append",
        help="as for 'skfort train', or with parameters, as in 'crf(l2=1)'. May be "
        "repeated (default: crf and robust)",
    )
    command.add_argument(
        "--baseline",
        action="append",
        metavar="METHOD",
        help="replaces the baselines, which are most-frequent and the slow "
        "sklearn-crfsuite. May be repeated. P-values refer to the last",
    )
    _set(command, "every method that has it")
    _metric(command)
    _jobs(command, "fits to run")
    _reading(command)
    _target(
        command,
        "hold out only these, and train on all of FILE",
        "the gold tags (default: as for --column)",
    )


def _shift(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... --target FILE...")
    _files(command, "the training data")
    _plot(command, "a map of the files")
    _reading(command, "tags to compare with --target-column (default: none)")
    _target(command, "the text to compare it with", "its tags", required=True)


def _pauses(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    command.add_argument(
        "files", nargs="+", metavar="FILE", help="logs, or folders or archives of them"
    )
    _output(command, "for the labelled words (default: standard output)")
    _output_format(command)
    command.add_argument(
        "--summary", action="store_true", help="print one row per typist, not the words"
    )
    _plot(command, "each typist's pauses")
    _set(command, "PauseLabeler, such as scheme=threshold")
    _logs(command)


def _show(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... -o PAGE")
    _files(command, "the text, with any labels")
    _model(command, required=False)
    _output(command, "the page, as .html", required=True)
    for name, what in {
        "compare": "mark where the model differs from the files' labels",
        "errors": "the same, and show only the sentences in which it does",
    }.items():
        command.add_argument(f"--{name}", action="store_true", help=what)
    command.add_argument("--table", metavar="FILE", help="also list the errors, as CSV")
    _plot(command, "which labels are taken for which")
    _reading(command)


def _explain(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="-m MODEL TEXT WORD")
    command.add_argument("text", metavar="TEXT", help="a sentence or a few")
    command.add_argument("word", metavar="WORD", help="one of its words")
    _model(command, required=True)
    _top(command, "reasons")
    command.add_argument("--language", metavar="CODE", help="such as eng")


def _audit(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    _files(command, "tagged sentences, or documents with spans")
    _output(command, "also list every doubtful place, as CSV")
    command.add_argument("--method", help="a further tagger to judge with, as in train")
    _top(command, "places")
    _reading(command)


def _select(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... -m MODEL --tokens N -o FILE")
    _files(command, "the unlabelled text")
    _model(command, required=True)
    command.add_argument(
        "--tokens", type=_count, required=True, metavar="N", help="the most to choose"
    )
    _output(command, "a new file, or a folder for brat", required=True)
    command.add_argument(
        "--output-format",
        choices=OUTPUT_FORMATS + SPAN_FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(OUTPUT_FORMATS + SPAN_FORMATS)} (default: by the output's "
        "name, and prodigy for spans in JSON)",
    )
    _reading(command)


def _signal(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    _files(command, "tagged files with signals in their columns, or keystroke logs")
    command.add_argument(
        "--signal",
        type=_column,
        action="append",
        metavar="COLUMN",
        help="a signal's column. May be repeated (default for logs: all their signals)",
    )
    command.add_argument(
        "--tags-from", metavar="MODEL", help="your best tagger, to tag keystroke logs"
    )
    _model(command, required=False)
    _reading(command, spans=False)
    _logs(command)


def _top(command: argparse.ArgumentParser, what: str) -> None:
    command.add_argument(
        "--top", type=_count, default=20, metavar="N", help=f"print this many {what}"
    )


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


_MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "FILE"}


def _files(command: argparse.ArgumentParser, what: str, **options: Any) -> None:
    options.setdefault("nargs", "+")
    command.add_argument("files", metavar="FILE", help=what, **options)


def _output(command: argparse.ArgumentParser, what: str, **options: Any) -> None:
    options.setdefault("metavar", "FILE")
    command.add_argument("-o", "--output", help=what, **options)


def _output_format(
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


def _model(command: argparse.ArgumentParser, required: bool) -> None:
    command.add_argument(
        "-m", "--model", required=required, help="from 'skfort train' or skfort.save"
    )
    command.add_argument("--domain", help="for models that tell domains apart")
    _trust(command)


def _trust(command: Any) -> None:
    command.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="NAME",
        help="a function, class, file or encoder that the model may load",
    )


def _set(command: argparse.ArgumentParser, whose: str) -> None:
    command.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"a parameter of {whose}. May be repeated",
    )


def _metric(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--metric",
        choices=("auto", "f1", "accuracy"),
        default="auto",
        help="(default: auto, which is span F1 for span tags and else accuracy)",
    )


def _jobs(command: argparse.ArgumentParser, what: str) -> None:
    command.add_argument(
        "--jobs", type=int, metavar="N", help=f"{what} at once; -1 is one per core"
    )


def _plot(command: argparse.ArgumentParser, what: str) -> None:
    command.add_argument(
        "--plot", metavar="FILE", help=f"also draw {what}, as .png, .svg or .pdf"
    )


def _encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        problem = f"{name!r} is unknown. Give one such as utf-8, cp1252 or utf-16"
        raise argparse.ArgumentTypeError(problem) from None
    return name


def _probability(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text)) <= 1:
            return number
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to 1, like 0.8")


def _column(text: str) -> Any:
    if "," in text:
        return [_column(name) for name in map(str.strip, text.split(",")) if name]
    return int(text) if text.removeprefix("-").isdecimal() else text


def _format_options(group: Any, prefix: str, column: str, spans: bool = True) -> None:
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
            f"--{prefix}{name}", type=_column, metavar="COLUMN", help=what
        )
    if spans:
        units = f"what spans' offsets count: {', '.join(_UNITS)} (default: the tool's)"
        group.add_argument(
            f"--{prefix}unit",
            choices=_UNITS,
            metavar="UNIT",
            help="as --unit" if prefix else units,
        )


def _reading(
    command: argparse.ArgumentParser,
    column: str = "the tags, by name or counted from 0 (default: 'upos' in conllu, "
    "'tags' in jsonl, and in conll the one named 'tag' or else the last). train and "
    "evaluate take several, as in upos,feats,lemma",
    spans: bool = True,
) -> None:
    group = command.add_argument_group(
        "reading", "A FILE may be gzipped, and - is standard input."
    )
    _format_options(group, "", column, spans)
    group.add_argument(
        "--language",
        metavar="CODE",
        help="such as eng: for splitting raw text, and for multilingual models",
    )
    group.add_argument("--task", help="for models that know several")


def _target(
    command: argparse.ArgumentParser, what: str, column: str, **options: Any
) -> None:
    group = command.add_argument_group("the target domain")
    group.add_argument("--target", **_MANY, help=what, **options)
    _format_options(group, "target-", column)


def _logs(command: argparse.ArgumentParser) -> Any:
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
