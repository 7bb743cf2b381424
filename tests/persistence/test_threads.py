"""Every estimator, freshly loaded, gives several threads the serial answers."""

import runpy
from pathlib import Path

import pytest

from skfort import load
from skfort.testing._case import in_threads

NAMES = sorted(runpy.run_path(Path(__file__).parent / "recipes.py")["RECIPES"])


@pytest.mark.parametrize("name", NAMES)
def test_threads_share_a_loaded_model(name, recipes, monkeypatch):
    def answers(part):
        return [recipes.answers(shared, part) for _ in range(3)]

    monkeypatch.chdir(recipes.FOLDER)
    shared, alone = (load(recipes.stored(name), [recipes.ENCODER]) for _ in range(2))
    _, data = recipes.RECIPES[name]
    parts = [data._replace(new=data.new[n % len(data.new) :]) for n in range(6)]
    found = in_threads(answers, parts)
    assert found == [[recipes.answers(alone, part)] * 3 for part in parts]
