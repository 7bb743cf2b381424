"""
Tagging Wolof with English labels and a Bible
=============================================

You have parts of speech for English, none for Wolof, and the New Testament in both.
`ParallelTextTagger` carries the tags across. This example plots its accuracy against
the number of translated verses, beside that of the English tagger used as it is.

It needs the ``[text]`` extra. The scores are for one seed, on development data.
"""

# %%
# The English tagger is fitted once and frozen, so that every fit below can reuse it.
# The Wolof tags serve only for scoring.

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.frozen import FrozenEstimator

from skfort import CRFTagger, ParallelTextTagger, SideData
from skfort.datasets import fetch_ewt, fetch_parallel_bible, fetch_ud

X, y = fetch_ewt()
english = FrozenEstimator(CRFTagger().fit(X, y))
pairs = fetch_parallel_bible("wol")
wolof, gold = fetch_ud("Wolof-WTB", "dev")

scores = {}
for n_verses in (125, 500, 2000, len(pairs)):
    tagger = ParallelTextTagger(english)
    tagger.fit(X, y, parallel=SideData(pairs[:n_verses]), target=SideData(wolof))
    scores[n_verses] = 100 * tagger.score(wolof, gold)
print(pd.Series(scores).round(1))

# %%
# The projected dictionary shows what was learnt about each word.

dictionary = tagger.dictionary_
for word in ("kër", "dem", "ci", "ak"):  # House, go, in, and or with.
    print(word, {tag: round(links) for tag, links in dictionary[word].items()})

figure, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
pd.Series(scores).plot(ax=ax, logx=True, marker="o", label="ParallelTextTagger")
direct = 100 * english.score(wolof, gold)
ax.axhline(direct, linestyle="--", color="darkgray", label="The English tagger")
ax.legend(loc="center right")
ax.set_xticks(list(scores), list(scores))
ax.minorticks_off()
ax.spines[["top", "right"]].set_visible(False)
ax.set(xlabel="Translated verses", ylabel="Accuracy", title="Parts of speech in Wolof")
plt.show()
