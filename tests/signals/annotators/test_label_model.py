from itertools import product

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from skfort import Sentence
from skfort.corpus import convert_spans, flatten
from skfort.inference import expected_counts, transition_table
from skfort.metrics import span_f1, token_accuracy
from skfort.signals import LabelModel, MajorityVote, merge_annotations

TYPES = "LOC", "ORG", "PER"


def corpus(n_sentences=400):
    """Return sentences, and the spans of each. A name has one to three words."""
    rng, X, spans = np.random.default_rng(0), [], []
    for _ in range(n_sentences):
        X.append([])
        spans.append([])
        for _ in range(2):
            X[-1] += [f"w{n}" for n in rng.integers(300, size=rng.integers(4, 12))]
            number = int(rng.integers(500))
            start, size = len(X[-1]), 1 + number // 3 % 3
            X[-1] += [f"N{number}{letter}" for letter in "abc"[:size]]
            spans[-1].append((start, start + size, TYPES[number % 3]))
        X[-1] += ["ends", "."]
    return X, spans


X, SPANS = corpus()


def tags_of(spans):
    y = [["O"] * len(sentence) for sentence in X]
    for row, own in zip(y, spans, strict=True):
        for start, stop, kind in own:
            row[start:stop] = [f"B-{kind}"] + [f"I-{kind}"] * (stop - start - 1)
    return y


Y = tags_of(SPANS)


def source(seed, recall=0.8, mistyped=0.0, clipped=0.0, invented=0.0, types=TYPES):
    rng, spans = np.random.default_rng(seed), []
    for own in SPANS:
        spans.append([])
        if rng.random() < invented:
            start = rng.integers(3)
            spans[-1].append((start, start + 1, rng.choice(types)))
        for start, stop, kind in own:
            if kind in types and rng.random() < recall:
                first = start + (stop - start > 1 and rng.random() < clipped)
                written = rng.choice(TYPES) if rng.random() < mistyped else kind
                spans[-1].append((first, stop, written))
    return tags_of(spans)


def listing(words, kind):
    return [[f"B-{kind}" if word in words else "O" for word in s] for s in X]


def merged(sources, y=None):
    model = LabelModel()
    return model.fit_predict(merge_annotations(sources, X), y), model


CROWD = {
    "careful": source(0, 0.92),
    "lazy": source(1, 0.3),
    "clips": source(2, clipped=0.6),
    "mistypes": source(3, mistyped=0.6),
    "invents": source(4, invented=0.6, mistyped=0.1),
}
RULES = {f"rule {n}": source(10 + n, 0.45) for n in range(3)}
BAD_WORDS = [f"w{n}" for n in range(20)] + [f"N{n}b" for n in range(50)]
BAD_LIST = listing(BAD_WORDS, "PER")


def test_expected_counts_match_enumeration():
    rng = np.random.default_rng(0)
    scores, offsets = rng.normal(size=(5, 3)), np.array([0, 4, 4, 5])
    table = transition_table(np.ones((4, 4), bool))
    table[:3, :3] = weights = rng.normal(size=(3, 3)).astype(np.float32)
    probabilities, counts = np.zeros((5, 3)), np.zeros((4, 4))
    for tokens in [0, 1, 2, 3], [4]:
        paths = np.array([*product(range(3), repeat=len(tokens))])
        odds = scores[tokens, paths].sum(1) + weights[paths[:, :-1], paths[:, 1:]].sum(
            1
        )
        for path, share in zip(paths, np.exp(odds) / np.exp(odds).sum(), strict=True):
            probabilities[tokens, path] += share
            np.add.at(counts, ([3, *path], [*path, 3]), share)
    found = expected_counts(scores, offsets, table)
    np.testing.assert_allclose(found[0], probabilities, atol=1e-6)
    np.testing.assert_allclose(found[1], counts, atol=1e-6)


def test_probabilities_match_enumeration(monkeypatch):
    module = "skfort.signals._annotators._label_model"
    monkeypatch.setattr(f"{module}._model._UNPROPOSED", 0)
    monkeypatch.setattr(f"{module}._words.WordCounts.log_ratios", lambda *_: 0)
    model = merged(CROWD)[1]
    votes = {"clips": [["O", "B-ORG", "O"]], "mistypes": [["B-LOC", "I-LOC", None]]}
    new = merge_annotations(votes, [["a", "b", "c"]])
    evidence, expected = np.exp(model.log_likelihoods(new)), np.zeros((3, 7))
    for path in product(range(7), repeat=3):
        chain = model.transitions_[[-1, *path], [*path, -1]].prod()
        expected[range(3), path] += chain * evidence[range(3), path].prod()
    expected /= expected[0].sum()
    np.testing.assert_allclose(model.predict_proba(new)[0], expected, atol=1e-5)


def test_a_planted_crowd_is_merged_better_than_by_vote_or_its_best_member():
    vote = MajorityVote().fit_predict(merge_annotations(CROWD, X))
    best = max(span_f1(Y, tags) for tags in [vote, *CROWD.values()])
    assert span_f1(Y, merged(CROWD)[0]) > best + 0.01


