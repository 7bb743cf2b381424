"""What do typists' pauses tell about chunks and parts of speech, beyond the text?

    python benchmarks/pause_signals.py

The logs have no tags, so a CRF that learnt a whole corpus labels them. The signal is
meant to help a weaker tagger, which here is a CRF that learnt 200 sentences.
"""

import numpy as np
import pandas as pd
from pauses import FREE_ENGLISH, plant_pauses
from sklearn.linear_model import LinearRegression
from teachers import corpus

from skfort import CRFTagger
from skfort.corpus import flatten, offsets_of, unflatten
from skfort.datasets import fetch_conll2000, fetch_keystrokes
from skfort.inspection import signal_report
from skfort.signals import KeystrokeReplay, PauseLabeler

N_SENTENCES = 200
BURST_PAUSE = 2000  # Milliseconds. Studies of writing end a burst at such a pause.


def residual(words, column):
    """Return each typist's ranks of a time, less what the word itself explains."""
    ranks = words.groupby("typist")[column].rank(pct=True)
    counts = words.groupby(words["word"].str.lower())["word"].transform("size")
    causes, known = np.log(np.c_[counts, words["word"].str.len()]), ranks.notna()
    return ranks - LinearRegression().fit(causes[known], ranks[known]).predict(causes)


def with_signals(X):
    """Return the sentences with the signals that are derived from their times."""
    words = pd.DataFrame(
        {"word": flatten(X), "typist": [s.meta["typist"] for s in X for _ in s]}
        | {name: flatten(s.extras[name] for s in X) for name in X[0].extras}
    ).astype({"pause": float, "duration": float})
    is_word = words["word"].str.contains(r"\w")
    words.loc[~is_word, ["pause", "duration"]] = np.nan
    bursts = (words["pause"] > BURST_PAUSE).cumsum()
    signals = {
        "pause": words["pause"],
        "pause, corrected for frequency and length": residual(words, "pause"),
        "time inside the word, corrected likewise": residual(words, "duration"),
        "place in a burst": bursts.groupby(bursts).cumcount().clip(upper=5),
        "revisions": words["revisions"].clip(upper=3),
        "PauseLabeler's label": pd.Series(
            flatten(s.extras["label"] for s in PauseLabeler().fit_transform(X))
        ),
    }
    columns = {
        name: unflatten(values.where(is_word).tolist(), offsets_of(X))
        for name, values in signals.items()
    }
    return [
        s.replace(
            extras={name: own[at] for name, own in columns.items()}
            | {"uncertain": s.extras["uncertain"]}
        )
        for at, s in enumerate(X)
    ]


if __name__ == "__main__":
    pd.set_option("display.width", 200, "display.float_format", "{:.4f}".format)
    typed = KeystrokeReplay().transform(flatten(map(fetch_keystrokes, FREE_ENGLISH)))
    X = with_signals(typed)
    print(f"{offsets_of(X)[-1]:,} tokens")
    tasks = {"chunks": fetch_conll2000("train"), "POS": corpus("EWT", "train")}
    for task, (text, tags) in tasks.items():
        y = CRFTagger().fit(text, tags).predict(X)
        few = np.random.default_rng(0).permutation(len(text))[:N_SENTENCES]
        weak = CRFTagger().fit([text[i] for i in few], [tags[i] for i in few])
        print(f"\n{task}\n{signal_report(X, y, tagger=weak).to_string()}")
        if task == "chunks":
            for share in (0.1, 1):
                table = signal_report(
                    plant_pauses(typed, share), y, "pause", tagger=weak
                )
                print(f"planted before {share:.0%} of the chunks\n{table}")
