"""Checking that the pairs have the tagged language on their first side."""

from collections import Counter
from typing import Any

from skfort._utils import InputError, Option
from skfort.corpus import Words, check_side_data, language_name, language_of

_N_COMMON = 50
_FEWEST_WORDS = 200  # The commonest words of a shorter text are not the language's.
_LEAST_RATIO = 0.2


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


def check_sides(X: list[Any], sources: list[Any], targets: list[Any]) -> None:
    """Refuse pairs whose first side is not in the language of X."""
    tagged, first, second = map(_languages, (X, sources, targets))
    if tagged and first and tagged.isdisjoint(first):
        raise _wrong_side(is_swapped=not tagged.isdisjoint(second))
    counts = [_count_words(text) for text in (X, sources, targets)]
    if min(count.total() for count in counts) < _FEWEST_WORDS:
        return
    common = [word for word, _ in counts[0].most_common(_N_COMMON)]
    own, in_first, in_second = (
        sum(count[word] for word in common) / count.total() for count in counts
    )
    is_swapped = in_second > max(1.5 * in_first, _LEAST_RATIO * own)
    if is_swapped or in_first < _LEAST_RATIO * own:
        raise _wrong_side(
            is_swapped,
            f" The commonest tagged words, such as {common[0]!r}, make up {own:.0%} of "
            f"the tagged text, {in_first:.0%} of the first side and {in_second:.0%} of "
            "the second.",
        )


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
