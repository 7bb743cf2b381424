"""What the subcommands read."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skfort._utils import InputError, Option
from skfort.cli._options import SPAN_FORMATS
from skfort.corpus import FACTS, Document, Sentence, flatten
from skfort.io import (
    CorpusStream,
    FormatError,
    is_span_file,
    open_corpus,
    open_text,
    read_spans,
    split_documents,
    stream_documents,
)

# The start of JSON whose records have a text, and no tokens.
_RAW_JSON = re.compile(r'(?s)\s*(?:\[\s*)?\{(?!.*"tokens"\s*:).*?"text"\s*:\s*"')


def split_pairs(texts: Iterable[str], option: str) -> dict[str, str]:
    """Parse ``name=value`` pairs, and refuse two values for one name."""
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, but was given {text!r}.")
        first = pairs.setdefault(name.strip().replace("-", "_"), value)
        if first != value:
            raise ValueError(
                f"{option} {name} takes one value, not both {first!r} and {value!r}."
            )
    return pairs


def identity(file: Any) -> object:
    """Identify a file, whether it is given by a path, a link, "-" or a stream."""
    try:
        if file == "-" or hasattr(file, "fileno"):
            status = os.fstat((sys.stdin if file == "-" else file).fileno())
        else:
            status = Path(file).expanduser().stat()
    except OSError:
        return Path(file).expanduser().resolve() if isinstance(file, str) else file
    return status.st_dev, status.st_ino


@contextmanager
def open_input(
    args: Namespace, path: str, prefix: str = "", *, tagged: bool
) -> Iterator[CorpusStream]:
    """Open a file by the options whose names start with `prefix`."""
    with (
        _advising(args, prefix),
        open_corpus(
            vars(args).pop("piped", sys.stdin.buffer) if path == "-" else path,
            getattr(args, f"{prefix}format"),
            tagged=tagged,
            token_column=getattr(args, f"{prefix}token_column"),
            domain=getattr(args, "domain", None),
            language=args.language,
            task=args.task,
            encoding=args.encoding,
        ) as corpus,
    ):
        yield corpus


@contextmanager
def _advising(args: Namespace, prefix: str) -> Iterator[None]:
    """Make an error's advice name the options of the file that is being read."""
    try:
        yield
    except InputError as error:
        error.args = tuple(
            part._replace(name=prefix + part.name)
            if isinstance(part, Option) and prefix + part.name in args
            else part
            for part in error.args
        )
        raise


def read_file(
    args: Namespace, path: str, prefix: str = "", *, tagged: bool
) -> tuple[CorpusStream, list[Sentence], Any]:
    """Return a file's closed stream, with all its sentences and any tags."""
    column = tag_column(getattr(args, f"{prefix}column")) if tagged else None
    if isinstance(column, list) and (
        prefix or args.command not in ("train", "evaluate")
    ):
        raise InputError(
            Option(f"{prefix}column"), f" takes one column here, not {column}."
        )
    with open_input(args, path, prefix, tagged=tagged) as corpus:
        X, y = corpus.read(column)
    if not X:
        raise ValueError(f"{corpus.name} holds no sentence.")
    if isinstance(column, list):  # A column's name says how it is learnt and scored.
        names = corpus.columns
        args.column = [
            names[c] if isinstance(c, int) else c for c in corpus.tag_columns
        ]
    return corpus, X, y


def has_spans(args: Namespace, path: str, prefix: str = "") -> bool:
    """Tell whether a file or folder holds documents, with any spans, and not tokens."""
    format = getattr(args, f"{prefix}format")
    names_tokens = getattr(args, f"{prefix}token_column") is not None
    if names_tokens or format not in (None, "jsonl"):
        return format in SPAN_FORMATS
    with _as_file(args, path) as file:
        if is_span_file(file, args.encoding or "utf-8"):
            return True
    return has_only_texts(args, path, prefix)


def has_only_texts(args: Namespace, path: str, prefix: str = "") -> bool:
    """Tell whether JSON or a folder holds raw documents, where these will do."""
    may_be_raw = prefix == "target_" or (
        not prefix and (vars(args).get("gazetteer") or vars(args).get("regex"))
    )
    if not may_be_raw or getattr(args, f"{prefix}format") not in (None, "jsonl"):
        return False
    encoding = args.encoding or "utf-8"
    # The reader that is chosen will report an error.
    with _as_file(args, path) as file, suppress(FormatError, OSError):
        if is_span_file(file, encoding):
            return False
        if Path(file).expanduser().is_dir():
            return True
        if Path(file).expanduser().is_file():
            with open_text(file, encoding) as stream:
                return bool(_RAW_JSON.match(stream.read(2**20)))
    return False


