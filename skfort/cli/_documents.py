"""Raw documents and their spans, as the subcommands read them."""

from argparse import Namespace
from typing import Any

from skfort.cli._inputs import (
    file_domain,
    has_only_texts,
    has_spans,
    read_file,
    read_files,
    read_span_file,
)
from skfort.cli._models import finds_entities
from skfort.corpus import Document, Sentence
from skfort.io import as_written, multiword_tokens


def all_have_spans(args: Namespace, paths: list[str], prefix: str = "") -> bool:
    """Tell whether files hold documents with spans, and refuse a mix with others."""
    kinds = {has_spans(args, path, prefix): path for path in paths}
    if len(kinds) > 1:
        if has_only_texts(args, kinds[True], prefix):
            raise ValueError(
                f"{kinds[True]} holds raw documents, but {kinds[False]} is of another "
                "kind. Give one of them with --target."
            )
        raise ValueError(
            f"{kinds[True]} holds documents with spans, but {kinds[False]} does not. "
            "Give files of one kind."
        )
    return True in kinds


def read_annotated(
    args: Namespace, paths: list[str], prefix: str = "", *, may_be_raw: bool = False
) -> tuple[list[Document], list[Any]]:
    """Read and join files of spans. A document's default domain is its file's name."""
    X: list[Document] = []
    y: list[Any] = []
    kinds = {has_only_texts(args, path, prefix): path for path in paths}
    if len(kinds) > 1:  # The raw texts would count as gold ones that have no entity.
        raise ValueError(
            f"{kinds[False]} has spans, but {kinds[True]} has only texts. Give raw "
            "text with --target, and without --target-column."
        )
    for path in paths:
        if not has_spans(args, path, prefix):
            raise ValueError(f"{path} holds no documents with spans, as the others do.")
        documents, spans = read_span_file(args, path, prefix)
        domain = file_domain(args, path)
        for document in documents:
            document.domain = document.domain or domain
        X += documents
        y += spans
    if not any(y) and not may_be_raw:
        raise ValueError(f"No document in {', '.join(paths)} has a span.")
    return X, y


def read_labelled(args: Namespace) -> tuple[list[Any], list[Any]]:
    """Read the files as documents with spans, or else as sentences with tags."""
    if all_have_spans(args, args.files):
        return read_annotated(args, args.files)
    return read_files(args, args.files, tagged=True)


def read_for_model(args: Namespace, model: Any) -> list[Any]:
    """Read the files without their labels, as the documents or sentences it takes."""
    if finds_entities(model):
        return read_texts(args, args.files, "")
    return read_files(args, args.files, tagged=False)[0]


def read_texts(args: Namespace, paths: list[str], prefix: str) -> list[Document]:
    """Read files of any kind as raw text, with no labels and no domains."""
    texts = []
    for path in paths:
        if has_spans(args, path, prefix):
            texts += read_span_file(args, path, prefix)[0]
        else:
            texts += map(as_document, read_file(args, path, prefix, tagged=False)[1])
    return without_domains(texts)


def without_domains(documents: list[Document]) -> list[Document]:
    """Return copies of documents that belong to no domain."""
    return [Document(d, language=d.language, task=d.task) for d in documents]


def as_document(sentence: Sentence) -> Document:
    """Return a sentence as it was written or else with spaces between its tokens."""
    tokens = list(sentence)
    for first, stop, form in reversed(multiword_tokens(sentence)):
        tokens[first:stop] = [form]
    return Document(
        as_written(sentence, tokens),
        domain=sentence.domain,
        language=sentence.language,
        task=sentence.task,
    )
