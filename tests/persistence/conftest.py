import io
import json
import runpy
from pathlib import Path
from types import ModuleType
from zipfile import ZipFile

import numpy as np
import pytest

from skfort import load, save


@pytest.fixture(scope="session")
def recipes():
    module = ModuleType("recipes")
    vars(module).update(runpy.run_path(Path(__file__).parent / "recipes.py"))
    return module


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.skops"


@pytest.fixture
def again(path):
    """A function that saves a model and loads it."""

    def again(model, trusted=None):
        save(model, path)
        return load(path, trusted)

    return again


class Archive:
    """A saved model's members, to be changed and written to `path`."""

    def __init__(self, source, path):
        with ZipFile(source) as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.header, self.tree, self.schema = (
            json.loads(self.members.pop(f"{name}.json"))
            for name in ("skfort", "model", "schema")
        )
        self.path = path

    def state(self, name):
        """Return the attributes of the first object of a class, as nodes."""
        queue = [self.tree]
        for node in queue:
            if isinstance(node, dict):
                parts = node["parts"]
                if node["kind"] == "object" and parts[0].endswith(f".{name}"):
                    return parts[-1]["parts"]
                queue.extend(parts.values() if isinstance(parts, dict) else parts)
        raise KeyError(name)

    def change_array(self, node, change):
        file = self.schema["content"][node["parts"][0]]["file"]
        changed = io.BytesIO()
        np.save(changed, change(np.load(io.BytesIO(self.members[file]))))
        self.members[file] = changed.getvalue()

    def write(self):
        documents = {"skfort": self.header, "model": self.tree, "schema": self.schema}
        with ZipFile(self.path, "w") as archive:
            for name, content in documents.items():
                archive.writestr(f"{name}.json", json.dumps(content))
            for name, content in self.members.items():
                archive.writestr(name, content)
        return self.path


@pytest.fixture
def opened(recipes, path):
    """A function that opens a model, or the stored one of that name, for changes."""

    def opened(model):
        if isinstance(model, str):
            return Archive(recipes.stored(model), path)
        save(model, path)
        return Archive(path, path)

    return opened
