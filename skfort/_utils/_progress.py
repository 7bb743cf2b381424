"""The progress bar of a long fit."""

from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")

_QUIET_SECONDS = 2.0  # A fit that ends sooner than this shows no progress bar.


def progress(
    steps: Iterable[Step], total: int, name: str, verbose: bool | None
) -> Iterable[Step]:
    """Wrap the steps of a fit in a progress bar.

    With `verbose` None, the bar shows only on a terminal, once the fit proves long.
    """
    from tqdm import tqdm  # Slow to import, and the readers do without.

    if verbose is None:
        return tqdm(steps, name, total, leave=False, disable=None, delay=_QUIET_SECONDS)
    return tqdm(steps, name, total) if verbose else steps
