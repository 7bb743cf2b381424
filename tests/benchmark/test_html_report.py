from base64 import b64decode

import numpy as np
import pytest
from lxml import etree, html

from skfort import CRFTagger, Sentence
from skfort.benchmark import benchmark_report
from skfort.benchmark._tasks import OnePerTask
from skfort.corpus import object_array
from skfort.datasets import load_sample
from skfort.taggers import MostFrequentTagger

pytest.importorskip("matplotlib")
ODD = r'<script>alert("&")</script>$\frac$'


def report(path, estimators, X, y, **options):
    table = benchmark_report(path, estimators, X, y, baselines={}, **options)
    return table, html.fromstring(path.read_bytes())


def test_the_page_has_the_scores_and_the_errors_of_the_hardest_domain(tmp_path):
    X, y = load_sample()
    taggers = {"simple": MostFrequentTagger(), "CRF": CRFTagger()}
    table, page = report(tmp_path / "r.html", taggers, X, y)
    text = page.text_content()
    assert all(f"{100 * score:.2f}" in text for score in table["score"])
    _, hardest = table["score"].xs("CRF", level="estimator").idxmin()
    held = np.array([sentence.domain == hardest for sentence in X])
    X, y = object_array(X), object_array(y)
    n_wrong = sum(CRFTagger().fit(X[~held], y[~held]).predict(X[held]) != y[held])
    assert f"CRF gets a tag wrong in {n_wrong} of the 50 sentences of {hardest}" in text
    assert page.find_class("wrong")


def test_the_errors_are_those_of_the_fits_that_were_scored(tmp_path):
    X, y = load_sample()
    splits = iter([(np.arange(50, 100), np.arange(49, -1, -1))])  # Can be read once.
    table, page = report(tmp_path / "r.html", {"CRF": CRFTagger()}, X, y, cv=splits)
    (predicted,) = table.predictions.values()
    expected = CRFTagger().fit(X[50:100], y[50:100]).predict(X[:50])
    assert predicted.sort_index().tolist() == expected.tolist()
    n_wrong = sum(expected != object_array(y[:50]))
    assert f"wrong in {n_wrong} of the 50 sentences" in page.text_content()


def test_users_text_stays_text_and_nothing_is_loaded(tmp_path):
    domains = [f"_{ODD}", "新闻\x01"]
    X = [Sentence([ODD, *"a" * n], domain=d) for n, d in enumerate(domains)] * 3
    X[0] = X[0].replace(tokens=["new"])
    y = [[f"{ODD}{len(sentence)}"] * len(sentence) for sentence in X]
    _, page = report(tmp_path / "r.html", {ODD: MostFrequentTagger()}, X, y)
    assert not page.xpath("//script | //link | //*[@href]")
    assert ODD in page.find_class("wrong")[0].text_content()
    pictures = page.xpath("//@src")
    assert len(pictures) == 3
    for address in pictures[:2]:
        kind, content = address.split(",")
        labels = " ".join(etree.fromstring(b64decode(content)).itertext())
        assert kind == "data:image/svg+xml;base64"
        assert all(name in labels for name in (f" {ODD}", domains[0], "新闻\ufffd"))


def test_several_tasks_are_reported_apart(tmp_path):
    (X, y), (more_X, more_y) = load_sample(), load_sample("chunk")
    X = [s.replace(task="pos") for s in X] + [s.replace(task="chunk") for s in more_X]
    taggers = {"a": OnePerTask(MostFrequentTagger())}
    _, page = report(tmp_path / "r.html", taggers, X, y + more_y)
    assert "token accuracy for pos, span F1 for chunk" in page.text_content()


def test_a_bad_path_is_refused_before_any_fit(tmp_path):
    with pytest.raises(FileNotFoundError, match="folder is missing"):
        benchmark_report(tmp_path / "no/r.html", {"broken": None}, *load_sample())


def test_a_report_does_not_replace_a_corpus(tmp_path):
    (path := tmp_path / "train.conll").write_text("Dogs\tNOUN\n")
    with pytest.raises(FileExistsError, match="not a report"):
        benchmark_report(path, {"CRF": CRFTagger()}, *load_sample())
    assert path.read_text() == "Dogs\tNOUN\n"
