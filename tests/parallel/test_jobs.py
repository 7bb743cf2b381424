import os
import threading

import joblib
import pytest
from threadpoolctl import threadpool_info

from skfort import CRFTagger
from skfort.datasets import load_sample
from skfort.parallel import count_jobs, run_jobs, run_threads
from skfort.taggers import tag_stream

needs_two_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="one core")


@pytest.mark.parametrize("n_jobs", [-1, 10_000])
def test_there_are_never_more_jobs_than_cores(n_jobs):
    assert count_jobs(n_jobs) == joblib.cpu_count()


@needs_two_cores
def test_none_means_one_job_unless_joblib_is_told_otherwise():
    assert count_jobs(None) == 1
    with joblib.parallel_config(n_jobs=2):
        assert count_jobs(None) == 2


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_n_jobs_is_named(n_jobs):
    with pytest.raises(ValueError, match="n_jobs must be"):
        count_jobs(n_jobs)


@needs_two_cores
def test_jobs_start_no_jobs_or_threads_beyond_their_share(monkeypatch):
    def look():
        inner = joblib.Parallel(-1)(
            joblib.delayed(threading.get_ident)() for _ in "abc"
        )
        pools = [pool["num_threads"] for pool in threadpool_info()]
        return os.getpid(), set(inner) == {threading.get_ident()}, max(pools)

    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    for process, is_alone, n_threads in run_jobs(look, [(), ()], 2):
        assert process != os.getpid()
        assert is_alone
        assert n_threads <= joblib.cpu_count() // 2


@needs_two_cores
def test_threads_share_the_cores_with_torch_and_give_them_back():
    torch = pytest.importorskip("torch")
    before, cores = torch.get_num_threads(), joblib.cpu_count()
    torch.set_num_threads(cores)
    try:
        assert run_threads(torch.get_num_threads, [(), ()], 2) == [cores // 2] * 2
        assert torch.get_num_threads() == cores
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_stream_is_tagged_in_order_and_read_only_a_little_ahead(n_jobs):
    X, y = load_sample()
    tagger = CRFTagger().fit(X, y)
    batches = iter([[sentence] for sentence in X])
    stream = tag_stream(tagger, batches, n_jobs)
    first = [next(stream)[0] for _ in range(12)]
    assert first == list(tagger.predict(X[:12]))
    assert len(list(batches)) >= len(X) - (17 if n_jobs else 12)
