"""
A language model from a few verses
==================================

An LSTM that has read a dozen languages learns another, Mam, from 5 to 80 verses. It is
compared with a 6-gram, and with the same LSTM started afresh. The model is far smaller
than the default, so that this runs in about a minute. The Bibles are downloaded on the
first run.
"""

# %%
# Train on every third verse of some Bibles, none of them in Mam.

from copy import copy

import matplotlib.pyplot as plt
import numpy as np

from skfort.datasets import fetch_bible
from skfort.multilingual import KneserNeyLM, UniversalPriorLM

seen = "ake amu cak cjp cni dik djk gbi jac kab quc swh".split()  # noqa: SIM905
model = UniversalPriorLM(hidden_size=160, max_epochs=2).fit(fetch_bible(seen)[::3])

verses = fetch_bible("mam")
verses = [verses[row] for row in np.random.default_rng(0).permutation(len(verses))]
test, pool = verses[:150], verses[150:]

# %%
# Each call of ``adapt`` returns a new model.

sizes, bits = [5, 20, 80], []
for size in sizes:
    few = pool[:size]
    adapted = model.adapt(few)
    models = {
        "LSTM, uninformative prior": model.adapt(
            few, prior="uninformative", ngram_weight=0
        ),
        "6-gram": KneserNeyLM().fit(few),
        "LSTM, universal prior": copy(adapted).set_params(ngram_weight=0),
        "both mixed (the default)": adapted,
    }
    bits.append([each.bits_per_character(test) for each in models.values()])

_, axes = plt.subplots(layout="constrained")
axes.axhline(model.bits_per_character(test), color="grey", ls=":", label="zero-shot")
axes.plot(sizes, bits, marker="o", label=list(models))
axes.set(xscale="log", xlabel="verses of Mam", ylabel="bits a character")
axes.set_xticks(sizes, map(str, sizes))
axes.minorticks_off()
axes.legend()

# %%
# Before adapting, the model writes in no language in particular.

for writer in (model, adapted):
    print(*writer.sample(max_length=100)[0])
plt.show()
