"""The ``skfort`` command. Nothing heavy is imported until a subcommand runs."""

from skfort.cli._main import main, run