def _read_raw_documents(args: Namespace, path: str) -> list[Document]:
    source = vars(args).pop("piped") if path == "-" else path
    facts = {fact: vars(args).get(fact) for fact in FACTS}
    return [
        Document(text, domain=text.domain, language=text.language, task=text.task)
        for parts in stream_documents(source, "jsonl", args.encoding or "utf-8", facts)
        for text, _, _ in parts
    ]


def read_span_file(
    args: Namespace, path: str, prefix: str = ""
) -> tuple[list[Document], list[Any]]:
    """Return the documents and spans in an annotation tool's file."""
    if has_only_texts(args, path, prefix):
        with _advising(args, prefix):
            texts = _read_raw_documents(args, path)
        return texts, [[] for _ in texts]
    format = getattr(args, f"{prefix}format")
    with _advising(args, prefix), _as_file(args, path) as file:
        documents, spans = read_spans(
            file,
            format if format in SPAN_FORMATS else None,
            unit=getattr(args, f"{prefix}unit", None),
            domain=getattr(args, "domain", None),
            language=args.language,
            task=args.task,
            encoding=args.encoding or "utf-8",
        )
    if path == "-":
        del args.piped
    if not documents:
        raise ValueError(f"{path} holds no annotated document.")
    return documents, spans


@contextmanager
def _as_file(args: Namespace, path: str) -> Iterator[str | Path]:
    """Give standard input a path, and keep what it held for its reader."""
    if path != "-":
        yield path
        return
    if "piped" not in args:
        args.piped = BytesIO(sys.stdin.buffer.read())
        args.piped.name = "<stdin>"
    with TemporaryDirectory() as folder:
        (copy := Path(folder, "stdin")).write_bytes(args.piped.getbuffer())
        yield copy


def read_files(
    args: Namespace, paths: list[str], prefix: str = "", *, tagged: bool
) -> tuple[list[Sentence], Any]:
    """Read and join files. Untagged, `y` is None unless a column is named.

    A sentence with no domain of its own gets its file's name as one.
    """
    tagged = tagged or getattr(args, f"{prefix}column") is not None
    X: list[Sentence] = []
    y: list[Any] = []
    for path in paths:
        if not has_spans(args, path, prefix):
            corpus, sentences, tags = read_file(args, path, prefix, tagged=tagged)
        elif tagged:
            raise ValueError(
                f"{path} holds documents with spans, where tokens with tags are needed."
            )
        else:
            documents: list[Any] = read_span_file(args, path, prefix)[0]
            sentences, tags = flatten(split_documents(documents)), None
        domain = file_domain(args, path)
        for sentence in sentences:
            sentence.domain = sentence.domain or domain
        X += sentences
        y += tags or []
    if tagged:
        check_tagged(y, corpus)
    return X, y if tagged else None


def check_tagged(y: list[Any], corpus: CorpusStream) -> None:
    """Refuse a column in which every tag is unknown."""
    for at, column in enumerate(corpus.tag_columns):
        tags = (t[at] if isinstance(t, tuple) else t for row in y for t in row)
        if all(tag is None for tag in tags):
            raise ValueError(
                f"Column {column!r} of {corpus.name} holds no tag. The columns are "
                f"{list(corpus.columns)}."
            )


def tag_column(column: int | str | None) -> int | str:
    """Return the chosen column, or the one that stands for a format's default."""
    return -1 if column is None else column


def file_domain(args: Namespace, path: str) -> str:
    """Return a file's name without folders and suffixes, unless another shares it."""
    others = {*args.files, *(vars(args).get("target") or ())} - {path}
    return path if stem_of(path) in map(stem_of, others) else stem_of(path)


def stem_of(path: str) -> str:
    """Return a file's name without folders and suffixes."""
    return Path(path.removesuffix(".gz")).stem


def read_logs(args: Namespace, paths: list[str]) -> list[Any]:
    """Read keystroke logs. ``--log-column window=`` says that there is none."""
    from skfort.io import read_keystrokes  # Slow to import, and seldom needed.

    columns = split_pairs(args.log_column, "--log-column")
    return read_keystrokes(
        list(map(Path, paths)),
        columns={role: name or None for role, name in columns.items()},
        time_unit=args.time_unit,
        window=args.window,
        encoding=args.encoding or "utf-8",
    )
