"""The training data, arranged as a grid of tasks and languages."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skfort._utils import InputError, Option, factorize
from skfort.corpus import (
    Sentence,
    TokenMatrix,
    language_name,
    select_rows,
    sentence_facts,
)
from skfort.neural import Task
from skfort.taggers import CRFModel

# Scores are multiplied by this, so that one learning rate suits both a head, which must
# move far, and the hypernetwork behind it.
SCORE_SCALE = 25.0


def table_matrix(X: Any, columns: Sequence[str] | None) -> TokenMatrix:
    """Return each row as a sentence of one token, with the `columns` as features."""
    X = X.rename(columns=str)
    X = X.rename(columns={c: c.lower() for c in X if c.lower() in ("task", "language")})
    facts = X.reindex(columns=["task", "language"]).astype(object)
    numbers = X.drop(columns=list(facts), errors="ignore")
    if columns is not None:
        if set(columns) != set(numbers):
            raise ValueError(
                f"X has the feature columns {list(numbers)}, but had {columns} at fit."
            )
        numbers = numbers[columns]
    if others := list(numbers.select_dtypes(exclude=["number", "bool"])):
        raise ValueError(
            f"The columns {others} of X are not numbers. Give rows of numbers beside "
            "'task' and 'language', or lists of tokens in a column 'tokens'."
        )
    rows = facts.where(facts.notna(), None).to_numpy()
    sentences = [Sentence([""], task=task, language=name) for task, name in rows]
    return TokenMatrix(sentences, dense=numbers, names=list(numbers))


def find_pairs(
    sentences: Any, known: tuple[list[Any], list[Any]] | None = None
) -> dict[tuple[Any, Any], np.ndarray]:
    """Return the indices of the sentences of each task and language.

    With the `known` tasks and languages, another task is refused.
    """
    tasks = sentence_facts(sentences, "task")
    languages = list(map(language_name, sentence_facts(sentences, "language")))
    codes, pairs = factorize(list(zip(tasks, languages, strict=True)))
    groups = {pair: np.flatnonzero(codes == code) for code, pair in enumerate(pairs)}
    listed = known or [_distinct(tasks), _distinct(languages)]
    for (task, language), members in groups.items():
        if task is None or language in (None, ""):
            fact = "task" if task is None else "language"
            remedy = Option(fact, "NAME", f"Sentence(tokens, {fact}=...)")
            problem = [f"no {fact}. Give it one, as in ", remedy]
        elif task not in listed[0]:
            problem = [f"the task {task!r}, for which fit was given no tags"]
        else:
            continue
        raise InputError(
            f"Sentence {members[0]} has ",
            *problem,
            f". The known tasks are {listed[0]}, and the known languages are "
            f"{listed[1]}.",
        )
    return dict(sorted(groups.items(), key=lambda item: tuple(map(str, item[0]))))


def _distinct(values: Any) -> list[Any]:
    return sorted(set(values) - {None}, key=str)


def tag_columns(tag_sets: Sequence[CRFModel]) -> list[slice]:
    """Return where each task's tags lie when those of all tasks stand side by side."""
    stops = np.cumsum([0, *(len(tags.classes) for tags in tag_sets)]).tolist()
    return list(map(slice, stops, stops[1:]))


