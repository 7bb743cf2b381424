import io
import sys
from typing import NamedTuple

import pytest

from skfort import CRFTagger, save
from skfort.cli import main
from skfort.datasets import load_sample
from skfort.io import write_conll, write_conllu


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session")
def tagger():
    return CRFTagger().fit(*load_sample())


@pytest.fixture(scope="session")
def model(tagger, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "pos.skops"
    save(tagger, path)
    return str(path)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with news.conllu, tweets.conll and chunks.conll."""
    X, y = load_sample()
    write_conllu(tmp_path / "news.conllu", X[:50], y[:50], comments=False)
    write_conll(tmp_path / "tweets.conll", X[50:100], y[50:100], comments=False)
    write_conll(tmp_path / "chunks.conll", *load_sample("chunk"), comments=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def skfort(folder, model, capsys, monkeypatch):
    """Runs a command line in this process. MODEL stands for a tagger of UPOS."""

    def run(line, *more, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        words = [model if word == "MODEL" else word for word in line.split()]
        return Outcome(main([*words, *more]), *capsys.readouterr())

    return run


@pytest.fixture
def output(skfort):
    """Runs a line that must succeed in silence, and returns what it prints."""

    def run(*args, **options):
        status, out, err = skfort(*args, **options)
        assert (status, err) == (0, "")
        return out

    return run


@pytest.fixture
def error(skfort):
    """Runs a line that must fail, and returns its one line of error."""

    def run(*args, **options):
        status, _, err = skfort(*args, **options)
        assert status in (1, 2)
        assert err.startswith("skfort: error: ")
        assert err.count("\n") == 1
        return err

    return run
