import gzip
import hashlib
import tarfile
import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import numpy as np
import pytest

from skfort import datasets
from skfort.datasets import _registry

TEXT = b"Dogs NNS B-NP\nbark VBP B-VP\n\n"
CORPUS = ([["Dogs", "bark"]], [["B-NP", "B-VP"]])


class Handler(SimpleHTTPRequestHandler):
    """Serves files, after one request for each of the server's `troubles`."""

    def do_GET(self):
        if not self.server.troubles:
            return super().do_GET()
        trouble = self.server.troubles.pop()
        if trouble != "silent":
            self.send_response(429 if trouble == "busy" else 200)
            self.end_headers()
            self.wfile.write(b"<html>Please log in.</html>")
        if trouble in ("silent", "stalled"):
            self.rfile.read()  # Until the client hangs up.


@pytest.fixture
def troubles():
    return []


@pytest.fixture(autouse=True)
def origin(tmp_path, monkeypatch, troubles):
    """A folder that a local server offers in place of the real origin."""
    folder = tmp_path / "origin"
    handler = partial(Handler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.troubles = troubles
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for host in ("ORIGIN", "SNAPSHOTS"):
            monkeypatch.setattr(_registry, host, address)
        monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def upstream(origin, corpus, name):
    entry = _registry.registry()[corpus]
    path = origin / entry["repository"] / entry["commit"] / name
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


@pytest.fixture
def served(origin, monkeypatch):
    """Make TEXT the training file of two corpora, and return WNUT's on the server."""
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    for corpus in ("wnut17", "conll2000"):
        file = _registry.registry()[corpus]["files"]["train"]
        monkeypatch.setitem(file, "sha256", hashlib.sha256(TEXT).hexdigest())
    path = upstream(origin, "wnut17", "wnut17train.conll")
    path.write_bytes(TEXT)
    return path


def test_a_file_is_downloaded_once(served):
    assert datasets.fetch_wnut17() == CORPUS
    served.unlink()
    assert datasets.fetch_wnut17() == CORPUS


def test_a_damaged_cache_is_downloaded_again(served, tmp_path):
    datasets.fetch_wnut17()
    (tmp_path / "cache/wnut17/wnut17train.conll").write_text("a O\n")
    assert datasets.fetch_wnut17() == CORPUS


def test_a_download_with_another_sum_is_not_kept(served, tmp_path):
    served.write_bytes(TEXT + b"more O\n")
    with pytest.raises(ValueError, match="SHA256"):
        datasets.fetch_wnut17()
    assert not list((tmp_path / "cache/wnut17").iterdir())


def test_a_failed_download_says_how_to_work_offline(served):
    served.unlink()
    with pytest.raises(OSError, match=r"wnut17/wnut17train\.conll.*SKFORT_DATA"):
        datasets.fetch_wnut17()


def test_a_member_of_an_archive_is_fetched(served, origin):
    path = upstream(origin, "conll2000", "packages/corpora/conll2000.zip")
    with ZipFile(path, "w") as archive:
        archive.writestr("conll2000/train.txt", TEXT)
        archive.writestr("conll2000/test.txt", "other")
    assert datasets.fetch_conll2000() == CORPUS


@pytest.mark.parametrize("trouble", ["silent", "stalled", "busy", "page"])
@pytest.mark.parametrize("corpus", ["wnut17", "conll2000"])
def test_a_troubled_download_is_retried_and_then_named(
    served, origin, troubles, monkeypatch, tmp_path, corpus, trouble
):
    path = upstream(origin, "conll2000", "packages/corpora/conll2000.zip")
    with ZipFile(path, "w") as archive:
        archive.writestr("conll2000/train.txt", TEXT)
    fetch = getattr(datasets, f"fetch_{corpus}")
    troubles += [trouble] * 5
    with monkeypatch.context() as impatient:
        if trouble in ("silent", "stalled"):
            impatient.setattr(_registry, "TIMEOUT", 0.1)
        with pytest.raises((OSError, ValueError), match=f"as {corpus}/.*SKFORT_DATA"):
            fetch()
    assert not list((tmp_path / "cache" / corpus).iterdir())
    troubles[:] = ["page", "busy", "busy"]
    assert fetch() == CORPUS


def expect_text(corpus, monkeypatch):
    file = _registry.registry()[corpus]["files"]["test"]
    monkeypatch.setitem(file, "sha256", hashlib.sha256(TEXT).hexdigest())


def test_a_member_of_a_tar_file_is_fetched(served, origin, monkeypatch):
    expect_text("ner/greek-elner4", monkeypatch)
    path = upstream(origin, "ner/greek-elner4", "dataset/elNER4/IOB2.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        archive.add(served, "IOB2/test_elNER4.iob2")
    assert _registry.fetch_file("ner/greek-elner4", "test").read_bytes() == TEXT


def test_many_files_are_joined_from_a_snapshot(served, origin, monkeypatch):
    expect_text("ner/hungarian-nerkor", monkeypatch)
    entry = _registry.registry()["ner/hungarian-nerkor"]
    folder = origin / entry["repository"] / "zip"
    folder.mkdir(parents=True)
    with ZipFile(folder / entry["commit"], "w") as archive:
        archive.writestr("top/data/test/news/a_3.conllup", TEXT[14:])
        archive.writestr("top/data/test/news/a_10.conllup", TEXT[:14])
        archive.writestr("top/data/test/web/b.conllup", "other")
    assert _registry.fetch_file("ner/hungarian-nerkor", "test").read_bytes() == TEXT


@pytest.fixture
def serve_uriel(served, origin, monkeypatch):
    def serve(langs):
        entry = _registry.registry("uriel")["uriel"]
        file = entry["files"]["arrays"]
        path = origin / entry["repository"] / entry["commit"] / file["origin"]
        path.parent.mkdir(parents=True)
        np.savez(path, data=np.eye(2)[..., None], langs=langs, feats=["S_A", "P_B"])
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setitem(file, "sha256", sha256)

    return serve


def test_typology_is_read_from_the_upstream_arrays(serve_uriel):
    serve_uriel(["eng", "nan"])
    assert datasets.fetch_uriel().loc["nan"].to_dict() == {"S_A": 0, "P_B": 1}


def test_typology_is_never_unpickled(serve_uriel):
    serve_uriel(np.array(["eng", "nan"], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        datasets.fetch_uriel()


def test_the_local_folder_goes_first_and_is_checked(served, tmp_path, monkeypatch):
    served.unlink()
    monkeypatch.setenv("SKFORT_DATA", str(tmp_path))
    path = tmp_path / "wnut17/wnut17train.conll.gz"
    path.parent.mkdir()
    path.write_bytes(gzip.compress(TEXT))
    assert datasets.fetch_wnut17() == CORPUS
    path.write_bytes(gzip.compress(b"a O\n"))
    with pytest.raises(ValueError, match="not the expected version"):
        datasets.fetch_wnut17()


def test_the_penn_sample_is_rebuilt_from_its_archive(data_dir, origin, monkeypatch):
    local = datasets.fetch_ptb_sample()
    path = upstream(origin, "ptb-sample", "packages/corpora/dependency_treebank.zip")
    path.write_bytes((data_dir / "ptb-sample" / path.name).read_bytes())
    monkeypatch.delenv("SKFORT_DATA")
    X, y = datasets.fetch_ptb_sample()
    assert (X, y) == local
    assert all(sentence.extras["head"].count(0) == 1 for sentence in X)


@pytest.mark.parametrize(
    ("fetch", "arguments", "message"),
    [
        (datasets.fetch_ud, ["Hungarian"], "Hungarian-Szeged"),
        (datasets.fetch_ud, ["Tagalog-TRG"], r"'train'.* \['test', 'all'\]"),
        (datasets.fetch_conll2000, ["dev"], "subset"),
        (datasets.fetch_ritter, ["all"], "task"),
        (datasets.fetch_amazon, ["toys"], "kitchen"),
        (datasets.fetch_wiktionary, ["da"], "dan"),
        (datasets.load_sample, ["ner"], "chunk"),
    ],
)
def test_a_wrong_choice_lists_the_right_ones(fetch, arguments, message):
    with pytest.raises(ValueError, match=message):
        fetch(*arguments)


def test_the_registry_agrees_with_the_manifest(data_dir):
    lines = (data_dir / "MANIFEST-text.tsv").read_text("utf-8").splitlines()
    manifest = {tuple(line.split("\t")[:5]) for line in lines}
    registered = {
        (
            f"{corpus}/{file['name']}.gz",
            entry["repository"],
            entry["commit"],
            file.get("origin", file["name"]),
            file["sha256"],
        )
        for corpus, entry in _registry.registry().items()
        for file in entry["files"].values()
    }
    assert registered <= manifest
    assert {row for row in manifest if row[0].endswith(".conllu.gz")} <= registered


@pytest.mark.parametrize(
    ("name", "arguments", "n_sentences", "facts", "tag"),
    [
        ("ud", ["Hungarian-Szeged", "all"], 1800, "Hungarian-Szeged hun pos", "NOUN"),
        ("tweebank", ["dev"], 710, "tweets eng pos", "NOUN"),
        ("conll2000", ["test"], 2012, "news eng chunk", "B-NP"),
        ("ptb_sample", [], 3914, "news eng pos", "NN"),
        ("pmb_ccg", ["dev"], 1174, "pmb eng ccg", "np/n"),
        ("ritter", [], 788, "tweets eng chunk", "B-NP"),
        ("ritter", ["pos"], 787, "tweets eng pos", "USR"),
        ("ritter", ["ner"], 2394, "tweets eng ner", "B-person"),
        ("wnut17", ["dev"], 1009, "social eng ner", "B-person"),
        ("ark_twpos", ["daily547"], 547, "tweets eng pos", "#"),
    ],
)
def test_corpora_have_their_facts(data_dir, name, arguments, n_sentences, facts, tag):
    X, y = getattr(datasets, f"fetch_{name}")(*arguments)
    assert len(X) == len(y) == n_sentences
    assert {f"{s.domain} {s.language} {s.task}" for s in X} == {facts}
    assert tag in set().union(*y)


def test_the_domains_of_ewt_are_its_genres(data_dir):
    X, y = datasets.fetch_ewt("dev", "xpos", extras="head")
    genres = {"answers", "email", "newsgroup", "reviews", "weblog"}
    assert {sentence.domain for sentence in X} == genres
    assert "NNP" in y[0]
    assert 0 in X[0].extras["head"]


def test_reviews_are_whole_and_balanced(data_dir):
    documents, y = datasets.fetch_amazon("books")
    assert Counter(y) == {0: 1000, 1: 1000}
    assert sum(len(text.split()) for text in documents[:1000]) == 181_976
    assert not y[:1000].any()


def test_a_dictionary_keeps_every_pair(data_dir):
    dictionary = datasets.fetch_wiktionary("dan")
    path = data_dir / "wiktionary-dicts/da-wik-20120320.dic.gz"
    text = gzip.decompress(path.read_bytes())
    pairs = {f"{word}\t{tag}" for word, tags in dictionary.items() for tag in tags}
    assert pairs == set(text.decode().strip("\n").split("\n"))
