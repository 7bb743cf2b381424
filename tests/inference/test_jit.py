import numba.core.caching

from skfort.inference.jit import kernel


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)

    @kernel
    def double(number):
        return 2 * number

    assert double(21) == 42
    assert double.stats.cache_path is None
