"""
Where typists pause
===================

This example turns keystroke logs into sentences, with the length of the pause before
each word. The logs are of 55 people who answered questions in their own words. To read
your own, use ``skfort.io.read_keystrokes("your/logs")``.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger
from skfort.datasets import fetch_ewt, fetch_keystrokes
from skfort.plot import plot_pause_distribution, plot_pause_splits
from skfort.signals import KeystrokeReplay, PauseLabeler

labeler = make_pipeline(KeystrokeReplay(), PauseLabeler())
X = labeler.fit_transform(fetch_keystrokes("villani"))

sentence = X[72]
for word, pause, label in zip(
    sentence, sentence.extras["pause"], sentence.extras["label"], strict=True
):
    print(f"{word:10}{pause:6.0f} ms  {label}")

# %%
# One typist's long pause is another's short one. That is why ``PauseLabeler`` finds
# its bins for each typist.

ax = plot_pause_distribution(X, max_groups=14)
ax.set(title="Pauses by typist", ylabel="Typist (words)")

# %%
# The pauses can also be grouped by the tags that a tagger predicts.

tags = CRFTagger().fit(*fetch_ewt()).predict(X)
ax = plot_pause_distribution(X, by=tags, max_groups=14)
ax.set(title="Pauses by part of speech", ylabel="Tag (words)")

# %%
# Split a sentence at its longer pauses. Some of the pieces are phrases, and some are
# not.

plot_pause_splits(sentence, threshold=400).set_title("A sentence split at its pauses")
plt.show()
