import pandas as pd
import pytest

from skfort import Sentence, SideData
from skfort.model_selection import FewShotScores, few_shot_groups, few_shot_scores


class Spy:
    """Scores the size of its support set, and logs what it is shown."""

    def __init__(self, log, support=()):
        self.log, self.support = log, support

    def adapt(self, X, y=None):
        assert y is None or y == [[words[0].upper()] for words in X]
        return Spy(self.log, [words[0] for words in X])

    def score(self, X, y=None):
        self.log.append((self.support, [words[0] for words in X]))
        return len(self.support) + (X[0].language == "swe")


def corpus(*languages, n=12, mark=""):
    X = [Sentence([f"{c}{mark}{i}"], language=c) for i in range(n) for c in languages]
    return X, [[words[0].upper()] for words in X]


def shown(*data, **options):
    log = []
    few_shot_scores(Spy(log), *data, **{"shots": [2, 3], "n_draws": 4, **options})
    return log


def test_supports_are_nested_varied_and_apart_from_one_test_set():
    log = shown(*corpus("dan", "swe"))
    for language, own in (("dan", log[:8]), ("swe", log[8:])):
        supports, tests = zip(*own, strict=True)
        assert all(test == tests[0] and len(test) == 8 for test in tests)
        assert all(supports[i] == supports[i + 1][:2] for i in range(0, 8, 2))
        assert len(set(map(tuple, supports))) > 2
        drawn = set().union(*supports)
        assert not drawn & set(tests[0])
        assert {word[:3] for word in drawn | set(tests[0])} == {language}


def test_draws_depend_on_the_seed_and_not_on_other_languages_or_on_y():
    alone = shown(corpus("swe")[0])
    assert shown(*corpus("dan", "swe"))[8:] == alone
    assert shown(*corpus("swe"), random_state=1) != alone


def test_a_separate_support_leaves_all_of_x_to_test():
    pool = SideData(*corpus("swe", "dan", mark="*"))
    for support, test in shown(*corpus("dan", "swe"), support=pool):
        assert len(test) == 12
        assert {word[:4] for word in support} == {f"{test[0][:3]}*"}


def test_a_separate_support_is_grouped_as_x_is():
    X, y = corpus("dan", mark="-")
    X = [Sentence(s, language="dan", domain=f"{i % 2}") for i, s in enumerate(X)]
    assert len(shown(*corpus("dan"), support=SideData(X, y))) == 8


def test_groups_questions_that_are_dicts():
    X = [{"question": "?", "context": "", "language": c} for c in ("sv", "da", "sv")]
    assert {k: list(v) for k, v in few_shot_groups(X).items()} == {
        "dan": [1],
        "swe": [0, 2],
    }


def test_questions_on_one_paragraph_are_not_both_drawn_and_tested():
    X = [{"question": f"{i}?", "context": f"text {i % 5}"} for i in range(20)]

    class Reader(tuple):
        def adapt(self, X):
            return Reader(row["context"] for row in X)

        def score(self, X):
            return sum(row["context"] in self for row in X)

    assert few_shot_scores(Reader(), X, shots=5).draws["score"].max() == 0
    with pytest.raises(ValueError, match="a test on other text"):
        few_shot_scores(Reader(), X[::5], shots=1)


def test_reports_each_group_at_each_size():
    scores = few_shot_scores(Spy([]), *corpus("dan", "swe"), shots=[3, 0])
    assert scores.by_group().to_dict() == {
        0: {"dan": 0, "swe": 1},
        3: {"dan": 3, "swe": 4},
    }


def test_the_worst_group_is_chosen_after_averaging_draws():
    rows = [("a", 0, 0.1), ("a", 1, 0.9), ("b", 0, 0.5), ("b", 1, 0.3)]
    draws = pd.DataFrame(rows, columns=["group", "draw", "score"]).assign(shots=5)
    assert FewShotScores(draws).summary().loc[5].to_dict() == pytest.approx(
        {
            "mean": 0.45,
            "mean_std": 0.15,
            "worst": 0.4,
            "worst_std": 0.1,
            "worst_group": "b",
        }
    )


def test_scores_sentences_without_facts_with_a_scorer():
    X = [[str(i)] for i in range(9)]
    scores = few_shot_scores(Spy([]), X, shots=2, scoring=lambda model, X: len(X))
    assert scores.summary().loc[2, "worst"] == 6


def test_groups_by_domain_where_all_share_a_language():
    frame = pd.DataFrame({"tokens": [["a"]] * 3, "Language": "en", "domain": [*"xyx"]})
    groups = few_shot_groups(frame)
    assert {name: list(rows) for name, rows in groups.items()} == {
        "x": [0, 2],
        "y": [1],
    }
    assert list(few_shot_groups(frame, "language")) == ["eng"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shots": 12}, "'dan' has 12 samples"),
        ({"shots": [1.5]}, "shots must be"),
        ({"n_draws": 0}, "n_draws"),
        ({"group_by": "domain"}, "Sample 0 has no domain"),
        ({"support": corpus("dan")}, "SideData"),
        ({"support": SideData(*corpus("dan"))}, "'swe' has 0 samples"),
        ({"scoring": "accuracy"}, "scoring must be"),
    ],
)
def test_refuses_bad_options(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        shown(*corpus("dan", "swe"), **options)


def test_refuses_a_sentence_without_the_language_that_others_have():
    with pytest.raises(ValueError, match="Sample 24 has no language"):
        few_shot_groups([*corpus("dan", "swe")[0], ["x"]])
