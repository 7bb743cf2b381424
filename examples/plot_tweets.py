"""
From news to tweets
===================

A chunker that was trained on the Wall Street Journal does much worse on tweets. Given
tweets without any tags, `DomainRobustTagger` wins back part of the loss. It gains most
on the tokens that never occur in the news.

These 200 tweets are development data for the tagger's defaults.
"""

# %%
# The target is plain text: the tweets to be tagged, and others like them.

import matplotlib.pyplot as plt
import pandas as pd

from skfort import CRFTagger, SideData
from skfort.adaptation import DomainRobustTagger
from skfort.corpus import flatten
from skfort.datasets import fetch_conll2000, fetch_ritter, fetch_tweebank

news, chunks = fetch_conll2000()
tweets, gold = (part[:200] for part in fetch_ritter())
target = SideData(tweets + fetch_tweebank()[0])

plain = CRFTagger().fit(news, chunks)
robust = DomainRobustTagger().fit(news, chunks, target=target)

# %%
# The first step normalises a tweet's spelling, using words that occur in the news.

tweet = ["@sam", "r", "u", "comin", "2nite", "??", "sooo", "EXCITED", "#party"]
print(*robust.normalizer_.transform([tweet])[0])
print(*robust.predict([tweet])[0])

# %%
# Sort the tokens into kinds, and count each tagger's errors on each.

seen = set(flatten(news))


def kind(token):
    if token in seen:
        return "Seen in the news"
    if token.startswith(("@", "#", "http")):
        return "Mentions, hashtags, links"
    return "Unseen words" if token.isalnum() else "Other unseen tokens"


tokens = pd.DataFrame({"kind": map(kind, flatten(tweets)), "gold": flatten(gold)})
errors = pd.DataFrame(
    {
        f"{type(tagger).__name__}, chunk F1 {100 * tagger.score(tweets, gold):.1f}": (
            tokens["gold"] != flatten(tagger.predict(tweets))
        )
        for tagger in (plain, robust)
    }
)
sizes = tokens["kind"].value_counts()
rates = 100 * errors.groupby(tokens["kind"]).mean().loc[sizes.index]
rates.index = [f"{name}\n{size:,} tokens" for name, size in sizes.items()]

figure, ax = plt.subplots(figsize=(7.5, 4), layout="constrained")
rates.plot.barh(ax=ax, color=["darkgray", "tab:blue"], width=0.75)
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.0f%%", padding=3)
ax.invert_yaxis()
ax.spines[["top", "right"]].set_visible(False)
ax.set(xlabel="Tokens with a wrong tag, %", title="Trained on news, tested on tweets")
plt.show()
