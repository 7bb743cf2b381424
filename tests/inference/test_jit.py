import ctypes
import signal

import numba.core.caching
import numpy as np
import pytest

from skfort.inference.jit import allocating_kernel, kernel


@pytest.fixture(autouse=True)
def no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)


def test_a_kernel_runs_where_no_cache_can_be_written():
    @kernel
    def double(number):
        return 2 * number

    assert double(21) == 42
    assert double.stats.cache_path is None


def test_a_signal_during_a_kernel_that_returns_arrays_is_an_interrupt():
    press = ctypes.cast(ctypes.pythonapi.PyErr_SetInterrupt, ctypes.CFUNCTYPE(None))

    @allocating_kernel
    def one() -> np.ndarray:
        press()
        return np.zeros(1)

    @allocating_kernel
    def two() -> tuple[np.ndarray, np.ndarray]:
        press()
        return np.zeros(1), np.ones(1)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for function in (one, one, two, two):  # The first call takes another route.
            with pytest.raises(KeyboardInterrupt):
                function()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, handler)
