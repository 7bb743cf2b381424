"""The subcommands, each with its help and its options."""

import argparse
from textwrap import dedent, indent
from typing import Any, NoReturn

from skfort import __version__
from skfort.cli._options import (
    ENTITY_FORMATS,
    MANY,
    OUTPUT_FORMATS,
    SPAN_FORMATS,
    add_files,
    add_format_options,
    add_jobs,
    add_logs,
    add_metric,
    add_model,
    add_output,
    add_output_format,
    add_plot,
    add_reading,
    add_set,
    add_target,
    add_top,
    add_trust,
    parse_column,
    parse_count,
    parse_encoding,
    parse_probability,
)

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
            type=parse_encoding,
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
    add_files(
        command,
        "tagged sentences or documents with spans. With --dictionary, --gazetteer or "
        "--regex, raw text will do",
    )
    add_output(command, "where to save the model", metavar="MODEL", required=True)
    command.add_argument(
        "--method",
        help=f"{', '.join(METHODS)} (default: parallel with --parallel, contrastive "
        "with --dictionary, robust with --target, keystrokes with --keystrokes, and "
        "otherwise crf). With "
        "--teacher it is the student (default: fast). Otherwise, with --gazetteer or "
        "--regex it is what learns from them",
    )
    add_set(command, "the tagger, such as l2=0.5 or 'features=TokenFeatures(window=3)'")
    command.add_argument(
        "--dictionary",
        metavar="FILE",
        help="words and their possible tags. Tags in the text are then read only if "
        "--column is given",
    )
    add_reading(command)
    add_target(command, "text to adapt to", "tags to train on too (default: none)")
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
    add_trust(group)
    add_logs(command).add_argument(
        "--keystrokes", **MANY, help="logs whose pauses a chunker also learns"
    )


def _tag(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="-m MODEL [FILE...]")
    add_files(command, "the text (default: standard input)", nargs="*", default=["-"])
    add_model(command, required=True)
    add_output(
        command,
        "the file to write. It may be the input, if that holds columns or JSON "
        "(default: standard output)",
    )
    add_output_format(command, ENTITY_FORMATS)
    command.add_argument(
        "--threshold",
        type=parse_probability,
        metavar="P",
        help="write entities by offset, with at least this confidence, from 0 to 1",
    )
    add_jobs(command, "batches to tag")
    add_reading(
        command,
        "where the tags go, by name or counted from 0. What it holds is replaced "
        "(default: an empty UPOS column or 'tags' key, or else a new last column "
        "named 'predicted'. A copy named .conllu gets them in UPOS. A model of several "
        "columns fills those)",
        spans=False,
    )


def _evaluate(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... (-m MODEL | --predicted FILE...)")
    add_files(command, "sentences with gold tags, or documents with gold spans")
    add_model(command, required=False)
    add_output(command, "also save the table as CSV")
    add_metric(command)
    command.add_argument(
        "--mode",
        choices=("conlleval", "strict"),
        default="conlleval",
        help="whether a badly opened span counts (default: conlleval, where it does)",
    )
    add_reading(command)
    group = command.add_argument_group("predictions from a file")
    group.add_argument(
        "--predicted",
        **MANY,
        help="the same text, split in any way. One file for each gold file",
    )
    add_format_options(
        group,
        "predicted-",
        "the predicted tags, which may be in the gold file (default: the column that "
        "'skfort tag' added, or else --column)",
    )


def _benchmark(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    add_files(
        command,
        "tagged sentences, or documents with spans. Each file is a domain, unless "
        "'# domain =' comments say otherwise. Each domain is held out in turn; a "
        "single one gives five folds",
    )
    add_output(command, "also save the table as CSV")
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
    add_set(command, "every method that has it")
    add_metric(command)
    add_jobs(command, "fits to run")
    add_reading(command)
    add_target(
        command,
        "hold out only these, and train on all of FILE",
        "the gold tags (default: as for --column)",
    )


def _shift(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... --target FILE...")
    add_files(command, "the training data")
    add_plot(command, "a map of the files")
    add_reading(command, "tags to compare with --target-column (default: none)")
    add_target(command, "the text to compare it with", "its tags", required=True)


def _pauses(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    command.add_argument(
        "files", nargs="+", metavar="FILE", help="logs, or folders or archives of them"
    )
    add_output(command, "for the labelled words (default: standard output)")
    add_output_format(command)
    command.add_argument(
        "--summary", action="store_true", help="print one row per typist, not the words"
    )
    add_plot(command, "each typist's pauses")
    add_set(command, "PauseLabeler, such as scheme=threshold")
    add_logs(command)


def _show(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... -o PAGE")
    add_files(command, "the text, with any labels")
    add_model(command, required=False)
    add_output(command, "the page, as .html", required=True)
    for name, what in {
        "compare": "mark where the model differs from the files' labels",
        "errors": "the same, and show only the sentences in which it does",
    }.items():
        command.add_argument(f"--{name}", action="store_true", help=what)
    command.add_argument("--table", metavar="FILE", help="also list the errors, as CSV")
    add_plot(command, "which labels are taken for which")
    add_reading(command)


def _explain(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="-m MODEL TEXT WORD")
    command.add_argument("text", metavar="TEXT", help="a sentence or a few")
    command.add_argument("word", metavar="WORD", help="one of its words")
    add_model(command, required=True)
    add_top(command, "reasons")
    command.add_argument("--language", metavar="CODE", help="such as eng")


def _audit(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    add_files(command, "tagged sentences, or documents with spans")
    add_output(command, "also list every doubtful place, as CSV")
    command.add_argument("--method", help="a further tagger to judge with, as in train")
    add_top(command, "places")
    add_reading(command)


def _select(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE... -m MODEL --tokens N -o FILE")
    add_files(command, "the unlabelled text")
    add_model(command, required=True)
    command.add_argument(
        "--tokens",
        type=parse_count,
        required=True,
        metavar="N",
        help="the most to choose",
    )
    add_output(command, "a new file, or a folder for brat", required=True)
    command.add_argument(
        "--output-format",
        choices=OUTPUT_FORMATS + SPAN_FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(OUTPUT_FORMATS + SPAN_FORMATS)} (default: by the output's "
        "name, and prodigy for spans in JSON)",
    )
    add_reading(command)


def _signal(command: argparse.ArgumentParser) -> None:
    command.set_defaults(synopsis="FILE...")
    add_files(command, "tagged files with signals in their columns, or keystroke logs")
    command.add_argument(
        "--signal",
        type=parse_column,
        action="append",
        metavar="COLUMN",
        help="a signal's column. May be repeated (default for logs: all their signals)",
    )
    command.add_argument(
        "--tags-from", metavar="MODEL", help="your best tagger, to tag keystroke logs"
    )
    add_model(command, required=False)
    add_reading(command, spans=False)
    add_logs(command)
