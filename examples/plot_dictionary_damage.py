"""
Tagging from a poor dictionary
==============================

Real dictionaries lack most rare words. Here more and more words are removed from the
dictionary, and a removed word may take any tag. Spelling features make up for much of
the loss. This repeats the second comparison of Smith and Eisner (2005), on English web
text with 17 tags.

The treebank is development data for the tagger's defaults.
"""

# %%
# Take 24,000 tokens, build a dictionary from their tags, and remove words from it.

import matplotlib.pyplot as plt
import numpy as np

from skfort.contrastive import ContrastiveTagger
from skfort.corpus import build_dictionary, dilute_dictionary, flatten, offsets_of
from skfort.datasets import fetch_ewt
from skfort.taggers import HMMTagger

X, y = fetch_ewt("train")
end = np.searchsorted(offsets_of(X), 24_000)
X, y = X[:end], y[:end]

full = build_dictionary(X, y)
dictionaries = {
    "all words": full,
    "seen twice": dilute_dictionary(full, X, min_count=2),
    "in the first\n500 sentences": dilute_dictionary(full, X, n_sentences=500),
    "seen 3 times": dilute_dictionary(full, X, min_count=3),
}

taggers = {
    "skfort's defaults": ContrastiveTagger(),
    "Defaults, no spelling": ContrastiveTagger(spelling=False),
    "Published, with spelling": ContrastiveTagger(guide=False),
    "Published": ContrastiveTagger(guide=False, spelling=False),
    "EM": HMMTagger(),
}
scores = {
    name: [
        100 * tagger.set_params(dictionary=dictionary).fit(X).score(X, y)
        for dictionary in dictionaries.values()
    ]
    for name, tagger in taggers.items()
}

# %%
# The taggers saw only the text and the dictionary. Accuracy is over all tokens.

tokens = flatten(X)
labels = [
    f"{name}\n({np.mean([token in dictionary for token in tokens]):.0%} of tokens)"
    for name, dictionary in dictionaries.items()
]
styles = ["k-o", "k--o", "C0-s", "C0--s", "C3:^"]
figure, ax = plt.subplots(figsize=(8.5, 4.5), layout="constrained")
for (name, accuracies), style in zip(scores.items(), styles, strict=True):
    ax.plot(labels, accuracies, style, label=name)
ax.set(xlabel="Words in the dictionary", ylabel="Accuracy (%)")
ax.set_title("Spelling makes up for missing words")
figure.legend(loc="outside right center")
plt.show()
