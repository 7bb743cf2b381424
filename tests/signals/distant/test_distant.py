import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

from skfort import CRFTagger, Sentence, SideData
from skfort.datasets import load_sample
from skfort.signals import DictionaryLabeler, ProjectionLabeler
from skfort.taggers import SelfTrainingTagger
from skfort.testing import check_tagger

X = [["the", "cat"], ["the", "dog"], ["to", "run"], ["to", "eat"]] * 5
Y = ([["D", "N"]] * 2 + [["P", "V"]] * 2) * 5
WORDS = {"the": "D", "to": "P", "cat": "V", "wug": {"N", "V", "Z"}, "zib": "V"}


def labels(labeler, sentence):
    return labeler.transform([sentence])[0].extras["label"]


def test_the_dictionary_is_brought_into_line_with_the_tags():
    words = ["The", "cat", "wug", "zib", "dog"]
    row = labels(DictionaryLabeler(WORDS).fit(X, Y), words)
    assert row == ["D", {"N", "V"}, {"N", "V"}, "V", None]
    row = labels(DictionaryLabeler(WORDS, ambiguous=False).fit(X), words)
    assert row == ["D", "V", None, "V", None]


@pytest.mark.parametrize("entries", [{"zib": "VERB"}, {"the": "DET", "cat": "N"}])
def test_another_tag_set_is_refused(entries):
    with pytest.raises(ValueError, match="one tag set"):
        DictionaryLabeler(entries).fit(X, Y)


def test_the_dictionary_overrules_the_model_but_not_given_tags():
    tagger = SelfTrainingTagger(labeler=DictionaryLabeler(WORDS), target_weight=1)
    target = [["the", "zib"]] * 30
    assert CRFTagger().fit(X, Y).predict(target)[0] == ["D", "N"]
    assert tagger.fit(X, Y, target=SideData(target)).predict(target)[0] == ["D", "V"]
    tagger.fit(X, Y, target=SideData(target, [[None, "P"]] * 30))
    assert tagger.predict(target)[0] == ["D", "P"]


def test_only_given_tags_have_full_weight():
    class Recorder(CRFTagger):
        def fit(self, X, y, sample_weight=None):
            self.weights_ = sample_weight
            return super().fit(X, y, sample_weight)

    tagger = SelfTrainingTagger(Recorder(), labeler=DictionaryLabeler(WORDS))
    tagger.fit(X, Y, target=SideData([["zib"], ["zib"]], [[None], ["V"]]))
    assert tagger.estimator_.weights_ == [1] * len(X) + [0.1, 1]


@pytest.mark.parametrize("routing", [False, True])
def test_held_out_labels_are_still_refused_in_a_search(routing):
    tagger = SelfTrainingTagger(labeler=DictionaryLabeler(WORDS))
    grid = {"labeler__ambiguous": [True, False]}
    search = GridSearchCV(tagger, grid, cv=2, error_score="raise")
    with config_context(enable_metadata_routing=routing):
        assert search.fit(X, Y, target=SideData(X)).best_score_ == 1
        with pytest.raises(ValueError, match="held-out"):
            search.fit(X, Y, target=SideData(X, Y))


def test_the_tagger_contract_holds_with_a_labeler():
    target = load_sample()[0][51:70]
    linked = [s.replace(meta={"linked": target}) for s in target]
    tagger = SelfTrainingTagger(labeler=ProjectionLabeler(CRFTagger()))
    check_tagger(tagger, params={"target": SideData(linked)})


def test_a_transformer_that_gives_no_labels_is_refused():
    with pytest.raises(TypeError, match="no labeler"):
        SelfTrainingTagger(labeler=FunctionTransformer()).fit(X, Y, target=SideData(X))


def test_new_words_take_the_tag_that_they_keep_to_on_their_own_page():
    tagger = CRFTagger()
    page = [["the", "Wug"], ["the", "zib"], ["to", "zib"], ["the", "cat"]]
    tweets = [
        Sentence(["WUG", "zib", "cat"], meta={"linked": page}),
        Sentence(["wug"], meta={"linked": [["to", "wug"]]}),
        Sentence(["wug"]),
    ]
    found = ProjectionLabeler(tagger).fit(X, Y).transform(tweets)
    assert [s.extras["label"] for s in found] == [["N", None, None], ["V"], [None]]


def test_spans_are_projected_whole():
    labeler = ProjectionLabeler(CRFTagger())
    labeler.fit([["met", "Ann", "Lee", "today"]] * 9, [["O", "B-P", "I-P", "O"]] * 9)
    page = [["met", "Bo", "Diddley", "today"]]
    tweet = Sentence(["diddley", "lol", "bo", "diddley"], meta={"linked": page})
    assert labels(labeler, tweet) == [None, None, "B-P", "I-P"]


def test_missing_or_raw_linked_text_is_explained():
    labeler = ProjectionLabeler(CRFTagger()).fit(X, Y)
    with pytest.raises(ValueError, match="No sentence has"):
        labeler.transform(X)
    with pytest.raises(TypeError, match="list of sentences"):
        labeler.transform([Sentence(["a"], meta={"linked": "Some text."})])
