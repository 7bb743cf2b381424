import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skfort.datasets import (
    _registry,
    fetch_gaze,
    fetch_keystrokes,
    load_keystrokes,
    load_sample,
)
from skfort.io import read_keystrokes
from skfort.signals import KeystrokeReplay

LOG = b"user,key,time\n7,a,0\n"


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """The folder of the essays' logs on a local server, which replaces the origin."""
    entry = _registry.registry("signals")["keystrokes-argumentation"]
    folder = tmp_path / entry["repository"] / entry["commit"] / entry["folder"]
    folder.mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(
            _registry, "ORIGIN", "http://{}:{}".format(*server.server_address)
        )
        monkeypatch.setenv("SKFORT_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


def test_without_an_archive_each_file_is_downloaded_and_checked(served, monkeypatch):
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    files = dict.fromkeys(["a.csv", "b.csv"], hashlib.sha256(LOG).hexdigest())
    monkeypatch.setitem(
        _registry.registry("signals")["keystrokes-argumentation"], "files", files
    )
    (served / "a.csv").write_bytes(LOG)
    (served / "b.csv").write_bytes(LOG + b"7,b,100\n")
    with pytest.raises(ValueError, match="SHA256"):
        fetch_keystrokes()
    (served / "b.csv").write_bytes(LOG)
    assert [log.typist for log in fetch_keystrokes()] == ["argumentation-7"] * 2


def test_the_aalto_logs_are_read_in_their_own_encoding(served, tmp_path, monkeypatch):
    monkeypatch.delenv("SKFORT_DATA", raising=False)
    log = LOG + "7,é,100\n".encode("cp1252")
    essays = _registry.registry("signals")["keystrokes-argumentation"]
    entry = {**essays, "files": {"a.txt": hashlib.sha256(log).hexdigest()}}
    monkeypatch.setitem(_registry.registry("signals"), "keystrokes-aalto", entry)
    (served / "a.txt").write_bytes(log)
    assert fetch_keystrokes("aalto")[0].to_frame()["key"].tolist() == ["a", "é"]


def test_an_unknown_source_is_refused():
    with pytest.raises(ValueError, match="villani"):
        fetch_keystrokes("plank")


@pytest.mark.parametrize(
    ("source", "n_logs", "n_typists"),
    [
        ("argumentation", 89, 89),
        ("villani", 330, 55),
        ("typeshift", 516, 43),
        ("aalto", 450, 30),
        ("scriptlog", 2, 2),
        ("tprdb", 9, 3),
    ],
)
def test_every_real_log_reads_and_replays(data_dir, source, n_logs, n_typists):
    logs = fetch_keystrokes(source)
    assert (
        len(logs) == len(read_keystrokes(data_dir / f"keystrokes-{source}")) == n_logs
    )
    sentences = KeystrokeReplay().transform(logs)
    assert len({sentence.meta["typist"] for sentence in sentences}) == n_typists


def test_every_gaze_word_is_kept(data_dir):
    X = fetch_gaze()
    times = [time for s in X for time in s.extras["total_time"] if time is not None]
    assert (len(X), len(times)) == (800, 15_736)


def test_the_simulated_logs_replay_to_the_sample():
    X, _ = load_sample()
    replayed = KeystrokeReplay().transform(load_keystrokes()[:1])
    assert "".join(map("".join, replayed)) == "".join(map("".join, X[::4]))
    assert any(any(sentence.extras["revisions"]) for sentence in replayed)