def test_the_table_recovers_each_sources_precision_and_recall():
    table = merged(CROWD)[1].sources_
    for name, tags in CROWD.items():
        n_spans = sum(tag[0] == "B" for tag in flatten(tags))
        n_right = span_f1(Y, tags) * (n_spans + 2 * len(X)) / 2
        row = table.loc[name]
        assert row["n_spans"] == n_spans
        assert row["coverage"] == np.mean(np.array(flatten(tags)) != "O")
        assert row["precision"] == pytest.approx(n_right / n_spans, abs=0.05)
        assert row["recall"] == pytest.approx(n_right / (2 * len(X)), abs=0.05)
    assert list(table.index[~table["outside_votes"]]) == ["lazy"]


def test_the_outside_of_rules_is_silence():
    tags, model = merged(RULES)
    assert list(tags) == [
        [min(votes) for votes in zip(*rows, strict=True)]
        for rows in zip(*RULES.values(), strict=True)
    ]
    assert not model.sources_["outside_votes"].any()


@pytest.mark.parametrize("scheme", ["IOB2", "IOB1", "BIOES", "IOE2", "IO"])
def test_a_lone_source_is_kept_as_it_is(scheme):
    tags = source(0, invented=0.1, clipped=0.3)
    tags[0][:3] = ["B-LOC", "B-LOC", "I-LOC"]
    tags = convert_spans(tags, scheme)
    assert list(merged([tags])[0]) == list(tags)


@pytest.mark.parametrize("scheme", ["IOB1", "BIOES", "IO"])
def test_a_crowd_may_use_any_scheme(scheme):
    tags, model = merged({name: convert_spans(y, scheme) for name, y in CROWD.items()})
    assert span_f1(Y, convert_spans(tags, "IOB2")) > 0.95
    assert list(tags) == list(convert_spans(tags, model.scheme_))


def test_a_source_with_a_type_of_its_own_is_not_outvoted():
    people = [source(n, 0.9, mistyped=0, types=["PER"]) for n in range(5)]
    towns = source(9, 0.6, types=["LOC"])
    tags = np.array(flatten(merged([*people, towns])[0]))
    assert (tags[np.array(flatten(towns)) == "B-LOC"] == "B-LOC").all()


def test_a_rule_that_fires_twice_keeps_its_own_type_beside_a_crowd():
    dates = tags_of([[(0, 1, "DATE")], [(1, 3, "DATE")]] + [[]] * (len(X) - 2))
    tags = merged({n: source(n, 0.9) for n in range(4)} | {"dates": dates})[0]
    assert [tags[0][:3], tags[1][:3]] == [dates[0][:3], dates[1][:3]]


def test_careful_people_are_no_copies_and_outvote_a_sloppy_one():
    people = [source(n, 0.99, invented=0.02) for n in range(3)]
    assert span_f1(Y, merged([*people, CROWD["invents"]])[0]) > 0.995


def test_versions_of_a_list_do_not_outvote_a_rule_that_fires_alone():
    def part(keep):
        return tags_of([own * keep(i) for i, own in enumerate(SPANS)])

    lists = [part(lambda i, n=n: i >= 40 and i % 70 != n) for n in range(3)]
    assert list(merged([*lists, part(lambda i: i < 40)])[0]) == Y


def test_hundreds_of_workers_are_not_taken_for_copies():
    rng, workers = np.random.default_rng(0), {n: {} for n in range(200)}
    habits = [source(n, 0.85, invented=0.4) for n in range(4)]
    for index in range(len(X)):
        for n, tags in enumerate(habits):
            workers[n + 4 * rng.integers(50)][index] = tags[index]
    tags, model = merged(workers)
    assert span_f1(Y, tags) > 0.95
    assert (model.sources_["part_of"] != "").mean() < 0.1


def test_none_is_silence():
    silent = [[None if tag == "O" else tag for tag in row] for row in CROWD["lazy"]]
    assert list(merged([silent])[0]) == silent
    tags, model = merged([silent, *RULES.values()])
    assert span_f1(Y, tags) > span_f1(Y, merged(RULES)[0])
    assert not model.sources_["outside_votes"].iloc[0]


@pytest.mark.parametrize("name", ["mistypes", "clips", "invents"])
def test_copies_share_one_vote(name):
    tags, model = merged(CROWD | {f"copy {n}": CROWD[name] for n in range(10)})
    assert span_f1(Y, tags) == pytest.approx(span_f1(Y, merged(CROWD)[0]), abs=0.005)
    assert model.sources_["part_of"]["copy 0"] == name


