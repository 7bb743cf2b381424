"""Words and names put each other's tags right."""

import numpy as np
from scipy.sparse import csr_array

from skfort.corpus import flatten, object_array
from skfort.multilingual._parallel_text._gaps import TaggedText
from skfort.multilingual._parallel_text._names import revise_names
from skfort.multilingual._parallel_text._words import revise_tags
from skfort.signals import Categories, project_tags


def test_words_with_the_same_ending_outvote_a_slight_mistake():
    stems = [a + b + c for a in "bdfgkl" for b in "aeiou" for c in "mn"]
    text = [[stem + ending] for ending in ("tzen", "aren") for stem in stems]
    chances = np.repeat([[0.8, 0.2], [0.2, 0.8]], len(stems), axis=0)
    chances[0], chances[1] = [0.45, 0.55], [0.001, 0.999]
    revised = revise_tags(text, chances).argmax(axis=1)
    assert revised[0] == 0
    assert revised[1:].tolist() == chances[1:].argmax(axis=1).tolist()


def test_a_name_takes_the_type_of_the_source_name_that_is_spelt_like_it():
    source = TaggedText(
        [["Senegal", "thanks", "Peterson"]] * 3, [["B-LOC", "O", "B-PER"]] * 3
    )
    text = TaggedText([["Senegaal", "ak", "Xywq"]], [["B-PER", "O", "B-PER"]])
    chances = np.array([[0.4, 0.6], [0, 0], [0.4, 0.6]])
    changes = revise_names(text, chances, ["LOC", "PER"], source)
    assert (chances * np.exp(changes))[[0, 2]].argmax(axis=1).tolist() == [0, 1]
    assert not changes[1].any()


def test_a_link_to_a_word_that_is_in_every_pair_counts_for_little():
    nouns = [f"noun{number}" for number in range(10)]
    sources = [["the", noun] for noun in nouns for _ in range(3)]
    targets = [[noun.upper()] for _, noun in sources]
    # Two of each word's three links are to the article.
    rows = 2 * np.arange(30) + (np.arange(30) % 3 == 0)
    links = csr_array((np.ones(30), (rows, np.arange(30))), (60, 30))
    categories = Categories(object_array(["DET", "NOUN"]), None)
    found = project_tags(
        sources, targets, links, np.tile(np.eye(2), (30, 1)), categories
    )
    assert set(flatten(found.tags())) == {"NOUN"}
