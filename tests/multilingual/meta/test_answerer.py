import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut

from skfort.features import EncoderFeatures
from skfort.metrics import exact_match
from skfort.model_selection import few_shot_scores
from skfort.multilingual import MetaLearningAnswerer

torch = pytest.importorskip("torch")
pytest.importorskip("icu4py")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

# A question, a clause, what joins clauses, and the words to fill them with.
LANGUAGES = {
    "eng": ("Who {1}?", "{0} {1}", ", ", "Ann Bo Cy Di", "sang ran hid ate"),
    "dan": ("Hvem {1}?", "{0} {1}", " og ", "Ib Liv Kaj Bo", "sov lo gik kom"),
    "zho": ("谁{1}？", "{0}{1}", "，", "老师 学生 医生 朋友", "唱歌 跳舞 游泳 睡觉"),
    "tha": ("ใคร{1}", "{0}{1}", "และ", "ครู หมอ แมว พ่อ", "วิ่ง นอน กิน เดิน"),
    "gle": ("Cé {1}?", "{1} {0}", ", ", "Úna Seán Art Síle", "chan rith ith shiúil"),
}


def questions(*languages, n=24):
    random, rows, answers = np.random.default_rng(0), [], []
    for language in languages:
        question, clause, joint, *words = LANGUAGES[language]
        for _ in range(n):
            columns = (random.permutation(own.split()) for own in words)
            pairs = list(zip(*columns, strict=True))
            asked = pairs[random.integers(4)]
            context = joint.join(clause.format(*pair) for pair in pairs)
            rows.append((question.format(*asked), context, language))
            answers.append(str(asked[0]))
    return pd.DataFrame(rows, columns=["question", "context", "language"]), answers


def quick(**parameters):
    return MetaLearningAnswerer(**{"max_epochs": 4, "device": DEVICE, **parameters})


@pytest.fixture(scope="module")
def fitted():
    return quick(criterion="minimax").fit(*questions("eng", "dan"))


@pytest.mark.parametrize("language", ["zho", "tha"])
def test_answers_in_a_new_script_without_spaces(fitted, language):
    X, y = questions(language)
    assert np.mean(fitted.predict(X) == y) > 0.9


def test_adapts_to_another_word_order_and_leaves_the_original(fitted):
    X, y = questions("gle", n=40)
    before = fitted.predict(X)
    eager = pickle.loads(pickle.dumps(fitted)).set_params(inner_learning_rate=1)
    scores = few_shot_scores(eager, X, y, shots=[0, 10], n_draws=2).summary()["mean"]
    assert scores[0] < 0.5 < 0.9 < scores[10]
    assert list(eager.predict(X)) == list(before)


def test_forms_of_input_mean_the_same(fitted):
    X, y = questions("eng", "dan")
    placed = [
        {"text": [answer], "answer_start": [context.index(answer)]}
        for answer, context in zip(y, X["context"], strict=True)
    ]
    other = quick(criterion="minimax").fit(X.to_dict("records"), pd.Series(placed))
    assert np.array_equal(other.weights_["theta.dense"], fitted.weights_["theta.dense"])


def test_the_given_start_picks_among_equal_words(fitted):
    X = [{"question": "Who?", "context": "so BO, 😀 then Bo  Ek and Bo Ek's dog"}]
    eager = pickle.loads(pickle.dumps(fitted)).set_params(
        inner_learning_rate=2, inner_steps=20
    )
    for text, start in (("Bo  Ek", 14), (" Bo Ek's dog", 24)):
        adapted = eager.adapt(X, [{"text": text, "answer_start": start}])
        assert adapted.predict(X)[0] == text.strip()


def test_an_answer_without_a_start_is_a_whole_word_if_it_can_be(fitted):
    X = [{"question": "What?", "context": "start artist art now"}]
    eager = pickle.loads(pickle.dumps(fitted)).set_params(
        inner_learning_rate=2, inner_steps=20
    )
    assert eager.adapt(X, ["art"]).predict(X)[0] == "art"


def test_an_answer_does_not_depend_on_the_other_questions(fitted):
    X, _ = questions("gle", "tha", n=4)
    assert list(fitted.predict(X)) == [
        fitted.predict(X[i : i + 1])[0] for i in range(8)
    ]


def test_empty_texts_get_an_answer(fitted):
    X = [{"question": "", "context": "Ann"}, {"question": "Who?", "context": " "}]
    assert list(fitted.predict(X)) == ["Ann", ""]
    assert fitted.predict([]).shape == (0,)


def test_a_dict_is_one_question_or_columns(fitted):
    one = {"question": "Who?", "context": "Ann"}
    assert list(fitted.predict(one)) == ["Ann"]
    assert list(fitted.predict({**one, "context": ["Bo", "Cy"]})) == ["Bo", "Cy"]


def test_is_searched_with_an_encoder(tiny_encoder):
    X, y = questions("eng", "dan")
    y[0] = None
    search = GridSearchCV(
        quick(features=EncoderFeatures(tiny_encoder)),
        {"max_answer_words": [1]},
        cv=LeaveOneGroupOut(),
    ).fit(X, y, groups=X["language"])
    assert exact_match(y, search.predict(X)) > 0.9


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([{"question": "Who?", "context": "Ann ran"}], ["Bo"], "question 0, 'Bo'"),
        (
            [{"question": "Who?", "context": "Ann ran"}],
            [{"text": "ran", "answer_start": 0}],
            "at character 0",
        ),
        ([{"question": "Who?", "context": "Ann ran"}], [None], "no answer"),
        ([{"question": "Who?", "context": "Ann ran"}], [], "1 questions"),
        ([{"question": "Who?", "context": None}], ["Ann"], "Row 0 has the context"),
        (["Who ran?"], ["Ann"], "a 'question' and a 'context'"),
    ],
)
def test_refuses_bad_input_and_says_where(X, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        quick().fit(X, y)
