"""Which PyTorch device to compute on, and in what precision."""

from typing import Any

from skfort._utils._optional import require


def check_device(device: Any) -> Any:
    """Return the `torch.device` that a parameter names, if this machine has it."""
    torch = require("torch", "neural")
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, TypeError) as error:
        raise ValueError(
            f"PyTorch cannot use device={device!r} here. Set device='cpu', or 'auto' "
            "to use a GPU where there is one."
        ) from error


def has_fast_bfloat16(device: Any) -> bool:
    """Tell whether `device` multiplies bfloat16 natively: emulation is slower."""
    from llvmlite.binding import get_host_cpu_features  # Slow to import.

    if device.type == "cuda":
        return require("torch", "neural").cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
