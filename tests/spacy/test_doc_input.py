"""A spaCy Doc or Span serves as a sentence, and as a document."""

import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from skfort import (
    CRFTagger,
    DomainRobustTagger,
    EntityRecognizer,
    ImportanceWeightedAdapter,
    SideData,
)
from skfort.corpus import check_sentences, holds_sentences
from skfort.datasets import load_sample
from skfort.features import SpellingNormalizer, TokenFeatures
from skfort.taggers import SelfTrainingTagger

spacy = pytest.importorskip("spacy")

NLP = spacy.blank("en")
X, Y = ([list(row) for row in part[:30]] for part in load_sample())
DOCS = [spacy.tokens.Doc(NLP.vocab, words) for words in X]


def test_docs_and_spans_give_their_tokens():
    doc = NLP("Ann  left.")
    assert check_sentences([doc, doc[2:]]) == [["Ann", " ", "left", "."], ["left", "."]]
    with pytest.raises(TypeError, match="wrap a single sentence in a list"):
        check_sentences(doc)


def test_docs_are_tagged_as_their_tokens_are():
    model = make_pipeline(SpellingNormalizer(), TokenFeatures(), CRFTagger())
    found, expected = (cross_val_predict(model, x, Y, cv=2) for x in (DOCS, X))
    assert list(found) == list(expected)


@pytest.mark.filterwarnings("ignore:The source and the target hardly overlap")
@pytest.mark.parametrize(
    "model",
    [
        DomainRobustTagger(),
        SelfTrainingTagger(),
        ImportanceWeightedAdapter(CRFTagger()),
    ],
    ids=repr,
)
def test_docs_serve_as_a_target(model):
    found, expected = (
        list(model.fit(x[:20], Y[:20], target=SideData(x[20:])).predict(x))
        for x in (DOCS, X)
    )
    assert found == expected


def test_what_has_raw_text_is_told_from_lists_of_tokens():
    table = pd.DataFrame({"text": ["Bo left"], "spans": [[(0, 2, "PER")]]})
    assert not any(map(holds_sentences, [DOCS, table, ["Bo left"], "Bo left"]))
    assert all(map(holds_sentences, [X, table.assign(tokens=[["Bo", "left"]])]))


def test_a_recognizer_reads_the_text_of_docs():
    pytest.importorskip("icu4py")
    texts = ["It rained.  Ann left.", "Bo left."] * 3
    spans = [[(12, 15, "PER")], [(0, 2, "PER")]] * 3
    model = EntityRecognizer(SelfTrainingTagger(), cv=None)
    found, expected = (
        list(model.fit(x[:4], spans[:4], target=SideData(x[4:], spans[4:])).predict(x))
        for x in ([*NLP.pipe(texts)], texts)
    )
    assert found == expected
    with pytest.raises(TypeError, match="Wrap a single document"):
        model.predict(NLP("Bo left."))
