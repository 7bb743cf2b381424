"""Taggers and metrics understand tags alike, however they are spelt."""

import random
import re
from itertools import pairwise

import pytest
from seqeval.metrics import f1_score
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn_crfsuite import CRF

from skfort import (
    ContrastiveTagger,
    CRFTagger,
    HMMTagger,
    ImportanceWeightedAdapter,
    SideData,
    load,
    save,
)
from skfort.corpus import build_dictionary, convert_spans, flatten, name_tags
from skfort.metrics import bootstrap_interval, span_f1, tagging_score, token_accuracy
from skfort.signals import (
    DawidSkene,
    LabelModel,
    MajorityVote,
    agreement,
    merge_annotations,
)
from skfort.taggers import (
    MostFrequentTagger,
    SelfTrainingTagger,
    TokenClassifier,
    TriTrainingTagger,
)


def corpus(seed):
    """Return sentences in which a word seldom settles its tag."""
    rng, X, y = random.Random(seed), [], []
    for _ in range(40):
        tags = []
        for _ in range(2):
            kind = rng.choice(["PER", "ART-WORK"])
            tags += ["O"] * rng.randint(2, 5)
            tags += [f"B-{kind}"] + [f"I-{kind}"] * rng.randint(0, 2)
        y.append(tags)
        X.append(
            [
                f"{tag[2:]}{tag[0] * rng.randint(0, 1)}{rng.randint(0, 4)}"
                for tag in tags
            ]
        )
    return X, y


(X, y), (X_test, y_test) = corpus(0), corpus(1)
X_test = [
    sentence[::-1] if i % 3 == 0 else sentence for i, sentence in enumerate(X_test)
]
NAMES = ["O", "B-PER", "I-PER", "B-ART-WORK", "I-ART-WORK"]
SPELLINGS = {
    "underscore": lambda tag: tag.replace("-", "_", 1),
    "full stop": lambda tag: tag.replace("-", ".", 1),
    "colon": lambda tag: tag.replace("-", ":", 1),
    "letter last": lambda tag: re.sub(r"^(.)-(.*)", r"\2-\1", tag),
    "letter last, underscore": lambda tag: re.sub(r"^(.)-(.*)", r"\2_\1", tag),
    "zero": lambda tag: {"O": "0"}.get(tag, tag),
    "other": lambda tag: {"O": "OTHER"}.get(tag, tag),
    "any word": lambda tag: {"O": "nil"}.get(tag, tag),
    "underscore for O": lambda tag: {"O": "_"}.get(tag, tag),
    "line end": lambda tag: tag + "\n",
    "types alone": lambda tag: tag[2:] or tag,
}
TAGGERS = [
    CRFTagger(),
    MostFrequentTagger(),
    HMMTagger(),
    ContrastiveTagger(max_iter=2, guide=False, spelling=False),
    TokenClassifier(LogisticRegression()),
]


def respelt(rows, spell):
    return [[spell(tag) for tag in row] for row in rows]


def is_valid_iob2(tags):
    return all(b[0] != "I" or a[2:] == b[2:] for a, b in pairwise(["O", *tags]))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("tagger", TAGGERS, ids=lambda tagger: type(tagger).__name__)
