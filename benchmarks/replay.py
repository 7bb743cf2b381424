"""How well and how fast keystroke logs are replayed.

    python benchmarks/replay.py accuracy
    python benchmarks/replay.py speed

Both need ``$SKFORT_DATA`` with the folders ``keystrokes-*``.
"""

import argparse
import os
import re
import tarfile
import tempfile
import time
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import pandas as pd
from lxml import etree

from skfort.datasets import fetch_keystrokes
from skfort.io import Key, KeystrokeLog, read_keystrokes
from skfort.signals import KeystrokeReplay

N_EVENTS = 1_000_000


def members(archive: str) -> dict[str, bytes]:
    with tarfile.open(Path(os.environ["SKFORT_DATA"], archive)) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar}


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:['’-]\w+)*", text.lower())


def similarity(first: list[str], second: list[str]) -> float:
    return SequenceMatcher(None, first, second, autojunk=False).ratio()


def naive_replay(log: KeystrokeLog) -> str:
    """Append each character, and let backspace take the last one away."""
    text = []
    for key in log.key.tolist():
        if key > 0:
            text.append(chr(key))
        elif key in (Key.BACKSPACE, Key.BACKSPACE_WORD) and text:
            text.pop()
    return "".join(text)


def share_in_essay(replayed: list[str], sure: list[bool], essay: list[str]) -> float:
    """Return how many of the words not marked as uncertain stand so in the essay."""
    found = np.zeros(len(replayed), bool)
    matcher = SequenceMatcher(None, replayed, essay, autojunk=False)
    for start, _, size in matcher.get_matching_blocks():
        found[start : start + size] = True
    return found[sure].mean() if any(sure) else np.nan


def accuracy() -> None:
    essays = members("keystrokes-argumentation/texts.tar.gz")
    rows = []
    for log in fetch_keystrokes("argumentation"):
        text = essays[f"W1_text_clean_{log.typist.split('-')[1]}.txt"].decode()
        essay, naive = words(text), naive_replay(log)
        pairs = [
            (word, not is_uncertain)
            for sentence in KeystrokeReplay().transform([log])
            for token, is_uncertain in zip(
                sentence, sentence.extras["uncertain"], strict=True
            )
            for word in words(token)
        ]
        replayed, sure = map(list, zip(*pairs, strict=True))
        rows.append(
            {
                "naive, split at spaces": similarity(
                    naive.lower().split(), text.lower().split()
                ),
                "naive": similarity(words(naive), essay),
                "skfort": similarity(replayed, essay),
                "uncertain": 1 - np.mean(sure),
                "certain and in the essay": share_in_essay(replayed, sure, essay),
            }
        )
    table = pd.DataFrame(rows)
    # The replay's rules were chosen on every other essay, starting with the first.
    parts = {"development": table[::2], "held out": table[1::2], "all": table}
    medians = pd.DataFrame({name: part.median() for name, part in parts.items()})
    print(medians.round(3).to_string())
    for name, part in parts.items():
        gain = part["skfort"] - part["naive"]
        print(
            f"{name}: better on {(gain > 0).sum()} and worse on {(gain < 0).sum()} of "
            f"{len(part)} essays; mean gain {gain.mean():.4f} ± {gain.sem():.4f}"
        )


def compare(name: str, paths: list[Path], parse: Callable, repeats: int) -> None:
    """Print the least CPU time of parsing alone, and of reading and replaying."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        for path in paths:
            parse(path)
        parsed = time.process_time()
        logs = read_keystrokes(paths)
        read = time.process_time()
        KeystrokeReplay().transform(logs)
        times.append([parsed - start, read - parsed, time.process_time() - read])
    peer, reading, replaying = np.min(times, axis=0)
    print(
        f"{name}, {sum(len(log.key) for log in logs):,} events: parser alone "
        f"{peer:.3f} s, read {reading:.3f} s + replay {replaying:.3f} s, "
        f"ratio {(reading + replaying) / peer:.2f}"
    )


def unpack(archive: str, folder: Path) -> list[Path]:
    files = members(archive)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def speed() -> None:
    KeystrokeReplay().transform(fetch_keystrokes("scriptlog"))  # Loads the kernels.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = Path(os.environ["SKFORT_DATA"], "keystrokes-villani/free_text.csv.gz")
        table = pd.read_csv(source)
        copies = [table.assign(user=table["user"] + 100 * n) for n in range(7)]
        pd.concat(copies)[:N_EVENTS].to_csv(folder / "keys.csv", index=False)
        compare("One CSV file", [folder / "keys.csv"], pd.read_csv, 5)

        paths = unpack("keystrokes-aalto/sample.tar.gz", folder) * 43
        name = f"{len(paths)} Aalto files"
        compare(name, paths, lambda path: pd.read_csv(path, sep="\t", quoting=3), 1)

        paths = unpack("keystrokes-argumentation/idfx.tar.gz", folder) * 4
        parser = etree.XMLParser(recover=True)
        name = f"{len(paths)} IDFX files"
        compare(name, paths, lambda path: etree.parse(path, parser), 1)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("part", choices=["accuracy", "speed"])
    {"accuracy": accuracy, "speed": speed}[arguments.parse_args().part]()
