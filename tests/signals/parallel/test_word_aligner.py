"""The aligner, on made-up translations whose links are known."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from skfort.datasets import fetch_parallel_bible
from skfort.signals import WordAligner
from skfort.signals._parallel import _training


def translations(n_pairs, sizes=(4, 20), noise=0.1):
    """Return pairs and their links. Words are swapped, dropped and added."""
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(3, 303)
    pairs, links = [], set()
    for pair in range(n_pairs):
        words = rng.choice(300, rng.integers(*sizes), p=shares / shares.sum())
        target = []
        for i in np.argsort(np.arange(len(words)) + rng.normal(0, 0.6, len(words))):
            if rng.random() < noise:
                target.append("la")
            if rng.random() > noise:
                links.add((pair, i, len(target)))
                target.append(f"{999 - words[i]}tt")
        pairs.append(([f"{word:03}ss" for word in words], target))
    return pairs, links


PAIRS, LINKS = translations(1000)
SOURCES, TARGETS = map(list, zip(*PAIRS, strict=True))


def links_of(pairs, **params):
    rows = WordAligner(**params).fit(pairs).get_links()
    return {(pair, i, j) for pair, row in enumerate(rows) for i, j, _ in row}


def f1(found, expected):
    return 2 * len(found & expected) / (len(found) + len(expected))


def test_it_finds_the_planted_links():
    assert f1(links_of(PAIRS), LINKS) > 0.97


def test_word_order_tells_repeated_words_apart():
    pair = "000ss 001ss 000ss 002ss 000ss", "999tt 998tt 999tt 997tt 999tt"
    found = links_of([[side.split() for side in pair], *PAIRS])
    assert {link for link in found if link[0] == 0} == {(0, i, i) for i in range(5)}


def test_prefixes_join_inflected_forms_in_any_case():
    rng = np.random.default_rng(0)
    inflected = [
        (source, [f"{rng.choice([w, w.upper()])}{rng.integers(9999)}" for w in target])
        for source, target in PAIRS[:300]
    ]
    expected = {link for link in LINKS if link[0] < 300}
    assert f1(links_of(inflected), expected) > 0.85
    assert f1(links_of(inflected, prefix_length=None), expected) < 0.6


def test_words_that_inflect_at_the_start_are_kept_whole():
    prefixed = [
        (source, [f"{i % 30:03}{word}" for word in target])
        for i, (source, target) in enumerate(PAIRS[:100])
    ]
    assert links_of(prefixed) == links_of(prefixed, prefix_length=None)


def test_the_matrix_and_the_lists_hold_the_same_links():
    aligner = WordAligner().fit(PAIRS[:50])
    sources, targets = aligner.source_offsets_, aligner.target_offsets_
    matrix = np.zeros((sum(map(len, SOURCES[:50])), sum(map(len, TARGETS[:50]))))
    for pair, links in enumerate(aligner.get_links(0)):
        for i, j, probability in links:
            assert 0 <= i < len(SOURCES[pair])
            assert 0 <= j < len(TARGETS[pair])
            assert 0.0499 < probability <= 1
            matrix[sources[pair] + i, targets[pair] + j] = probability
    assert matrix.any()
    assert (matrix == aligner.links_.toarray()).all()


def test_links_depend_on_neither_batches_nor_the_container(monkeypatch):
    expected = WordAligner().fit(PAIRS[:100]).get_links()
    monkeypatch.setattr(_training, "_BATCH_CELLS", 100)
    for X in (iter(PAIRS[:100]), pd.DataFrame(PAIRS[:100]), pd.Series(PAIRS[:100])):
        assert WordAligner().fit(X).get_links() == expected


def test_swapping_the_sides_transposes_the_links():
    swapped = links_of([pair[::-1] for pair in PAIRS[:200]])
    assert {(pair, j, i) for pair, i, j in swapped} == links_of(PAIRS[:200])


def test_empty_and_overlong_pairs_keep_their_place_and_change_nothing():
    expected = WordAligner().fit(PAIRS).get_links()
    odd = [([], ["a"]), (["a"], []), (["a"] * 1001, ["b"]), ([], [])]
    with pytest.warns(UserWarning, match="limit of 1,000 tokens.*index 2"):
        found = WordAligner().fit([*odd, *PAIRS, ([], [])]).get_links()
    assert [[link[:2] for link in links] for links in found] == [
        [link[:2] for link in links] for links in [*[[]] * 4, *expected, []]
    ]


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([], ValueError, "nothing to align"),
        ([(["a"], [])], ValueError, "nothing to align"),
        ([(["a"] * 1001, ["b"])], ValueError, "limit of 1,000 tokens"),
        ([(["a"] * 1000,) * 2] * 4295, ValueError, "past the limit of 4,294,967,296"),
        ([("a cat", "un chat")], TypeError, "Sentence 0 of the sources.*not a list"),
        ([(["a"], ["b"]), (["a"], [1])], TypeError, "Sentence 1 of the targets"),
        ((SOURCES, TARGETS), TypeError, "Pair 0.*zip"),
    ],
)
def test_bad_pairs_are_explained(X, error, message):
    with pytest.raises(error, match=message):
        WordAligner().fit(X)


def test_there_are_no_links_before_a_fit():
    with pytest.raises(NotFittedError):
        WordAligner().get_links()


@pytest.mark.parametrize(
    ("targets", "start", "stop", "cause"),
    [
        (TARGETS[1:], 1, 1000, "1 line earlier"),
        ([["title"], *TARGETS], 1, 1000, "1 line later"),
        (TARGETS[:500] + TARGETS[502:], 500, 1000, "2 lines earlier"),
        (TARGETS[:500] + TARGETS[550:], 500, 950, "no better"),
        (TARGETS[:300] + TARGETS[700:] + TARGETS[600:], 300, 600, "no better"),
        (TARGETS[::-1], 1, 1000, "no better"),
    ],
)
def test_pairs_that_are_not_translations_are_located(targets, start, stop, cause):
    pairs = list(zip(SOURCES, targets, strict=False))
    with pytest.raises(ValueError, match=f"not translations.*{cause}") as error:
        WordAligner().fit(pairs)
    found = re.search(r"pair (\d+) to (\d+)", str(error.value).replace(",", ""))
    assert list(map(int, found.groups())) == pytest.approx([start, stop], abs=30)
    assert links_of(pairs, check_translations=False)


@pytest.mark.parametrize(
    "pairs",
    [
        PAIRS[:1],
        PAIRS[:25],
        PAIRS[:3] * 200,
        [pair for pair in PAIRS[:100] for _ in range(5)],
        sorted(PAIRS, key=lambda pair: len(pair[0])),
        translations(500, noise=0.4)[0],
        translations(500, sizes=(8, 9))[0],
        [([str(n) * (1 + n % 5)], [str(-n) * (1 + n * n % 7)]) for n in range(500)],
        list(
            zip(SOURCES, TARGETS[:500] + TARGETS[501:521] + TARGETS[520:], strict=True)
        ),
    ],
    ids=[
        "one",
        "few",
        "cycle",
        "repeats",
        "sorted",
        "loose",
        "one_length",
        "word_list",
        "local_shift",
    ],
)
def test_unusual_translations_are_accepted(pairs):
    assert len(WordAligner().fit(pairs).get_links()) == len(pairs)


def test_a_real_bible_is_aligned_and_refused_when_shifted(data_dir):
    pairs = fetch_parallel_bible("wol")[:2000]
    linked = [
        target[j]
        for (source, target), links in zip(
            pairs, WordAligner().fit(pairs).get_links(), strict=True
        )
        for i, j, _ in links
        if source[i] == "Peter"
    ]
    assert linked.count("Piyeer") > 0.9 * len(linked) > 30
    sources, targets = zip(*pairs, strict=True)
    with pytest.raises(ValueError, match="shifted by 1 line"):
        WordAligner().fit(zip(sources[1:], targets, strict=False))
