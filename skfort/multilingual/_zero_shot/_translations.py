"""Taggers for the pairs that have no tags, taught through translated texts."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import cohen_kappa_score

from skfort._utils import InputError
from skfort.corpus import SideData, language_name, language_of, unflatten
from skfort.multilingual._decoding import scored_tags
from skfort.multilingual._parallel_text import ParallelTextTagger
from skfort.multilingual._parallel_text._sides import read_pairs
from skfort.multilingual._parallel_text._transfer import (
    flat_probabilities,
    transfer_weight,
)
from skfort.multilingual._zero_shot._grid import (
    TaskLanguageGrid,
    find_pairs,
    tag_columns,
)
from skfort.taggers import CRFModel

_FLOOR = 0.01
_CLEAR = 0.8
_LEAST_SHARE = 0.2


class Bridge(NamedTuple):
    """A pair that has no tags, and the translations that lead to it."""

    task: int
    language: Any
    sources: list[Any]
    pairs: list[Any]

    def fit(self, grid: TaskLanguageGrid, seed: int) -> ParallelTextTagger:
        """Return a tagger of the language that learnt the task from its sources."""
        sentences, cells = grid.matrix.sentences, find_pairs(grid.matrix.sentences)
        tagged = np.concatenate([cells[grid.tasks[self.task], s] for s in self.sources])
        allowed = grid.targets[:, tag_columns(grid.tag_sets)[self.task]]
        rows = unflatten(allowed > 0, grid.matrix.offsets)[tagged]
        classes = grid.tag_sets[self.task].classes
        return ParallelTextTagger(random_state=seed).fit(
            [sentences[index] for index in tagged],
            [[_tag(classes[row].tolist()) for row in sentence] for sentence in rows],
            parallel=SideData(self.pairs),
            target=SideData(grid.sentences_in(self.language)),
        )


def _tag(allowed: list[Any]) -> Any:
    return set(allowed) if len(allowed) > 1 else next(iter(allowed), None)


def find_bridges(grid: TaskLanguageGrid, parallel: Any) -> Iterator[Bridge]:
    """Yield each missing pair that `parallel` reaches from a pair with tags."""
    sizes, has_tags = grid.sizes, {}
    for column, language in enumerate(grid.languages):
        has_tags[language] = sizes[:, column] > 0
    for language, by_source in _by_languages(read_pairs(parallel)).items():
        if language not in has_tags or not any(grid.sentences_in(language)):
            raise InputError(
                f"parallel has a translation into {language!r}, but X has no text in "
                "that language. Add some, with None for each tag, or use "
                "ParallelTextTagger."
            )
        missing = np.flatnonzero(~has_tags[language]).tolist()
        known = [source for source in by_source if source in has_tags]
        if not missing and not all(has_tags[source].all() for source in known):
            raise InputError(
                f"{language!r} has tags for every task, but it is the second language "
                "in parallel, which is the one to be taught. Swap the two sides."
            )
        sources = {task: [s for s in known if has_tags[s][task]] for task in missing}
        if missing and not any(sources.values()):
            raise InputError(
                f"X has no tags in {list(by_source)} for the tasks that {language!r} "
                f"lacks, {[grid.tasks[task] for task in missing]}, so the translation "
                "can teach nothing. Put a language with such tags first in each pair."
            )
        for task, own in sources.items():
            if own:
                pairs = [pair for source in own for pair in by_source[source]]
                yield Bridge(task, language, own, pairs)


def _by_languages(pairs: list[Any]) -> dict[Any, dict[Any, list[Any]]]:
    """Group the pairs by the language of their second side, and then of their first."""
    groups: dict[Any, dict[Any, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for index, pair in enumerate(pairs):
        sides = pair if isinstance(pair, (tuple, list, np.ndarray)) else ()
        names = [language_name(language_of(side)) for side in sides]
        if len(names) != 2 or not all(names):
            raise InputError(
                f"Pair {index} of parallel is not two sentences that each have a "
                "language. Give read_parallel a source_language and a target_language, "
                "or use Sentence(tokens, language=...)."
            )
        groups[names[1]][names[0]].append(pair)
    if not groups:
        raise InputError("parallel is empty. Give it some pairs, or leave it out.")
    return groups


def opinion(tagger: ParallelTextTagger, tags: CRFModel, text: list[Any]) -> np.ndarray:
    """Return the tagger's probability of each of a task's tags, never quite 0."""
    columns = np.asarray(tagger.classes_, object)[:, None] == tags.classes
    return flat_probabilities(tagger, text) @ columns + _FLOOR


def head_share(tags: CRFModel, head: np.ndarray, projected: np.ndarray) -> float:
    """Return a head's share of the say, from its agreement with clear projections.

    Projection that finds few of the spans has learnt little, so the head is not blamed
    for that disagreement.
    """
    is_clear = projected.max(axis=1) > _CLEAR
    one, other = (rows[is_clear].argmax(axis=1) for rows in (head, projected))
    # Kappa is undefined if both give a single tag throughout.
    kappa = cohen_kappa_score(one, other) if len({*one, *other}) > 1 else 1.0
    found = (_n_marked(tags, projected) + 1) / (_n_marked(tags, head) + 1)
    return max(transfer_weight(kappa), 1 - found, _LEAST_SHARE)


def span_bonus(tags: CRFModel, head: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    """Return what to add to `pooled` scores, to mark as many tokens as the head does.

    Two taggers that each miss other spans would together miss all of those.
    """
    inside, n_marked = scored_tags(tags), _n_marked(tags, head)
    if inside.all() or not n_marked:
        return np.zeros(len(inside))
    gaps = pooled[:, ~inside].max(axis=1) - pooled[:, inside].max(axis=1)
    return inside * max(0, np.sort(gaps)[n_marked - 1])


def _n_marked(tags: CRFModel, rows: np.ndarray) -> int:
    return int(scored_tags(tags)[rows.argmax(axis=1)].sum())
