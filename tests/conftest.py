import os
from pathlib import Path

import pytest
from hypothesis import settings

# No deadline: the first example of a test may compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real corpora."""
    if not os.environ.get("SKFORT_DATA"):
        pytest.skip("needs real corpora: set SKFORT_DATA to their folder")
    return Path(os.environ["SKFORT_DATA"]).resolve()
