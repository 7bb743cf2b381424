import hashlib
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skfort.datasets import (
    _bible,
    _registry,
    fetch_bible,
    fetch_parallel_bible,
    list_bibles,
)

DOCUMENT = """<?xml version="1.0" ?>
<cesDoc><text><body>
  <div id="b.PSA"><seg id="b.PSA.1.1" type="verse">An older book.</seg></div>
  <div id="b.MAT">
    <seg id="b.MAT.1.1" type="verse">
      Salt &amp;  bread,
      <hi>né</hi> more.
    </seg>
    <seg id="b.MAT.1.2" type="verse"> </seg>
  </div>
  <div id="b.ACT">
    <seg id="b.ACT.1.1" type="verse">A later book.</seg>
    <seg id="b.ACT.1.2" type="verse">This one does not fit.</seg>
    <seg id="b.ACT.1.3" type="verse">No.</seg>
  </div>
</body></text></cesDoc>"""
EXTRACT = "Salt & bread, né more.\nA later book.\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The K'iche' Bible, on a local server that stands in for its origin."""
    source = _registry.registry("bible")["xml"]
    file = source["files"]["quc"]
    path = tmp_path / source["repository"] / source["commit"] / file["origin"]
    path.parent.mkdir(parents=True)
    path.write_text(DOCUMENT, "utf-8")
    monkeypatch.setitem(file, "sha256", hashlib.sha256(EXTRACT.encode()).hexdigest())
    monkeypatch.setattr(_bible, "_MAX_BYTES", len(EXTRACT) + 10)
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "empty/cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(_registry, "ORIGIN", address)
        yield path
        server.shutdown()


def test_an_extract_is_built_from_the_whole_bible_once(served):
    verses = fetch_bible("quc")
    assert verses == [line.split() for line in EXTRACT.splitlines()]
    assert {verse.language for verse in verses} == {"quc"}
    served.unlink()
    assert fetch_bible(["QUC"]) == verses


def test_an_extract_with_another_sum_is_not_kept(served, tmp_path):
    served.write_text(DOCUMENT.replace("Salt", "Malt"), "utf-8")
    with pytest.raises(ValueError, match="SHA256"):
        fetch_bible("quc")
    assert not list((tmp_path / "empty/cache/bible").iterdir())


def test_a_failed_download_says_how_to_work_offline(served):
    served.unlink()
    with pytest.raises(OSError, match=r"bible/quc\.txt.*SKFORT_DATA"):
        fetch_bible("quc")


def test_a_bible_that_cannot_be_downloaded_says_why(served):
    with pytest.raises(FileNotFoundError, match=r"SWORD.*bible/eng\.txt"):
        fetch_bible("en")


def test_an_unknown_language_lists_the_known(served):
    with pytest.raises(ValueError, match=r"no Bible in \['zho'\].*'wol'"):
        fetch_bible("zh")


def test_the_real_bibles_load(data_dir):
    sizes = Counter(verse.language for verse in fetch_bible(list_bibles()))
    assert list(sizes) == list_bibles()
    assert (len(sizes), sizes["gla"], sizes["est"]) == (57, 677, 3480)


def test_a_parallel_bible_is_downloaded_from_two_origins(served, tmp_path, monkeypatch):
    for name, key, text in [
        ("english", "twenty", "Book,Chapter,Verse,Text\nMark,1,1,It's salt."),
        ("parallel", "zul", '<text><seg id="b.MAR.1.1">U-sawoti.</seg></text>'),
    ]:
        source = _registry.registry("bible")[name]
        file = source["files"][key]
        path = tmp_path / source["repository"] / source["commit"] / file["origin"]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        monkeypatch.setitem(file, "sha256", hashlib.sha256(text.encode()).hexdigest())
    [(english, zulu)] = fetch_parallel_bible("zu", "twenty")
    assert (english, zulu) == (["It", "'s", "salt", "."], ["U-sawoti", "."])
    assert (english.language, zulu.language) == ("eng", "zul")
    with pytest.raises(ValueError, match=r"no parallel Bible in \['deu'\].*'wol'"):
        fetch_parallel_bible("de")