@pytest.mark.parametrize("good", [CROWD, RULES], ids=["crowd", "rules"])
@pytest.mark.parametrize(
    "bad",
    [
        [[["B-PER"] * len(sentence) for sentence in X]],
        [tags_of([[(a + 1, b + 1, kind) for a, b, kind in own] for own in SPANS])],
        [
            tags_of(
                [[(a, b, TYPES[TYPES.index(k) - 1]) for a, b, k in s] for s in SPANS]
            )
        ],
        [BAD_LIST] * 10,
        [listing(set(BAD_WORDS) - set(BAD_WORDS[n::10]), "PER") for n in range(10)],
    ],
    ids=["everything", "shifted", "wrong types", "copies", "near copies"],
)
@pytest.mark.filterwarnings("ignore:LabelModel ignores")
def test_a_useless_source_costs_nothing(good, bad):
    tags, model = merged(good | dict(enumerate(bad)))
    assert span_f1(Y, tags) >= span_f1(Y, merged(good)[0]) - 0.005
    assert not model.sources_["ignored"][list(good)].any()


def test_random_spans_are_noticed_beside_a_single_rule():
    rng = np.random.default_rng(0)
    noise = [rng.choice(["O", "B-PER"], len(s), p=[0.9, 0.1]).tolist() for s in X]
    with pytest.warns(UserWarning, match="'noise'"):
        tags, _ = merged({"rule": CROWD["careful"], "noise": noise})
    assert list(tags) == CROWD["careful"]


def test_rules_that_tag_different_uses_of_rare_words_are_no_noise():
    text = [[verb, f"Name{n}", "now"] for n in range(40) for verb in ("ask", "thank")]
    found, nothing = ["O", "B-PER", "O"], ["O"] * 3
    rules = [[found, nothing] * 40, [nothing, found] * 40]
    assert (
        list(LabelModel().fit_predict(merge_annotations(rules, text))) == [found] * 80
    )


def test_gold_tags_are_kept_and_expose_a_rule_that_fires_alone():
    sources = {"good": source(0, types=["LOC"]), "bad": listing({"w1", "w2"}, "ORG")}
    assert "B-ORG" in flatten(merged(sources)[0])
    tags, model = merged(sources, Y[:200] + [None] * 200)
    assert list(tags[:200]) == Y[:200]
    assert "B-ORG" not in flatten(tags[200:])
    assert model.sources_["precision"].round().to_dict() == {"good": 1, "bad": 0}


def test_gold_tags_correct_a_type():
    towns = source(0, types=["LOC"])
    wrong = [[tag.replace("LOC", "ORG") for tag in row] for row in towns]
    sentences = merge_annotations([wrong], X)
    model = LabelModel().fit(sentences[:300], Y[:300])
    assert list(model.predict(sentences[300:])) == towns[300:]


def test_gold_tags_may_be_partial_or_sets():
    y = [[None] * len(sentence) for sentence in X]
    y[0][:2] = [{"B-ORG", "B-DATE"}, "I-DATE"]
    assert merged(CROWD, y)[0][0][:2] == ["B-DATE", "I-DATE"]


def test_parts_of_speech_are_merged_better_than_by_vote():
    rng, names = np.random.default_rng(0), ["ADJ", "NOUN", "VERB", "X"]
    y = [[names[int(w[1:]) % 3] if w[0] == "w" else "X" for w in s] for s in X]
    sources = [
        [[rng.choice(names) if rng.random() < rate else t for t in row] for row in y]
        for rate in (0.1, 0.5, 0.6)
    ]
    vote = MajorityVote().fit_predict(merge_annotations(sources, X))
    assert token_accuracy(y, merged(sources)[0]) > token_accuracy(y, vote) + 0.05
    assert list(merged(sources[1:2])[0]) == sources[1]
    with pytest.raises(ValueError, match="y marks spans"):
        merged(sources, Y)


def test_new_sentences_are_tagged_alike_in_any_batch():
    tags, model = merged(CROWD)
    sentences = merge_annotations(CROWD | {"new": BAD_LIST}, X)
    with pytest.warns(UserWarning, match="fit did not see: 'new'"):
        assert list(model.predict(sentences)) == list(tags)
    sentences = merge_annotations(CROWD, X)
    assert [s.extras["label"] for s in model.transform(sentences[5:9])] == [*tags[5:9]]
    untagged = [Sentence(["a"], meta={"annotations": {}})]
    assert model.predict(untagged)[0] == [None]
    assert not model.log_likelihoods(untagged).any()
    assert len(model.predict([])) == 0


@pytest.mark.parametrize(
    "tags", [[["B-PER"]], [["O"]], [["NOUN"]], [[], [1, 2]], [["B", "I", "B"]]]
)
def test_tiny_inputs_come_back_unchanged(tags):
    text, model = [["word"] * len(row) for row in tags], LabelModel()
    assert list(model.fit_predict(merge_annotations([tags, tags], text))) == tags
    assert len(model.sources_) == 2


def test_nothing_to_merge_is_explained():
    with pytest.raises(ValueError, match="No token has a tag"):
        LabelModel().fit(merge_annotations([[[None]]], [["a"]]))
    with pytest.raises(NotFittedError):
        LabelModel().sources_  # noqa: B018


def test_sources_that_find_nothing_cover_nothing():
    table = LabelModel().fit(merge_annotations([[["O", "O"]]], [["a", "b"]])).sources_
    assert table.loc["0", "n_spans"] == table.loc["0", "coverage"] == 0
    assert np.isnan(table.loc["0", "precision"])