def test_spans_are_valid_in_the_users_spelling_and_scored_by_f1(tagger, spelling):
    spell = SPELLINGS[spelling]
    tagger = clone(tagger).fit(X, respelt(y, spell))
    own, gold = tagger.predict(X_test), respelt(y_test, spell)
    predicted = respelt(own, {spell(tag): tag for tag in NAMES}.__getitem__)
    expected = f1_score(y_test, predicted)
    assert 0 < expected < token_accuracy(gold, own)
    assert tagger.score(X_test, gold) == pytest.approx(expected)
    assert tagging_score(gold, own) == pytest.approx(expected)
    assert bootstrap_interval(gold, own)[0] == pytest.approx(expected)
    assert [tagger.predict([one])[0] for one in X_test[:4]] == list(own[:4])
    if spelling != "types alone":
        assert all(map(is_valid_iob2, predicted))
        assert tagger.score(X_test, y_test) == pytest.approx(expected)


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("wrapper", [SelfTrainingTagger, TriTrainingTagger])
def test_self_training_keeps_the_spelling(wrapper, spelling):
    tags = respelt(y, SPELLINGS[spelling])
    tagger = wrapper(n_rounds=1).fit(X, tags, target=SideData(X_test))
    assert set(flatten(tagger.predict(X_test))) == set(flatten(tags))


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("model", [MajorityVote, DawidSkene, LabelModel])
def test_aggregation_keeps_the_spelling(model, spelling):
    tags = respelt(y, SPELLINGS[spelling])
    merged = merge_annotations({"a": tags, "b": tags}, X)
    assert list(model().fit_predict(merged)) == tags
    assert agreement(merged).span_f1 == 1


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
@pytest.mark.parametrize("kind", [HMMTagger, ContrastiveTagger])
def test_spans_from_a_dictionary_are_valid(kind, scheme, tmp_path):
    dictionary = build_dictionary(X, convert_spans(y, scheme))
    tagger = kind(dictionary, max_iter=2).fit(X)
    save(tagger, tmp_path / "tagger.skops")
    predicted = list(load(tmp_path / "tagger.skops").predict(X_test))
    assert predicted == list(convert_spans(predicted, scheme))
    assert set(flatten(predicted)) <= set(tagger.classes_)


def test_a_span_is_valid_even_if_the_dictionary_leaves_no_way():
    text = [["in", "York"]]
    tagger = HMMTagger({"in": "O", "York": "I-LOC", "New": "B-LOC"}).fit(text)
    assert tagger.predict(text)[0] == ["O", "B-LOC"]


def test_a_dictionary_spells_each_type_once():
    text = [["New", "York", "is"]]
    tagger = HMMTagger({"New": "B-LOC", "York": "I-loc ", "is": "O"}).fit(text)
    assert tagger.predict(text)[0] == list(tagger.classes_) == ["B-LOC", "I-LOC", "O"]


def test_the_training_data_decides_whether_types_are_spans():
    tagger = MostFrequentTagger().fit([[*"abcxy"]], [["O", "O", "O", "N", "N"]])
    assert tagger.score([[*"xya"]], [["N", "N", "N"]]) == 0
    tagger = MostFrequentTagger().fit([[*"axy"]], [["O", "N", "V"]])
    assert tagger.score([[*"aaaa"]], [["O", "O", "O", "V"]]) == 0.75


def test_types_can_be_declared_spans():
    gold, predicted = [["A", "A", "B", "O"]], [["A", "B", "B", "O"]]
    assert span_f1(gold, predicted, scheme="IO") == 0
    assert (
        CRFTagger(scheme="IO").fit([[*"abcd"]], gold).score([[*"abcd"]], predicted) == 0
    )


@pytest.mark.parametrize("tagger", TAGGERS, ids=lambda tagger: type(tagger).__name__)
def test_language_ids_are_plain_tags(tagger):
    tags = [[*"BEBEO"], [*"EEEB"], [*"BBBB"]] * 5
    text = respelt(tags, str.lower)
    tagger = clone(tagger).fit(text, tags)
    assert list(tagger.predict(text)) == tags
    assert tagging_score([[*"BBBB"]], [[*"SSSS"]]) == 0


def test_a_segmenter_gains_no_outside_tag():
    tagger = CRFTagger().fit([[*"abab"]], [["B", "I", "B", None]])
    assert list(tagger.classes_) == ["B", "I"]


def test_later_tags_join_the_types_of_the_first_fit():
    tagger = CRFTagger().fit(X, y).partial_fit(X, respelt(y, str.title))
    assert set(tagger.classes_) == set(NAMES)
    known = [["b_per", "I-Per\xa0", "-"]]
    assert tagger.predict([X[0][:3]], known=known)[0][:2] == ["B-PER", "I-PER"]


def test_gold_and_predicted_types_match_in_any_spelling():
    assert span_f1([["B-PER", "I-Per ", "O"]], [["per_B", "PER_I", "0"]]) == 1


@pytest.mark.parametrize("unknown", [None, "", -100])
@pytest.mark.parametrize("tagger", TAGGERS, ids=lambda tagger: type(tagger).__name__)
def test_unknown_tags_in_place_of_o_are_refused(tagger, unknown):
    blanked = respelt(y, lambda tag: unknown if tag == "O" else tag)
    with pytest.raises(ValueError, match="Write 'O' for the tokens outside"):
        clone(tagger).fit(X, blanked)
    with pytest.raises(ValueError, match="Write 'O' for the tokens outside"):
        tagging_score(blanked, y)