@dataclass
class TaskLanguageGrid:
    """A training corpus, with a target and a weight for each token in each task.

    Attributes
    ----------
    matrix : TokenMatrix
        The features of all sentences.
    tasks, languages : list
        The rows and the columns of the grid.
    tag_sets : list of CRFModel
        Each task's classes and transitions.
    token_languages : ndarray of shape (n_tokens,)
        The index of each token's language.
    targets : ndarray of shape (n_tokens, n_tags_of_all_tasks)
        1 for each allowed tag, or probabilities where the tag is a guess.
    weights : ndarray of shape (n_tokens, n_tasks)
        Each token's weight in each task, which is 0 if it has no tag there.
    """

    matrix: TokenMatrix
    tasks: list[Any]
    languages: list[Any]
    tag_sets: list[CRFModel]
    token_languages: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_tags(
        cls,
        matrix: TokenMatrix,
        y: list[list[Any]],
        token_weights: np.ndarray,
        fitted: Any = None,
    ) -> Self:
        """Check the tags, against those of a `fitted` tagger if there is one."""
        known = None if fitted is None else (fitted.tasks_, fitted.languages_)
        pairs = find_pairs(matrix.sentences, known)
        tasks = known[0] if known else _distinct(task for task, _ in pairs)
        languages = _distinct(language for _, language in pairs)
        token_languages = np.zeros(matrix.n_tokens, np.int64)
        for (_, language), members in pairs.items():
            rows, _ = select_rows(matrix.offsets, members)
            token_languages[rows] = languages.index(language)
        tag_sets, targets = [], []
        weights = np.zeros((matrix.n_tokens, len(tasks)), np.float32)
        of_sentence = sentence_facts(matrix.sentences, "task")
        for index, task in enumerate(tasks):
            # Other tasks' sentences stay as empty ones, so errors give the right index.
            own = [
                row if t == task else [] for row, t in zip(y, of_sentence, strict=True)
            ]
            rows = np.repeat([t == task for t in of_sentence], np.diff(matrix.offsets))
            earlier = None if fitted is None else fitted._tag_sets[index]
            tags, allowed, tagged = _read_tags(task, own, earlier)
            targets.append(np.zeros((matrix.n_tokens, len(tags.classes)), np.float32))
            weights[rows, index] = token_weights[rows] * tagged
            targets[-1][rows] = allowed & (weights[rows, index] > 0)[:, None]
            tag_sets.append(tags)
            if fitted is None and not weights[:, index].any():
                raise ValueError(f"Every tag of the task {task!r} has the weight 0.")
        if weights.any():
            weights /= weights[weights > 0].mean()
        stacked = np.hstack(targets)
        return cls(
            matrix, tasks, languages, tag_sets, token_languages, stacked, weights
        )

    @classmethod
    def untagged(cls, matrix: TokenMatrix, fitted: Any) -> Self:
        """Return the grid of plain text, whose task does not matter."""
        languages = sentence_facts(matrix.sentences, "language")
        sentences = [
            Sentence(tokens, task=fitted.tasks_[0], language=language)
            for tokens, language in zip(matrix.sentences, languages, strict=True)
        ]
        matrix = TokenMatrix(sentences, dense=matrix.dense)
        y = [[None] * len(sentence) for sentence in sentences]
        return cls.from_tags(matrix, y, np.zeros(matrix.n_tokens), fitted)

    @property
    def sizes(self) -> np.ndarray:
        """The number of tagged tokens of each task (row) in each language."""
        n_languages = len(self.languages)
        return np.array(
            [
                np.bincount(self.token_languages[column > 0], minlength=n_languages)
                for column in self.weights.T
            ]
        )

    def by_language(self) -> Iterator[np.ndarray]:
        """Yield the indices of each language's tokens."""
        for index in range(len(self.languages)):
            yield np.flatnonzero(self.token_languages == index)

    def sentences_in(self, language: Any) -> list[Any]:
        """Return the sentences of a language that have tokens, whatever their task."""
        offsets = self.matrix.offsets
        filled = np.flatnonzero(np.diff(offsets))
        is_own = self.token_languages[offsets[filled]] == self.languages.index(language)
        return [self.matrix.sentences[index] for index in filled[is_own]]


def _read_tags(
    task: Any, y: list[list[Any]], earlier: CRFModel | None
) -> tuple[CRFModel, np.ndarray, np.ndarray]:
    """Return a task's tag set, each token's allowed tags, and whether it is tagged."""
    blank = TokenMatrix(y)
    if earlier is not None and all(tag is None for row in y for tag in row):
        nothing = np.zeros((blank.n_tokens, len(earlier.classes)), bool)
        return earlier, nothing, nothing[:, 0]
    try:
        scheme = "auto" if earlier is None else earlier.scheme
        parsed = Task.from_tags(task, blank, y, None, scheme)
        labels, tags = parsed.corpus.labels, earlier or parsed.tags
        tags.constraints(labels, blank.n_tokens)  # Refuses a tag that is new.
    except ValueError as error:
        raise ValueError(f"In the task {task!r}: {error}") from None
    return tags, labels.allowed(tags.classes)[labels.codes], labels.tagged
