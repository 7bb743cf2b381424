"""
A language model from a few verses
==================================

An LSTM that has read a dozen languages learns another, Mam, from 5 to 80 verses. Then
it learns Romani too, and forgets part of its Mam. The model is far smaller than the
default, so that this runs in under a minute. The Bibles are downloaded on the first
run.
"""

# %%
# Train on every third verse of some Bibles, none of them in Mam or Romani.

from copy import copy

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skfort.datasets import fetch_bible
from skfort.multilingual import KneserNeyLM, UniversalPriorLM

seen = "ake amu cjp cni dik djk gbi kab kbh quc shi swh".split()  # noqa: SIM905
model = UniversalPriorLM(hidden_size=128, max_epochs=2).fit(fetch_bible(seen)[::3])


def split(language):
    verses = fetch_bible(language)
    verses = [verses[row] for row in np.random.default_rng(0).permutation(len(verses))]
    return verses[150:], verses[:150]


def lstm_alone(model, X):
    return copy(model).set_params(ngram_weight=0).bits_per_character(X)


# %%
# Each call of ``adapt`` returns a new model.

pool, test = split("mam")
bits = {}
for size in (5, 20, 80):
    few = pool[:size]
    mam = model.adapt(few)
    bits[size] = {
        "uninformative": lstm_alone(model.adapt(few, prior="uninformative"), test),
        "fine-tuning": lstm_alone(model.adapt(few, prior="fine-tuning"), test),
        "universal prior": lstm_alone(mam, test),
        "6-gram": KneserNeyLM().fit(few).bits_per_character(test),
        "universal prior with n-grams": mam.bits_per_character(test),
    }
curves = pd.DataFrame(bits).T
print(curves.round(3).to_string())

# %%
# What the model learnt of Mam is now part of its prior. A higher ``retention`` keeps
# more of it, and makes Romani harder to learn.

pool, romani_test = split("rmn")
updates = {f"retention={weight}": {"retention": weight} for weight in (1, 10, 100)}
later = {}
for name, settings in {"fine-tuning": {"prior": "fine-tuning"}, **updates}.items():
    both = mam.adapt(pool[:80], **settings)
    later[name] = lstm_alone(both, test), lstm_alone(both, romani_test)
both_languages = pd.DataFrame(later, ["Mam", "Romani"]).T
print(both_languages.round(3))

# %%
# Both plots are in bits a character, so lower is better.

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
curves.plot(ax=left, marker="o", xlabel="verses of Mam", ylabel="bits a character")
both_languages.plot.bar(ax=right, rot=0, title="The LSTM after Mam, then Romani")
right.axhline(lstm_alone(mam, test), color="grey", ls=":", label="Mam before Romani")
right.legend()
print(*mam.sample(max_length=100)[0])
plt.show()
