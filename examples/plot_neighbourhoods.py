"""
Which neighbourhood teaches grammar?
====================================

Contrastive estimation learns to prefer each real sentence to its *neighbourhood*, a set
of damaged copies. So the kind of damage decides what it learns. Swapping words teaches
far more than deleting them, since a deletion often leaves a good sentence. This repeats
the first comparison of Smith and Eisner (2005), on the public sample of the Penn
Treebank.

The sample is development data for the tagger's defaults.
"""

# %%
# Each tagger gets the text and a dictionary of the whole sample. The tags themselves
# are used only for scoring, on the tokens that the dictionary leaves ambiguous.

import matplotlib.pyplot as plt
import numpy as np

from skfort.contrastive import ContrastiveTagger
from skfort.corpus import build_dictionary, offsets_of
from skfort.datasets import fetch_ptb_sample
from skfort.metrics import ambiguous_accuracy
from skfort.taggers import HMMTagger

X, y = fetch_ptb_sample()
dictionary = build_dictionary(X, y)

taggers = {
    name: ContrastiveTagger(dictionary, neighborhood=name, guide=False, spelling=False)
    for name in ("DELORTRANS1", "TRANS1", "LENGTH", "DEL1WORD", "DEL1SUBSEQUENCE")
}
taggers["EM"] = HMMTagger(dictionary)
taggers["skfort's defaults"] = ContrastiveTagger(dictionary)

sizes = [3_000, 6_000, 12_000, 24_000]
scores = {name: [] for name in taggers}
for end in np.searchsorted(offsets_of(X), sizes):
    for name, tagger in taggers.items():
        predicted = tagger.fit(X[:end]).predict(X[:end])
        score = ambiguous_accuracy(y[:end], predicted, X=X[:end], dictionary=dictionary)
        scores[name].append(100 * score)

# %%
# The five neighbourhoods are trained as published, with no guide and no spelling.

styles = {"EM": {"color": "grey", "ls": "--"}, "skfort's defaults": {"color": "black"}}
figure, ax = plt.subplots(figsize=(7.5, 4.5), layout="constrained")
for name in sorted(scores, key=lambda name: -scores[name][-1]):
    ax.plot(sizes, scores[name], marker="o", label=name, **styles.get(name, {}))
ax.set_xscale("log")
ax.minorticks_off()
ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
ax.set(xlabel="Tokens of untagged text", ylabel="Accuracy on ambiguous tokens (%)")
ax.set_title("Swaps teach more than deletions")
figure.legend(loc="outside right center")
plt.show()
