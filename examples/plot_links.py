"""
Links as free labels
====================

An author who links a name marks where it begins and ends. An entity tagger with few
labelled sentences finds more names after it has also learnt from 33 Wikipedia pages.
The same pages help much less without their links. On tweets, though, treating each run
of capitalised words as a link does about as well.

The scores are on the development set of WNUT-17, over three draws of the labelled
sentences.
"""

# %%
# A link says that its words form one entity, but not of which type. The tags of the
# other words are unknown.

import matplotlib.pyplot as plt
import numpy as np

from skfort import CRFTagger, SideData
from skfort.datasets import fetch_wikipedia_html, fetch_wnut17
from skfort.signals import MarkupLabeler
from skfort.taggers import SelfTrainingTagger

X, y = fetch_wnut17()
held_out = fetch_wnut17("dev")
pages = fetch_wikipedia_html()

labelled = MarkupLabeler().fit(X, y).transform(pages)
sentence = next(s for s in labelled if 9 < len(s) < 15 and any(s.extras["label"]))
for word, tags in zip(sentence, sentence.extras["label"], strict=True):
    print(f"{word:14}", " or ".join(sorted({t[0] for t in tags})) if tags else "?")

# %%
# Self-training fills in the unknown tags. The control self-trains on the same pages,
# but ignores their links.

taggers = {
    "Wikipedia with its links": SelfTrainingTagger(labeler=MarkupLabeler()),
    "Wikipedia without them": SelfTrainingTagger(target_weight=0.1),
    "Labelled sentences only": CRFTagger(),
}
sizes = [250, 500, 1000, 2000]


def score(tagger, size, seed):
    rows = np.random.default_rng(seed).permutation(len(X))[:size]
    side = {} if isinstance(tagger, CRFTagger) else {"target": SideData(pages)}
    tagger.fit([X[row] for row in rows], [y[row] for row in rows], **side)
    return 100 * tagger.score(*held_out)


figure, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
colours = ["tab:blue", "tab:orange", "gray"]
for (name, tagger), colour in zip(taggers.items(), colours, strict=True):
    scores = np.array([[score(tagger, n, seed) for n in sizes] for seed in range(3)])
    ax.plot(sizes, scores.mean(0), "o-", color=colour, label=name)
    ax.fill_between(sizes, scores.min(0), scores.max(0), color=colour, alpha=0.15, lw=0)
ax.set(xscale="log", xlabel="Labelled sentences", ylabel="Entity F1")
ax.set_title("Links teach an entity tagger (mean and range of three draws)")
ax.set_xticks(sizes, labels=sizes)
ax.minorticks_off()
ax.spines[["top", "right"]].set_visible(False)
ax.legend(frameon=False)
plt.show()
