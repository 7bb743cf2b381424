"""
Where typists pause
===================

A keystroke log becomes sentences in which each word knows the pause before it. This
example uses simulated logs, so that it needs no network. Their typists are made to
pause where a chunk begins. For real ones, use ``fetch_keystrokes("villani")`` or
``read_keystrokes("your/logs")``.
"""

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skfort.datasets import load_keystrokes, load_sample
from skfort.plot import plot_pause_distribution, plot_pause_splits
from skfort.signals import KeystrokeReplay, PauseLabeler
from skfort.taggers import CRFTagger

labeler = make_pipeline(KeystrokeReplay(), PauseLabeler())
X = labeler.fit_transform(load_keystrokes())

sentence = X[1]
for word, pause, label in zip(
    sentence, sentence.extras["pause"], sentence.extras["label"], strict=True
):
    print(f"{word:10}{pause:6.0f} ms  {label}")

# %%
# One typist's long pause is another's short one. That is why ``PauseLabeler`` finds
# its bins for each typist.

plot_pause_distribution(X).set_title("Pauses by typist")

# %%
# Any tagger's predictions can group the pauses too.

tagger = CRFTagger().fit(*load_sample("pos"))
plot_pause_distribution(X, by=tagger.predict(X)).set_title("Pauses by part of speech")

# %%
# Cut at its longer pauses, a sentence falls into pieces that resemble chunks.

plot_pause_splits(sentence, threshold=200).set_title("A sentence split at its pauses")
plt.show()
