"""
A new language from a few sentences
===================================

A tagger learns from six languages, and then adapts to two that it has never seen,
from up to 20 tagged sentences. The corpora and XLM-R (1.1 GB) are downloaded on the
first run.
"""

# %%
# Small samples keep this quick. Each word is a feature beside the encoder's vector, so
# that the tagger can memorise the words of the few tagged sentences.

import matplotlib.pyplot as plt

from skfort import MetaLearningTagger
from skfort.datasets import fetch_grid
from skfort.features import EncoderFeatures, TokenFeatures, TokenUnion
from skfort.model_selection import few_shot_scores
from skfort.plot import plot_few_shot_curves

X, y = fetch_grid(["bam", "dan", "eus", "kaz", "mar", "yor"], "pos", max_sentences=70)
X_new, y_new = fetch_grid(["amh", "ibo"], "pos", max_sentences=90)
words = TokenFeatures(prefixes=0, suffixes=0, shape=False, window=0)
features = TokenUnion([("encoder", EncoderFeatures()), ("words", words)])

# %%
# The baseline is joint training on all six languages. It adapts in the same way, but
# was not trained to adapt. It does not learn its own learning rates either, so a fair
# comparison tries several.

joint, minimax = (
    MetaLearningTagger(features=features, criterion=criterion, max_epochs=10).fit(X, y)
    for criterion in ("joint", "minimax")
)
scores = {"minimax": few_shot_scores(minimax, X_new, y_new, n_draws=5)}
for rate in (4, 8, 16):
    joint.set_params(inner_learning_rate=rate)
    scores[f"joint, rate {rate}"] = few_shot_scores(joint, X_new, y_new, n_draws=5)
print(scores["minimax"].summary().round(3))

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
plot_few_shot_curves(scores, "mean", ax=left)
plot_few_shot_curves(scores, "worst", ax=right)

# %%
# Minimax training has an adversary, which gives more weight to the training languages
# that adapt worst.

minimax.adversary_history_.plot(ylabel="Share of the risk")
plt.show()
