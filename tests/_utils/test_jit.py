import ctypes
import signal
import subprocess
import sys

import numba.core.caching
import numpy as np
import pytest

from skfort._utils._jit import allocating_kernel, kernel


@pytest.fixture
def no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", refuse)


def test_a_kernel_runs_where_no_cache_can_be_written(no_cache_can_be_written):
    @kernel
    def double(number):
        return 2 * number

    assert double(21) == 42
    assert double.stats.cache_path is None


def test_a_signal_during_a_kernel_that_returns_arrays_is_an_interrupt(
    no_cache_can_be_written,
):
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


def test_a_change_in_a_callee_renews_the_cached_caller(tmp_path):
    header = "from skfort._utils._jit import kernel\n"
    caller = "from callee import step\n@kernel\ndef twice(): return 2 * step()\n"
    (tmp_path / "caller.py").write_text(header + caller)
    program = (
        f"import sys; sys.path.append({str(tmp_path)!r}); from caller import twice; "
        "print(twice(), len(twice.stats.cache_hits))"
    )
    printed = []
    for step in (1, 1, 30):
        callee = f"@kernel\ndef step(): return {step}\n"
        (tmp_path / "callee.py").write_text(header + callee)
        printed += subprocess.check_output([sys.executable, "-c", program]).split()
    assert printed == [b"2", b"0", b"2", b"1", b"60", b"0"]
