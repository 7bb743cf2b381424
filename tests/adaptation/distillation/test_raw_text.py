"""Which raw sentences the teacher tags, how often, and which the student sees."""

import gc
import json
import tempfile
import weakref
from collections import Counter
from itertools import groupby
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skfort import DistilledTagger, Sentence, SideData
from skfort.corpus import flatten, object_array
from skfort.io import split_text
from skfort.parallel import on_cluster
from skfort.taggers import CalibratedTagger, MostFrequentTagger, TaggerMixin

X = [[f"gold{n}", "ab", "abc"] for n in range(8)]
y = [["odd", "even", "odd"]] * 8


class Spy(TaggerMixin, BaseEstimator):
    """Tags a word by its length, and writes each call to a file."""

    def __init__(self, log, shift=0):
        self.log = log
        self.shift = shift

    def _note(self, method, X):
        with Path(self.log).open("a") as file:
            file.write(json.dumps([method, list(X)]) + "\n")

    def calls(self, method):
        lines = map(json.loads, Path(self.log).read_text().splitlines())
        return [X for name, X in lines if name == method]

    def fit(self, X, y, sample_weight=None):
        self._note("fit", X)
        self.classes_ = ["even", "odd"]
        return self

    def predict(self, X):
        self._note("predict", X)
        rows = [[self.classes_[(len(w) + self.shift) % 2] for w in s] for s in X]
        return object_array(rows)


@pytest.fixture
def teacher(tmp_path):
    return Spy(str(tmp_path / "teacher"))


@pytest.fixture
def student(tmp_path):
    return Spy(str(tmp_path / "student"))


def documents(n, **facts):
    """Yield documents of four sentences, each of five tokens."""
    for number in range(n):
        for line in range(4):
            words = [f"doc{number}", f"line{line}", f"w{number % 7}", "ab", "abc"]
            yield Sentence(words, meta={"document": number}, **facts)


def fit(teacher, student, raw, **options):
    tagger = DistilledTagger(teacher, student, **options)
    return tagger.fit(X, y, target=SideData(raw))


def test_a_repeated_sentence_is_tagged_once_and_costs_the_budget_once(teacher, student):
    raw = [
        Sentence(words, meta={"document": n})
        for n in range(40)
        for words in ([f"mail{n}"], ["Best", "wishes"])
    ]
    fit(teacher, student, raw, max_tokens=42)
    tagged = Counter(map(tuple, flatten(teacher.calls("predict"))))
    assert tagged == Counter(set(map(tuple, raw)))


def test_a_budget_takes_sentences_in_order_from_some_documents_all_over(
    teacher, student
):
    fit(teacher, student, documents(2000), max_tokens=1000)
    assert sum(map(len, flatten(teacher.calls("predict")))) == 1000
    taught = student.calls("fit")[0][len(X) :]
    runs = [(int(name[3:]), len([*run])) for name, run in groupby(s[0] for s in taught)]
    assert runs == sorted(runs)
    assert sum(size > 1 for _, size in runs) > len(runs) / 4  # By chance, a 25th.
    assert {number // 400 for number, _ in runs} == {0, 1, 2, 3, 4}


def test_agreement_is_measured_on_a_little_text_that_the_student_never_saw(
    teacher, student
):
    tagger = fit(teacher, student, documents(100))
    (seen,), (held_out,) = student.calls("fit"), student.calls("predict")
    assert {s[0] for s in seen}.isdisjoint(s[0] for s in held_out)
    assert (tagger.n_taught_tokens_, tagger.n_held_out_tokens_) == (1900, 100)
    assert tagger.agreement_ == 1
    assert fit(teacher, student.set_params(shift=1), documents(100)).agreement_ == 0


def test_a_stream_gives_the_same_student_as_a_list(teacher, student):
    for raw in (lambda: documents(300), list(documents(300))):
        fit(teacher, student, raw, max_tokens=200)
    first, second = student.calls("fit")
    assert first == second


def test_little_of_a_stream_is_in_memory_at_once(teacher, student):
    class Text(str):
        """A string that a weak reference can point to."""

    alive, most = weakref.WeakSet(), 0
    template = split_text("a b")[0]

    def read():
        nonlocal most
        for number in range(3000):
            word, document = Text(f"w{number}"), Text(f"document {number}")
            alive.update([word, document])
            most = max(most, len(alive))
            source = template.source._replace(document=document, identity=number)
            yield Sentence([word, "ab"], source=source)

    fit(teacher, student, read, max_tokens=50)
    assert 25 < most < 120


@pytest.mark.parametrize("is_stream", [False, True])
def test_only_the_domain_that_training_lacks_is_tagged(teacher, student, is_stream):
    raw = [*documents(200, domain="news"), Sentence(["lol"], domain="chat")]
    news = [Sentence(sentence, domain="news") for sentence in X]
    target = SideData(raw.__iter__ if is_stream else raw)
    DistilledTagger(teacher, student, max_tokens=10).fit(news, y, target=target)
    assert teacher.calls("predict") == [[["lol"]]]


def test_jobs_and_a_cluster_change_neither_batches_nor_student(teacher, student):
    distributed = pytest.importorskip("distributed")
    for n_jobs in (1, 2):
        fit(teacher, student, documents(1300), n_jobs=n_jobs)
    with distributed.Client(processes=False, dashboard_address=None), on_cluster():
        fit(teacher, student, documents(1300))
    assert set(Counter(map(repr, teacher.calls("predict"))).values()) == {3}
    first, *others = student.calls("fit")
    assert others == [first, first]


def test_progress_is_shown(teacher, student, capsys):
    fit(teacher, student, documents(5), verbose=True)
    assert "Teacher's tags: 100%" in capsys.readouterr().err


def test_calibration_does_not_repeat_the_fit(student):
    spans = [["B-X", "O", "O"]] * len(X)
    calibrated = CalibratedTagger(DistilledTagger(MostFrequentTagger(), student))
    calibrated.fit(X, spans, target=SideData(documents(1)))
    assert len(student.calls("fit")) == 1


def search(tagger, grid, n_jobs=None):
    found = GridSearchCV(tagger, grid, cv=2, n_jobs=n_jobs, error_score="raise")
    return found.fit(X, y, target=SideData(documents(20)))


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_search_over_students_asks_the_teacher_once_for_each_training_set(
    teacher, student, n_jobs
):
    found = search(
        DistilledTagger(teacher, student), {"student__shift": [1, 2, 3]}, n_jobs
    )
    assert found.best_params_ == {"student__shift": 2}
    assert len(teacher.calls("fit")) == len(teacher.calls("predict")) == 3


def test_a_teacher_with_a_lambda_is_shared_too(teacher, student):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X), teacher)
    search(DistilledTagger(pipeline, student), {"student__shift": [0, 1]})
    assert len(teacher.calls("fit")) == 3


def test_a_search_over_teachers_or_budgets_shares_nothing(teacher):
    tagger = DistilledTagger(teacher, MostFrequentTagger(), gold_weight=0.01)
    found = search(tagger, {"teacher__shift": [1, 0], "max_tokens": [100, 200]})
    assert len(teacher.calls("fit")) == 2 * 4 + 1
    scores = found.cv_results_["mean_test_score"]
    assert max(scores[::2]) < min(scores[1::2])


def test_nothing_outlasts_a_search(teacher, student, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    tagger = DistilledTagger(teacher, student)
    search(search(tagger, {}).best_estimator_, {})
    search(tagger, {})
    assert len(teacher.calls("fit")) == 9
    gc.collect()
    assert not list(folder.iterdir())
