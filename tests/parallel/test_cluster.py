"""Searches, benchmarks and tagging on a real cluster of worker processes."""

import os
import signal
import threading
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skfort import CRFTagger, SideData
from skfort.benchmark import benchmark
from skfort.datasets import load_sample
from skfort.model_selection import LeaveOneDomainOut
from skfort.parallel import on_cluster, run_jobs
from skfort.taggers import SelfTrainingTagger, tag_stream

distributed = pytest.importorskip("distributed")

X, y = load_sample()


@pytest.fixture(scope="module")
def cluster():
    # On a busy machine, a killed worker takes longer to return than Dask would wait.
    patience = {"distributed.deploy.lost-worker-timeout": "120s"}
    with (
        pytest.importorskip("dask").config.set(patience),
        distributed.Client(
            n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1"
        ) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    cluster.wait_for_workers(2, timeout=120)
    return cluster


def search_over(tagger):
    grid = {"l2": [0.001, 0.01, 0.1, 1.0]}
    return GridSearchCV(tagger, grid, cv=LeaveOneDomainOut(), error_score="raise")


def scores_of(search):
    return pd.DataFrame(search.cv_results_).filter(like="test_score")


def counted(items, log):
    """Return a list that notes in `log` each process that unpacks it."""

    def arrive(items):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return items

    class Counted(list):
        def __reduce__(self):
            return arrive, (list(self),)

    return Counted(items)


def fatal_tagger(mark, method):
    """Return a tagger that kills the first worker to call `method`."""
    parent = os.getpid()

    def die_once(self, *arguments, **options):
        if os.getpid() != parent:
            try:
                mark.touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return getattr(CRFTagger, method)(self, *arguments, **options)

    return type("FatalTagger", (CRFTagger,), {method: die_once})()


def test_a_search_equals_the_serial_one_and_sends_its_corpus_once(client, tmp_path):
    log = tmp_path / "arrivals"
    with on_cluster(client):
        search = search_over(CRFTagger()).fit(counted(X, log), y)
    assert scores_of(search).equals(scores_of(search_over(CRFTagger()).fit(X, y)))
    arrivals = log.read_text().split()
    assert sorted(set(arrivals)) == sorted(arrivals)
    assert set(map(int, arrivals)) <= set(client.run(os.getpid).values())


def test_side_data_is_sent_once_too(client, tmp_path):
    log = tmp_path / "arrivals"
    search = GridSearchCV(SelfTrainingTagger(), {"threshold": [0.7, 0.8, 0.9]}, cv=2)
    with on_cluster(client):
        search.fit(X[:40], y[:40], target=SideData(counted(X[40:], log)))
    arrivals = log.read_text().split()
    assert 1 <= len(set(arrivals)) == len(arrivals) <= 2


@pytest.mark.filterwarnings("ignore:`apply_async` is deprecated")  # In joblib 1.5.
def test_joblibs_own_dask_backend_gives_the_same_scores(client):
    with joblib.parallel_config(backend="dask"):
        search = search_over(CRFTagger()).fit(X, y)
    assert scores_of(search).equals(scores_of(search_over(CRFTagger()).fit(X, y)))


def test_a_benchmark_equals_the_serial_one_and_sends_its_corpus_once(client, tmp_path):
    log, taggers = tmp_path / "arrivals", {"CRF": CRFTagger()}
    with on_cluster():
        table = benchmark(taggers, counted(X, log), y)
    times = ["fit_time", "predict_time"]
    assert table.drop(columns=times).equals(
        benchmark(taggers, X, y).drop(columns=times)
    )
    arrivals = log.read_text().split()
    assert 1 <= len(set(arrivals)) == len(arrivals) <= 2


def test_bulk_tagging_sends_its_model_once(client, tmp_path):
    log, tagger = tmp_path / "arrivals", CRFTagger().fit(X, y)
    tagger.passenger_ = counted([], log)
    with on_cluster(client):  # Batches go out eight at a time, so the last is alone.
        tags = list(tag_stream(tagger, ([sentence] for sentence in X[:33])))
    assert list(np.concatenate(tags)) == list(tagger.predict(X[:33]))
    arrivals = log.read_text().split()
    assert 1 <= len(set(arrivals)) == len(arrivals) <= 2


def test_a_corpus_that_changed_is_sent_again(client):
    tags = [list(row) for row in y]
    with on_cluster(client):
        search = search_over(CRFTagger()).fit(X, tags)
        tags[:] = [["NOUN"] * len(row) for row in y]
        again = clone(search).fit(X, tags)
    assert search.best_score_ < again.best_score_ == 1


def test_workers_are_left_as_they_were(client):
    def plugins(dask_worker):
        return sorted(dask_worker.plugins)

    before = client.run(plugins)
    with on_cluster(client):
        search_over(CRFTagger()).fit(X, y)
        assert client.run(plugins) != before
    assert client.run(plugins) == before


def test_a_workers_error_reaches_the_caller(client):
    with on_cluster(client), pytest.raises(ValueError, match="solver"):
        search_over(CRFTagger(solver="guess")).fit(X, y)


def test_a_late_task_that_cannot_be_sent_raises_and_does_not_hang(client):
    values = [*range(20), threading.Lock()]
    with on_cluster(client), pytest.raises(TypeError, match="pickle"):
        joblib.Parallel()(joblib.delayed(str)(value) for value in values)


def slow_jobs(n_jobs):
    """Return a generator of results, each of which needs the corpus."""
    return run_jobs(lambda rows: time.sleep(0.05) or len(rows), [(X,)] * n_jobs, None)


@pytest.mark.filterwarnings("ignore:.*tasks .*cancelled")
@pytest.mark.parametrize("n_taken", [0, 1])
def test_giving_up_one_generator_leaves_another_running(client, n_taken):
    with on_cluster(client):
        unwanted = slow_jobs(40)
        next(unwanted)
        wanted = slow_jobs(8)
        taken = [next(wanted) for _ in range(n_taken)]
        unwanted.close()
        assert [*taken, *wanted] == [len(X)] * 8


def test_a_generator_may_outlast_its_block(client):
    with on_cluster(client):
        results = slow_jobs(12)
        next(results)
    assert list(results) == [len(X)] * 11


def test_a_broadcast_that_a_dying_worker_breaks_loses_nothing(client, monkeypatch):
    def break_off(*_):
        raise distributed.comm.CommClosedError

    monkeypatch.setattr(client, "register_plugin", break_off)
    monkeypatch.setattr(client, "unregister_worker_plugin", break_off)
    with on_cluster(client):
        results = list(slow_jobs(6))
    assert results == [len(X)] * 6


def test_a_closed_client_is_named(client):
    other = distributed.Client(client.scheduler.address, set_as_default=False)
    other.close()
    with on_cluster(other), pytest.raises(RuntimeError, match="client is closed"):
        search_over(CRFTagger()).fit(X, y)


def test_an_address_is_not_taken_for_a_client():
    with pytest.raises(TypeError, match=r"Client\(address\)"), on_cluster("scheduler"):
        pass


def test_a_search_loses_nothing_when_a_worker_is_killed(client, tmp_path):
    mark = tmp_path / "killed"
    with on_cluster(client):
        search = search_over(fatal_tagger(mark, "score")).fit(X, y)
    assert mark.exists()
    assert scores_of(search).equals(scores_of(search_over(CRFTagger()).fit(X, y)))


def test_tagging_loses_nothing_when_a_worker_is_killed(client, tmp_path):
    mark = tmp_path / "killed"
    tagger = fatal_tagger(mark, "predict").fit(X, y)
    with on_cluster(client):
        tags = list(tag_stream(tagger, ([sentence] for sentence in X)))
    assert mark.exists()
    assert list(np.concatenate(tags)) == list(tagger.predict(X))
