"""What ``skfort train --teacher`` adds: the teacher, its raw text, and a report."""

from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from math import isnan
from pathlib import Path
from typing import Any

from sklearn.frozen import FrozenEstimator

import skfort
from skfort._utils import final_estimator
from skfort.cli._documents import as_document, without_domains
from skfort.cli._estimators import make_tagger
from skfort.cli._inputs import has_spans, open_input, read_span_file
from skfort.cli._models import finds_entities, load_model
from skfort.cli._outputs import show
from skfort.corpus import Document, Sentence, SideData, document_of, flatten
from skfort.io import split_documents

_NO_TARGET = (
    "There is nothing to distil on. Give the raw text that the teacher should tag with "
    "--target FILE."
)


def make_distilled(args: Namespace, sources: list[tuple[str, Any]]) -> Any:
    """Return the tagger that ``--teacher`` teaches. ``--method`` names the student."""
    if not args.target and not sources:
        raise ValueError(_NO_TARGET)
    # The default student also takes its word vectors from the teacher.
    student = None if args.method in (None, "fast") else make_tagger(args.method)
    teacher = _teacher(args)
    if sources and isinstance(teacher, FrozenEstimator):
        teacher = skfort.WeakTagger([*sources, ("teacher", teacher)])
    elif sources:
        teacher = skfort.WeakTagger(sources, teacher)
    return skfort.DistilledTagger(teacher, student)


def check_raw_text(args: Namespace, y: Any) -> None:
    """Refuse a teacher that has only tagged text, and so nothing to tag."""
    if args.teacher and not args.target and y is not None:
        raise ValueError(_NO_TARGET)


def _teacher(args: Namespace) -> Any:
    path = Path(args.teacher).expanduser()
    if not path.is_file() and path.suffix.lower() != ".skops":
        return skfort.EncoderTagger(args.teacher)
    model = load_model(args.teacher, args.trust)
    if finds_entities(model):
        model, *inner_layers = final_estimator(model).layers_
        if inner_layers:
            raise ValueError(
                f"{args.teacher} finds nested entities, and a teacher must give each "
                "word one tag. Name an encoder instead."
            )
    return FrozenEstimator(model)


def streamed_target(args: Namespace, as_documents: bool) -> SideData:
    """Return the target's text, to be read a part at a time."""
    read = partial(_read, args, as_documents)
    # A recognizer reads its target several times, but a pipe can be read only once.
    has_pipe = not all(Path(path).expanduser().is_file() for path in args.target)
    return SideData(read() if as_documents and has_pipe else read)


def start_of_target(args: Namespace, n_sentences: int) -> list[Sentence]:
    """Return the first sentences of the target's files, but none of a pipe."""
    files = [path for path in args.target or () if Path(path).expanduser().is_file()]
    text = _read(Namespace(**vars(args) | {"target": files}), as_documents=False)
    return list(islice(text, n_sentences))


def _read(args: Namespace, as_documents: bool) -> Iterator[Any]:
    for path in args.target:
        if has_spans(args, path, "target_"):
            texts: list[Any] = without_domains(read_span_file(args, path, "target_")[0])
            yield from texts if as_documents else flatten(split_documents(texts))
            continue
        with open_input(args, path, "target_", tagged=False) as corpus:
            is_empty = True
            for batch in corpus.batches():
                is_empty &= not batch.X
                for sentence in batch.X:
                    sentence.domain = None  # So that all of the target is used.
                yield from _documents(batch.X) if as_documents else batch.X
        if is_empty:
            raise ValueError(f"{corpus.name} holds no sentence.")


def _documents(sentences: list[Sentence]) -> Iterator[Document]:
    """Join the sentences of each document, with a blank line between them."""
    for _, run in groupby(sentences, document_of):
        first, *others = map(as_document, run)
        text = "\n\n".join([first, *others])
        yield Document(text, language=first.language, task=first.task)


def show_agreement(model: Any) -> None:
    """Print how closely the student follows its teacher, if the model has one."""
    is_raw = finds_entities(model)
    for tagger in [layer.estimator_ for layer in model.layers_] if is_raw else [model]:
        if not getattr(tagger, "n_taught_tokens_", 0):
            continue
        show(f"The student learnt from {tagger.n_taught_tokens_:,} raw tokens.")
        held_out = f"{tagger.n_held_out_tokens_:,} held-out tokens"
        if not tagger.n_held_out_tokens_:
            show("That is too few to measure its agreement with the teacher.")
        elif isnan(tagger.agreement_):
            show(f"Neither it nor the teacher found a span in {held_out}.")
        else:
            metric = "span F1" if getattr(tagger, "scheme_", is_raw) else "accuracy"
            score = f"{tagger.agreement_:.1%} ({metric} on {held_out})"
            show(f"Its agreement with the teacher is {score}.")
