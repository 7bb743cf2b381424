"""Giving a model the kind of input that it takes, and writing its output on a Doc."""

import re
from functools import partial
from inspect import signature
from types import SimpleNamespace
from typing import Any

from sklearn.base import is_classifier
from spacy.tokens import Doc, Token

from skfort._utils import final_estimator
from skfort.corpus import (
    UPOS_TO_UNIVERSAL,
    Document,
    Sentence,
    Span,
    are_span_tags,
    flatten,
    offsets_of,
    unflatten,
)
from skfort.entities import EntityRecognizer
from skfort.spacy._entities import set_entities
from skfort.taggers import candidate_spans

# Universal Dependencies' features, as in "Case=Nom|Number=Sing", or "_" for none.
_FEATURES = re.compile(r"_|[^=|]+=[^=|]+(\|[^=|]+=[^=|]+)*")


class Annotator:
    """Annotates batches of documents with a recognizer or a tagger."""

    def __init__(
        self, model: Any, name: str, language: str | None, task: str | None
    ) -> None:
        self.model, self.name = model, name
        self.facts: dict[str, Any] = {"language": language, "task": task}
        final = final_estimator(model)
        is_usable = hasattr(final, "classes_") and hasattr(final, "predict")
        if not is_usable or is_classifier(model):
            raise TypeError(
                f"The component {name!r} runs a fitted tagger of words or an "
                f"EntityRecognizer, and cannot run this {type(final).__name__}. Open "
                "it in Python, with skfort.load."
            )
        self.reads_text = self.finds_spans = isinstance(final, EntityRecognizer)
        if not self.reads_text:
            self.tagger = _for_task(model, final, task)
            classes = self.tagger.classes_
            scheme = self.tagger is model and getattr(final, "scheme_", None)
            self.finds_spans = bool(scheme) or are_span_tags(classes)
            self.sets_pos = set(classes) <= UPOS_TO_UNIVERSAL.keys()
            self.sets_morphology = all(_FEATURES.fullmatch(str(t)) for t in classes)

    def __call__(self, docs: list[Doc]) -> None:
        """Annotate `docs` in place."""
        if self.reads_text:
            found = self.model.predict([Document(d.text, **self.facts) for d in docs])
        else:
            groups = [_sentences(doc) for doc in docs]
            sentences = flatten(groups)
            X = [
                Sentence([t.text for t in row], meta={"document": number}, **self.facts)
                for number, rows in enumerate(groups)
                for row in rows
            ]
            if not self.finds_spans:
                self._set_tags(docs, flatten(sentences), X)
                return
            found = self._find_spans([*map(flatten, groups)], X)
        for doc, spans in zip(docs, found, strict=True):
            set_entities(doc, spans, self.name)

    def _find_spans(self, words: list[list[Token]], X: list[Sentence]) -> Any:
        """Return the spans of each document's `words`, by character offset."""
        if not X:
            return [[] for _ in words]
        found, names = candidate_spans(self.tagger, X, only_best=True)
        tokens, has_confidence = flatten(words), hasattr(self.tagger, "predict_proba")
        spans = [
            Span(
                tokens[start].idx,
                tokens[stop - 1].idx + len(tokens[stop - 1]),
                names[kind],
                confidence=probability if has_confidence else None,
            )
            for start, stop, kind, _, probability in found.tolist()
        ]
        return unflatten(spans, found["start"].searchsorted(offsets_of(words)))

    def _set_tags(self, docs: list[Doc], words: list[Token], X: list[Sentence]) -> None:
        tags = flatten(self.tagger.predict(X)) if X else []
        for token, tag in zip(words, tags, strict=True):
            if self.sets_morphology:
                token.set_morph(tag)  # type: ignore[attr-defined]
                continue
            token.tag_ = str(tag)
            if self.sets_pos:
                token.pos_ = tag
        if self.sets_morphology:
            return
        for token in (token for doc in docs for token in doc if token.is_space):
            token.tag_ = "_SP"  # As in spaCy's own pipelines.
            if self.sets_pos:
                token.pos_ = "SPACE"


def _sentences(doc: Doc) -> list[list[Token]]:
    """Return the sentences without white space, which no tagger has been trained on."""
    parts: Any = doc.sents if doc.has_annotation("SENT_START") else [doc]
    rows = ([token for token in part if not token.is_space] for part in parts)
    return [row for row in rows if row]


def _for_task(model: Any, final: Any, task: str | None) -> Any:
    """Return `model`, or a view of it as a plain tagger with the tags of one task."""
    if hasattr(final, "task_classes_"):  # It reads the task from each sentence.
        tasks, predict = final.task_classes_, model.predict
    elif task is not None and "task" in signature(final.predict).parameters:
        inner = getattr(model, "best_estimator_", model)
        tasks, predict = final.tasks_, partial(inner.predict, task=task)
    elif getattr(final, "scheme_", "unknown") is None:  # It reads no spans in its tags.
        tasks, predict = {task: final.classes_}, model.predict
    else:
        return model
    if task not in tasks:
        raise ValueError(f"The setting task must be one of {[*tasks]}, not {task!r}.")
    return SimpleNamespace(predict=predict, classes_=tasks[task])
