"""Tagging starts without the libraries that it has no use for."""

import subprocess
import sys

from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, save
from skfort.datasets import load_sample
from skfort.features import DistributionalFeatures

SLOW = "pandas.core", "scipy.stats.", "sklearn.metrics", "sklearn_crfsuite", "torch"


def tag(model):
    command = (
        "-X",
        "importtime",
        "-m",
        "skfort",
        "tag",
        "--format",
        "lines",
        "-m",
        model,
    )
    done = subprocess.run(
        [sys.executable, *command],
        input="the soup",
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout.split(), [name for name in SLOW if f" {name}" in done.stderr]


def test_a_crf_imports_nothing_slow(model):
    assert tag(model) == (["the", "DET", "soup", "NOUN"], [])


def test_a_model_that_needs_those_libraries_gets_them(tmp_path):
    model = make_pipeline(DistributionalFeatures(), CRFTagger()).fit(*load_sample())
    save(model, tmp_path / "model")
    words, imported = tag(tmp_path / "model")
    assert words[1::2] == model.predict([["the", "soup"]])[0]
    assert "scipy.stats." in imported
