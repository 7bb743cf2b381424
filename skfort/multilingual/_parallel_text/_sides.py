"""Checking that the pairs lead from the tagged language to another."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from skfort._utils import InputError, Option, PythonOnly
from skfort.corpus import Words, check_side_data, language_name, language_of, offsets_of
from skfort.signals import WordAligner

_N_COMMON = 50
_FEWEST_WORDS = 200  # The commonest words of a shorter text are not the language's.
_LEAST_RATIO = 0.2
_MOST_PER_TOKEN = 5  # Even a polysynthetic word translates only two or three.


def read_pairs(parallel: Any) -> Any:
    """Return the pairs in the fit parameter `parallel`."""
    if parallel is None:
        raise InputError(
            "ParallelTextTagger learns from a translated text. Give one with ",
            Option("parallel", "FILE", "fit(X, y, parallel=SideData(pairs))"),
            ", where each pair has a sentence in the language of the tagged sentences, "
            "and its translation.",
        )
    pairs = check_side_data(parallel, "parallel").X
    return list(pairs.to_numpy() if hasattr(pairs, "to_numpy") else pairs)


def link_words(pairs: list[Any]) -> csr_array:
    """Return the links between the pairs' tokens."""
    try:
        return WordAligner().fit(pairs).links_
    except InputError as error:  # The caller cannot set the aligner's parameters.
        if any(isinstance(part, PythonOnly) for part in error.args):
            links = "WordAligner(check_translations=False).fit(pairs).get_links(0)"
            remedy = Option("trust_parallel", code=f"parallel=SideData(pairs, {links})")
            error.args = error.args[0], " If they are right, use ", remedy, "."
        raise


def given_links(links: Any, sources: list[Any], targets: list[Any]) -> csr_array:
    """Return the user's links of each pair as one matrix, like `link_words`."""
    if len(links := list(links)) != len(sources):
        raise InputError(
            f"parallel has {len(sources):,} pairs, but {len(links):,} lists of links. "
            "Give each pair one, as WordAligner.get_links does, or leave them all out."
        )
    first, second, found = offsets_of(sources), offsets_of(targets), []
    for at, own in enumerate(links):
        for link in own:
            match tuple(link) if np.iterable(link) else None:
                case (i, j, *rest) if (
                    i in range(len(sources[at]))
                    and j in range(len(targets[at]))
                    and 0 < (probability := rest[0] if rest else 1) <= 1
                ):
                    found.append((first[at] + i, second[at] + j, probability))
                case _:
                    raise InputError(
                        f"Pair {at} of parallel has the link {link!r:.40}. Give the "
                        "positions of a source token and a target token in the pair, "
                        "counted from 0, and perhaps a probability."
                    )
    rows, columns, values = np.reshape(found, (-1, 3)).T
    places = rows.astype(int), columns.astype(int)
    return csr_array((values, places), (first[-1], second[-1]), np.float32)


def check_translation(sources: list[Any], targets: list[Any]) -> None:
    """Refuse a second side that copies the first, or is not split into words."""
    pairs = [(a, b) for a, b in zip(sources, targets, strict=True) if a and b]
    n_first, n_second = (sum(len(pair[at]) for pair in pairs) for at in (0, 1))
    if n_first < _FEWEST_WORDS:
        return
    if all(list(one) == list(other) for one, other in pairs):
        raise InputError(
            "The two sides of the parallel text are the same. Give its translation "
            "into the new language as the second side."
        )
    if n_first > _MOST_PER_TOKEN * n_second:
        raise InputError(
            "The translation does not seem to be split into words: it has only "
            f"{n_second:,} tokens, against {n_first:,} on the first side. If its "
            "script has no spaces, put them between its words.",
            PythonOnly(" For many scripts, read_parallel(tokenized=False) does that."),
        )


def check_sides(X: list[Any], sources: list[Any], targets: list[Any]) -> None:
    """Refuse pairs whose first side is not in the language of X."""
    tagged, first, second = map(_languages, (X, sources, targets))
    if tagged and first and tagged.isdisjoint(first):
        raise _wrong_side(is_swapped=not tagged.isdisjoint(second))
    common, (own, in_first, in_second) = _common_shares(X, sources, targets)
    if not common:
        return
    is_swapped = in_second > max(1.5 * in_first, _LEAST_RATIO * own)
    if is_swapped or in_first < _LEAST_RATIO * own:
        raise _wrong_side(
            is_swapped,
            f" The commonest tagged words, such as {common!r}, make up {own:.0%} of "
            f"the tagged text, {in_first:.0%} of the first side and {in_second:.0%} of "
            "the second.",
        )


def check_target(raw: list[Any], sources: list[Any], targets: list[Any]) -> None:
    """Refuse raw text that is in the first side's language, and not the second's."""
    own, first, second = map(_languages, (raw, sources, targets))
    _, (usual, in_raw, in_second) = _common_shares(sources, raw, targets)
    _, (_, of_second) = _common_shares(targets, raw)
    is_named = own and own <= first and second and own.isdisjoint(second)
    if is_named or in_raw > max(0.5 * usual, 1.5 * in_second, 1.5 * of_second):
        raise InputError(
            "The target text is in the language of the tagged sentences. Give raw text "
            "in the language of the translation as ",
            Option("target"),
            ", or leave it out.",
        )


def _common_shares(*texts: list[Any]) -> tuple[str, list[float]]:
    """Return the first text's commonest word, and its common words' share of each."""
    counts = [_count_words(text) for text in texts]
    if min(count.total() for count in counts) < _FEWEST_WORDS:
        return "", [0.0] * len(texts)
    common = [word for word, _ in counts[0].most_common(_N_COMMON)]
    return common[0], [sum(c[word] for word in common) / c.total() for c in counts]


def _languages(text: list[Any]) -> set[Any]:
    return {*map(language_name, {*map(language_of, text)} - {None})}


def _count_words(text: list[Any]) -> Counter[str]:
    words = Words.of(text)
    return Counter(filter(str.isalpha, words.by_token(words.lowered())))


def _wrong_side(is_swapped: bool, evidence: str = "") -> InputError:
    if is_swapped:
        return InputError(
            f"The two sides of the parallel text are swapped.{evidence} Put the "
            "language of the tagged sentences first, and the new language second."
        )
    return InputError(
        "The first side of the parallel text is not in the language of the tagged "
        f"sentences.{evidence} Give tagged sentences in the first side's language."
    )
