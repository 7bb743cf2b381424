"""What only a real process shows: imports, pipes, signals and the locale."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from skfort import __version__
from skfort.cli._parser import make_parser

COMMAND = [sys.executable, "-m", "skfort"]
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
unix_only = pytest.mark.skipif(os.name == "nt", reason="needs Unix pipes and signals")


@pytest.mark.parametrize("arguments", [["--help"], ["tag", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "skfort", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "skfort.cli" in imported
    assert not imported & {"numpy", "sklearn", "numba", "torch"}
    assert "examples:" in result.stdout


def test_the_version_is_the_packages(output):
    assert output("--version") == f"skfort {__version__}\n"


def test_every_example_in_the_help_and_the_manual_parses(output):
    names = "train", "tag", "evaluate", "benchmark", "shift", "pauses"
    text = "".join(output(f"{name} --help").split("examples:")[1] for name in names)
    manual = (Path(__file__).parents[2] / "doc/command.md").read_text("utf-8")
    text += "".join(re.findall("```sh(.*?)```", manual, re.DOTALL))
    lines = re.findall(r"skfort ([^<>|#\n]+)", text.replace("\\\n", ""))
    commands = {make_parser().parse_args(shlex.split(line)).command for line in lines}
    assert commands == set(names)


@unix_only
def test_a_slow_pipe_is_answered_in_utf8_and_its_closing_is_quiet(model):
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [*COMMAND, "tag", "-m", model, "--format", "lines"]
    with subprocess.Popen(command, env=os.environ | locale, **PIPES) as process:
        process.stdin.write("the café\n".encode())
        process.stdin.flush()
        assert process.stdout.readline() == b"the\tDET\n"
        assert process.stdout.readline().decode().startswith("café\t")
        process.stdout.close()
        process.stdin.write(b"more\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


@unix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_quietly_and_leaves_the_old_output(model, tmp_path, number):
    (tmp_path / "out").write_text("old")
    command = [*COMMAND, "tag", "-m", model, "--format=lines", "-o", tmp_path / "out"]
    # A test run in the background would pass on that it ignores Ctrl-C.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, **PIPES, **options) as process:
        process.stdin.write(b"the soup\n" * 250_000)  # Returns once most is read.
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (128 + number, b"")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@unix_only
def test_ctrl_c_is_not_lost_in_a_callback():
    script = """
import ctypes, signal, time
from skfort.cli import _shift, run
def work(args):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()
    for _ in range(100):
        time.sleep(0.05)
signal.signal(signal.SIGINT, signal.default_int_handler)
_shift.run = work
run()
"""
    command = [sys.executable, "-c", script, "shift", "a", "--target", "b"]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")
