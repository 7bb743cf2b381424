"""Mistakes that would give a useless tagger are refused."""

import pytest
from sklearn.frozen import FrozenEstimator

from skfort import CRFTagger, ParallelTextTagger, SideData
from skfort.corpus import convert_spans
from skfort.datasets import load_sample
from skfort.signals import WordAligner

X, Y = load_sample()
CHUNKS = load_sample("chunk")[1]
FOREIGN = [[f"{word[::-1]}o" for word in words] for words in X]
QUICK = CRFTagger(max_iter=2)


def fit(targets=FOREIGN, y=Y, **parameters):
    pairs = SideData(list(zip(X, targets, strict=False)))
    return ParallelTextTagger(estimator=QUICK, **parameters).fit(X, y, parallel=pairs)


def test_a_text_is_not_its_own_translation():
    with pytest.raises(ValueError, match=r"two sides .* are the same"):
        fit(X)


def test_a_translation_without_spaces_is_refused():
    with pytest.raises(ValueError, match="split into words"):
        fit([["".join(words)] for words in FOREIGN])


def test_a_shift_is_reported_with_a_way_on():
    with pytest.raises(ValueError, match=r"shifted by 1 line.*SideData\(pairs, Word"):
        fit(FOREIGN[1:])
    pairs = list(zip(X, FOREIGN[1:], strict=False))
    links = WordAligner(check_translations=False).fit(pairs).get_links(0)
    assert (
        ParallelTextTagger(QUICK, QUICK).fit(X, Y, SideData(pairs, links)).dictionary_
    )


def test_given_links_are_followed():
    pairs = SideData([(["a", "dog"], ["hund", "en"])], [[(0, 1), (1, 0, 0.9)]])
    tagger = ParallelTextTagger().fit([["a", "dog"]], [["D", "N"]], pairs)
    assert tagger.predict([["hund", "en"]])[0] == ["N", "D"]


@pytest.mark.parametrize("links", [[], [[(0, 1)]], [[(-1, 0)]], [["N"]], [[(0, 0, 2)]]])
def test_links_must_fit_their_pairs(links):
    with pytest.raises(ValueError, match=r"lists of links|Pair 0 .* has the link"):
        ParallelTextTagger().fit(X, Y, SideData([(["dog"], ["hund"])], links))


def test_a_target_in_the_language_of_the_source_is_refused():
    pairs = SideData(list(zip(X, FOREIGN, strict=True)))
    with pytest.raises(ValueError, match="target text is in the language of the tag"):
        ParallelTextTagger().fit(X, Y, pairs, target=SideData(X[:40]))


@pytest.mark.parametrize("role", ["source", "transfer"])
def test_a_frozen_tagger_needs_the_tags_of_y_in_any_scheme(role):
    frozen = {role: FrozenEstimator(CRFTagger().fit(X, CHUNKS))}
    with pytest.raises(ValueError, match=f"frozen {role} lacks tags"):
        fit(**frozen)
    assert "B-NP" in fit(y=convert_spans(CHUNKS, "BIOES"), **frozen).classes_


def test_a_text_in_which_no_span_is_found_is_refused():
    source = [["we", "saw", word] for word in ("Ann", "Bob", "cats", "dogs", "it")] * 9
    y = [["O", "O", "B-PER" if words[2].istitle() else "O"] for words in source]
    pairs = [(words, [f"{w}o" for w in words]) for words in source[2:5]]
    with pytest.raises(ValueError, match="No span reached"):
        ParallelTextTagger().fit(source, y, parallel=SideData(pairs))
