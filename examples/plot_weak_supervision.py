"""
A list of brands and a few tagged posts
=======================================

You want to find fashion brands in Reddit posts. You have a list of 100 brands, plenty
of raw posts, and time to tag only a few. `WeakTagger` learns from all three. This
example plots its score against the number of tagged posts, beside that of a plain CRF.

It needs the ``[text]`` extra. The scores are for one seed, on development data.
"""

# %%
# A fifth of the posts are kept for scoring. Of the rest, some keep their spans, and
# the others serve as raw text.

import matplotlib.pyplot as plt
import pandas as pd

from skfort import EntityRecognizer, SideData, WeakTagger
from skfort.datasets import fetch_fashion, fetch_fashion_gazetteer
from skfort.signals import GazetteerLabeler

posts, spans = fetch_fashion("train")
held_out = posts[1::5], spans[1::5]
del posts[1::5], spans[1::5]
sources = [("brands", GazetteerLabeler(fetch_fashion_gazetteer()))]

# %%
# The list alone is enough to fit a recognizer. ``cv=None`` skips the calibration of
# confidences, which this example does not use.

weak = EntityRecognizer(WeakTagger(sources), cv=None)
no_tags = 100 * weak.fit(posts).score(*held_out)

scores = {}
for size in (50, 100, 200, 400, 800):
    tagged, raw = (posts[:size], spans[:size]), SideData(posts[size:])
    scores[size] = {
        "WeakTagger": weak.fit(*tagged, target=raw).score(*held_out),
        "CRF without the list": EntityRecognizer(cv=None).fit(*tagged).score(*held_out),
    }
table = 100 * pd.DataFrame(scores).T
print(table.round(1))

# %%
# The tagger also finds brands that are not on the list.

listed = {brand for brand, _ in fetch_fashion_gazetteer()}
found = {span.text for row in weak.predict(held_out[0]) for span in row}
print(sorted(name for name in found if name.lower() not in listed))

figure, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
table.plot(ax=ax, logx=True, marker="o", color=["tab:blue", "darkgray"])
ax.axhline(no_tags, linestyle="--", label="WeakTagger with no tagged post")
ax.legend(loc="lower right")
ax.set_xticks(table.index, table.index)
ax.minorticks_off()
ax.spines[["top", "right"]].set_visible(False)
ax.set(xlabel="Tagged posts", ylabel="F1", title="Fashion brands on Reddit")
plt.show()
