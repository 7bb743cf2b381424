"""``python -m skfort`` is the ``skfort`` command."""

from skfort.cli import run

if __name__ == "__main__":
    run()