def test_self_training_needs_no_o():
    tags = respelt(y, lambda tag: {"O": "B-FILL"}.get(tag, tag))
    tagger = SelfTrainingTagger(threshold=0.9).fit(X, tags, target=SideData(X_test))
    assert 0 < tagger.labelled_share_ < 1
    assert set(tagger.classes_) >= set(flatten(tags))
    assert "O" not in tagger.classes_


def test_the_score_of_ids_says_that_it_counts_tokens():
    ids = respelt(y, NAMES.index)
    ids[0][0] = -100
    tagger = CRFTagger().fit(X, ids)
    assert list(tagger.classes_) == [0, 1, 2, 3, 4]
    with pytest.warns(UserWarning, match="counts tokens.*name_tags"):
        tagger.score(X, ids)
    with pytest.raises(ValueError, match="name_tags"):
        tagger.score(X, y)


def test_a_datasets_own_names_are_used():
    datasets = pytest.importorskip("datasets")
    data = datasets.Dataset.from_dict({"tokens": X, "ner": respelt(y, NAMES.index)})
    data = data.cast_column("ner", datasets.List(datasets.ClassLabel(names=NAMES)))
    tagger = MostFrequentTagger().fit(data["tokens"], data["ner"])
    expected = f1_score(y, list(tagger.predict(X)))
    assert tagger.score(data["tokens"], data["ner"]) == pytest.approx(expected)
    ids = respelt(tagger.predict(X), NAMES.index)
    assert tagging_score(data["ner"], ids) == pytest.approx(expected)
    scores = [cross_val_score(tagger, X, tags) for tags in (name_tags(data["ner"]), y)]
    assert list(scores[0]) == list(scores[1])


@pytest.mark.parametrize("kind", [HMMTagger, ContrastiveTagger])
def test_with_a_dictionary_a_fully_tagged_y_is_only_for_scoring(kind):
    def learnt(tags, **params):
        tagger = kind(build_dictionary(X, y), max_iter=2, **params).fit(X, tags)
        return tagger.transitions_.tolist()

    nothing = [[None] * len(row) for row in y]
    few, nearly_all = y[:3] + nothing[3:], nothing[:1] + y[1:]
    alone = learnt(None)
    assert learnt(y) == learnt(nearly_all) == learnt(few, learn_from_y=False) == alone
    assert learnt(y, learn_from_y=True) != alone
    assert learnt(few) != alone


@pytest.mark.parametrize("separator", ["", "+", "=", "\N{EM DASH}"])
def test_any_sign_or_none_may_follow_the_letter(separator):
    train, test = (
        [[tag.replace("-", separator, 1) for tag in row] for row in rows]
        for rows in (y, y_test)
    )
    tagger = CRFTagger().fit(X, train)
    assert set(tagger.classes_) == set(flatten(train))
    expected = f1_score(y_test, CRFTagger().fit(X, y).predict(X_test).tolist())
    assert tagger.score(X_test, test) == pytest.approx(expected)


@pytest.mark.parametrize("outside", ["-", "_", "NO_ENTITY", "Others", "NONE"])
def test_types_are_spans_among_any_word_for_nothing(outside):
    gold = [[outside] * 4 + ["NAME", "NAME", "OTHER" if outside == "NONE" else "X"]]
    predicted = [[outside] * 5 + gold[0][5:]]
    assert tagging_score(gold, predicted) == 0.5


def test_features_among_tokens_that_have_none_are_no_spans():
    assert tagging_score([["_"] * 3 + ["Case=Nom"]], [["_"] * 4]) == 0.75


@pytest.mark.filterwarnings("ignore:No target was given")
@pytest.mark.parametrize("wrapper", [ImportanceWeightedAdapter, TriTrainingTagger])
def test_training_tags_choose_the_metric_around_another_librarys_tagger(wrapper):
    words, tags = [{"w": "a"}, {"w": "Ann"}], ["O", "NAME"]
    tagger = wrapper(CRF()).fit([words[:1] * 2 + words] * 9, [["O", "O", *tags]] * 9)
    # Three of four tokens are right, but not the span.
    assert tagger.score([words + words[1:] * 2], [["NAME"] * 4]) == 0
