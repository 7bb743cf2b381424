import hashlib
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skfort.datasets import _registry, fetch_wikipedia_html


@pytest.fixture(autouse=True)
def _local_origin(tmp_path, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(
            _registry, "ORIGIN", f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


def test_a_page_is_downloaded_under_its_upstream_name(tmp_path, monkeypatch):
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    entry, page = _registry.registry("wikipedia")["desktop"], b"<p>Hello"
    files = {"A (b).html": hashlib.sha256(page).hexdigest()}
    monkeypatch.setitem(entry, "files", files)
    folder = tmp_path / entry["repository"] / entry["commit"] / entry["folder"]
    folder.mkdir(parents=True)
    (folder / "A (b)").write_bytes(page + b"!")
    with pytest.raises(ValueError, match="SHA256"):
        fetch_wikipedia_html("desktop")
    (folder / "A (b)").write_bytes(page)
    assert fetch_wikipedia_html("desktop") == [["Hello"]]


def test_an_unknown_subset_is_refused():
    with pytest.raises(ValueError, match="mobile"):
        fetch_wikipedia_html("train")


def test_every_page_reads_without_menus_or_scripts(data_dir):
    X = fetch_wikipedia_html()
    assert len({s.meta["document"] for s in X}) == 33
    assert sum(span.kind == "link" for s in X for span in s.meta["markup"]) > 7000
    clutter = re.compile(
        r"Jump to|Main page|Random article|Log in|Privacy policy|free encyclopedia"
        r"|Retrieved from|\[ edit|citation needed|Quick facts|More information"
        r"|mw\.|RLQ|function \( \)|displaystyle|[.,] \[ \d+ \] [A-Z\[]"
    )
    assert not [text for text in map(" ".join, X) if clutter.search(text)]
