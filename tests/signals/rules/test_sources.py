import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV

from skfort import CRFTagger, Sentence, load, save
from skfort.features import TokenFeatures, TokenUnion
from skfort.signals import (
    DictionaryLabeler,
    GazetteerLabeler,
    MarkupLabeler,
    SourceAnnotator,
    SourceFeatures,
)

pytestmark = pytest.mark.filterwarnings("error::skfort._utils.InputWarning")

X = [Sentence(["in", "New", "York"], meta={"markup": [(1, 3, "link")]}), []]
PLACE = ["O", "B-LOC", "I-LOC"]
PLACES = GazetteerLabeler({"New York": "LOC"})


def fitted(tags):
    return CRFTagger().fit(X[:1] * 3 + [["in"] * 9], [tags] * 3 + [tags[:1] * 9])


def last_two(sentence):
    if sentence:
        yield from [(2, 3, "PER"), (1, 2, "PER"), (1, 3, "LOC")]


def annotate(source, text=X):
    return clone(SourceAnnotator([("mine", source)])).fit(text).transform(text)


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: PLACES, PLACE),
        (lambda: DictionaryLabeler({"New York": "S-LOC"}), PLACE),
        (lambda: DictionaryLabeler({"York": "LOC", "in": {"A", "B"}}), None),
        (MarkupLabeler, ["O", "B-link", "I-link"]),
        (lambda: last_two, PLACE),
        (lambda: lambda words: ["O", "LOC", "LOC"][: len(words)], PLACE),
        (lambda: lambda words: words and [None, "U-X", "O"], [None, "B-X", "O"]),
        (lambda: fitted(["O", "B-LOC", "L-LOC"]), PLACE),
        (lambda: fitted(["O", "LOC", "LOC"]), PLACE),
        (lambda: FrozenEstimator(fitted(["O", "I-LOC", "I-LOC"])), PLACE),
        (lambda: fitted(["ADP", "NAME", "NAME"]), ["ADP", "NAME", "NAME"]),
    ],
)
def test_each_kind_of_source_annotates(make, expected):
    rows = [sentence.meta["annotations"]["mine"] for sentence in annotate(make())]
    assert rows == [expected or [None, "O", "B-LOC"], []]


def test_annotations_are_added_to_copies():
    given = Sentence(X[0], domain="news", meta={"annotations": {"Bo": ["O"] * 3}})
    (sentence,) = annotate(PLACES, [given])
    assert sentence.meta["annotations"] == {"Bo": ["O"] * 3, "mine": PLACE}
    assert (sentence.domain, list(given.meta["annotations"])) == ("news", ["Bo"])
    assert not hasattr(PLACES, "types_")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda words: ["O"], r"'mine' returned \['O'\] for sentence 0"),
        (lambda words: [0, 1, 1], r"'mine' returned \[0, 1, 1\] for sentence 0"),
        (lambda words: "LOC", "'mine' returned 'LOC' for sentence 0"),
        (lambda words: [(0, 1, "X")], r"span \(0, 1, 'X'\) for sentence 1"),
        (lambda words: [(0, 1)], r"span \(0, 1\) for sentence 0"),
        (lambda words: words[0] and None, "'mine' failed on sentence 1"),
        (GazetteerLabeler([]), "'mine': The gazetteer is empty"),
        ({"Oslo": "LOC"}, "'mine' is {'Oslo'"),
        (GazetteerLabeler, "'mine' is <class"),
        (TokenFeatures(), "'mine' is no labeler"),
    ],
)
def test_an_error_names_the_source(source, message):
    with pytest.raises((ValueError, TypeError, IndexError), match=message):
        annotate(source)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([], "sources is empty"),
        ([PLACES], r"list of \(name, source\) pairs"),
        ([("a", PLACES), ("a", PLACES)], "cannot be named 'a'"),
        ([("window", PLACES)], "cannot be named 'window'"),
    ],
)
def test_bad_sources_are_refused(sources, message):
    with pytest.raises((ValueError, TypeError), match=message):
        clone(SourceFeatures(sources)).fit(X)


def test_a_tagger_is_never_used_unfitted_or_changed():
    with pytest.raises(NotFittedError, match="'mine' is a tagger that is not fitted"):
        annotate(CRFTagger())
    with pytest.raises(ValueError, match="'old' is a fitted tagger"):
        SourceAnnotator([("old", fitted(PLACE))]).set_params(old__l2=1)


def test_only_fit_warns_of_a_silent_source():
    annotator = SourceAnnotator([("places", PLACES), ("links", MarkupLabeler())])
    with pytest.warns(UserWarning, match="'links' matches nothing"):
        annotator.fit([["New", "York"]])
    (sentence,) = annotator.transform([["rain"]])
    assert sentence.meta["annotations"] == {"places": ["O"], "links": ["O"]}


def test_a_function_is_saved_but_must_be_trusted(tmp_path):
    sources = [("old", fitted(PLACE)), ("function", sorted)]
    save(SourceAnnotator(sources).fit([["O", "LOC"], X[0]]), tmp_path / "m.skops")
    with pytest.raises(Exception, match=r"builtins\.sorted"):
        load(tmp_path / "m.skops")
    loaded = clone(load(tmp_path / "m.skops", trusted=["builtins.sorted"]))
    assert loaded.fit_transform(X)[0].meta["annotations"]["old"] == PLACE


def named_features(matrix):
    return [set(matrix.feature_names[row > 0]) for row in matrix.sparse.toarray()]


def test_features_show_the_neighbours_within_a_sentence():
    text = [["a"], ["New", "York", "is"], [], ["b"]]

    def of(step, iob2, bioes):
        views = ("=", f":iob2={iob2}-", f":bioes={bioes}-")
        return {f"mine{view}LOC[{step}]" for view in views}

    first, second = of(0, *"BB") | of(1, *"IE"), of(-1, *"BB") | of(0, *"IE")
    expected = [set(), first, second, of(-1, *"IE"), set()]
    direct = SourceFeatures([("mine", PLACES)]).fit(text)
    assert named_features(direct.transform(text)) == expected
    assert named_features(direct.transform([["a"]])) == [set()]
    annotated = SourceFeatures().fit(annotate(PLACES, text))
    assert named_features(annotated.transform(annotate(PLACES, text))) == expected
    with pytest.raises(ValueError, match="put a SourceAnnotator before it"):
        annotated.transform(text)


def test_a_search_finds_the_gazetteer_that_knows_unseen_names():
    words = [first + second for first in "abcdefghijklmnop" for second in "wxyz"]
    names = words[::3]
    text = [["see", word] for word in words]
    y = [["O", "B-N" if word in names else "O"] for word in words]
    gazetteer = GazetteerLabeler([name.upper() for name in names], label="N")
    old = CRFTagger().fit([["see"]], [["VERB"]])
    sources = SourceFeatures([("names", gazetteer), ("old", old)])
    union = TokenUnion([("words", TokenFeatures()), ("sources", sources)])
    grid = [
        {"features__sources__names__case": ["auto", "ignore"]},
        {"features__sources__names": ["drop"]},
    ]
    search = GridSearchCV(CRFTagger(features=union), grid, cv=2, error_score="raise")
    with pytest.warns(UserWarning, match="'names' matches nothing"):
        search.fit(text, y)
    assert search.best_params_ == {next(iter(grid[0])): "ignore"}
    assert search.best_score_ == 1
