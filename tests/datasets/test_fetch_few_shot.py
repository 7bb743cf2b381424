import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skfort.datasets import _registry, fetch_masakhapos, fetch_xcopa, fetch_xquad

WOLOF = ("masakhapos/wol", "dev", "data/wol/dev.txt")


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A function that offers a corpus's file on a local server, as its origin."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)

    def serve(corpus, key, origin, text, table="registry"):
        entry = _registry.registry(table)[corpus]
        path = tmp_path / entry["repository"] / entry["commit"] / origin
        path.parent.mkdir(parents=True)
        path.write_bytes(text.encode())
        sha256 = hashlib.sha256(text.encode()).hexdigest()
        monkeypatch.setitem(entry["files"][key], "sha256", sha256)
        return path

    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(_registry, "ORIGIN", address)
        monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("SKFORT_DATA", raising=False)
        yield serve
        server.shutdown()


def test_downloads_tagged_sentences_once(serve):
    path = serve(*WOLOF, "xx NOUN\nyy VERB\n\nzz X\n")
    fetch_masakhapos("wo", "dev")
    path.unlink()
    X, y = fetch_masakhapos("wo", "dev")
    assert (X, y) == ([["xx", "yy"], ["zz"]], [["NOUN", "VERB"], ["X"]])
    assert (X[0].language, X[0].task) == ("wol", "pos")


def test_refuses_a_changed_file(serve):
    serve(*WOLOF, "xx NOUN\n").write_text("xx VERB\n")
    with pytest.raises(ValueError, match="SHA256"):
        fetch_masakhapos("wol", "dev")


def test_divides_questions_by_article(serve):
    answer = {"text": "Ann", "answer_start": 0}
    paragraph = {"context": "Ann", "qas": [{"question": "Who?", "answers": [answer]}]}
    articles = [{"title": title, "paragraphs": [paragraph] * 2} for title in "abcdef"]
    serve("xquad", "tha", "xquad.th.json", json.dumps({"data": articles}), "xquad")
    parts = [fetch_xquad("tha", subset)[0] for subset in ("train", "dev", "test")]
    assert ["".join(X["article"]) for X in parts] == ["aaccee", "dd", "bbff"]
    X, y = fetch_xquad(["th"], "all")
    assert (X.iloc[0].tolist(), y) == (["Who?", "Ann", "tha", "a"], [answer] * 12)


def test_every_language_asks_the_same_question(serve):
    item = {"premise": "P", "choice1": "A", "choice2": "B", "label": 1}
    for code, short, question in ("est", "et", "cause"), ("tha", "th", "effect"):
        line = json.dumps(item | {"question": question})
        serve(
            "xcopa", f"test-{code}", f"data/{short}/test.{short}.jsonl", line, "xcopa"
        )
    X, y = fetch_xcopa("th")
    assert (X.iloc[0].tolist(), y.tolist()) == (["P", "A", "B", "cause", "tha"], [1])


def test_real_causes_for_training_are_not_those_for_development(data_dir):
    (train, _), (dev, y) = (fetch_xcopa(subset=name) for name in ("train", "dev"))
    english = dev[dev["language"] == "eng"]
    assert (len(train), len(english), len(dev)) == (800, 100, 1200)
    choices = [
        {*map(frozenset, X[["choice1", "choice2"]].values)} for X in (train, english)
    ]
    assert choices[0].isdisjoint(choices[1])
    # The English source is an independent record of what each item asks.
    assert dev["question"].tolist() == english["question"].tolist() * 12
    assert set(y) == {0, 1}


def test_names_the_choices(serve):
    with pytest.raises(ValueError, match=r"XCOPA train set .* \['eng'\]"):
        fetch_xcopa("it", "train")
    with pytest.raises(ValueError, match="'bam', 'ibo'"):
        fetch_masakhapos("dan")
    with pytest.raises(ValueError, match="'ara', 'deu'"):
        fetch_xquad(["en", "da"])
    with pytest.raises(ValueError, match="subset"):
        fetch_xquad("en", "valid")


def test_real_translations_share_their_articles(data_dir):
    (train, _), (test, y) = (fetch_xquad(subset=name) for name in ("train", "test"))
    assert not set(train["article"]) & set(test["article"])
    articles = test.groupby("language")["article"].agg(tuple)
    assert (len(articles), articles.nunique()) == (12, 1)
    pairs = zip(test["context"], y, strict=True)
    assert all(text.startswith(a["text"], a["answer_start"]) for text, a in pairs)


def test_real_yoruba_has_its_published_size(data_dir):
    X, _ = fetch_masakhapos("yor", "all")
    assert (len(X), sum(map(len, X))) == (1784, 43598)
