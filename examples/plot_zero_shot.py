"""
Names in a language that has no name tags
=========================================

Each language here has tags for one task, parts of speech or named entities, and is
tagged for the other. Only English has both. The corpora and multilingual BERT
(0.7 GB) are downloaded on the first run.
"""

# %%
# Hold out one task in each language but English, alternating between the two tasks.

import matplotlib.pyplot as plt

from skfort.corpus import object_array
from skfort.datasets import fetch_grid
from skfort.features import EncoderFeatures
from skfort.metrics import scores_by_pair
from skfort.model_selection import LeavePairsOut
from skfort.multilingual import FactorizedZeroShotClassifier, SharedHeadClassifier
from skfort.plot import plot_risk_coverage, plot_scores_by_pair

sentences, tags = fetch_grid(
    ["da", "en", "eu", "hu", "sv", "wo", "yo"], max_sentences=150
)
seen, unseen = next(LeavePairsOut(keep="en").split(sentences))
sentences, tags = object_array(sentences), object_array(tags)

encoder = EncoderFeatures("google-bert/bert-base-multilingual-cased", layers=8)
X, y = encoder.fit_transform(sentences[seen]), tags[seen]
X_new, y_new = encoder.transform(sentences[unseen]), tags[unseen]

# %%
# The baseline has one classifier, or head, for each task, which all languages share.
# Here the factorized tagger beats it on names, and hardly on parts of speech.

tagger = FactorizedZeroShotClassifier().fit(X, y)
scores = scores_by_pair(y_new, tagger.predict(X_new), X=X_new)
shared = SharedHeadClassifier().fit(X, y)
baseline = scores_by_pair(y_new, shared.predict(X_new), X=X_new)
print("Mean gain:", (scores - baseline).mean(axis=1).round(3).to_dict())

_, (top, bottom) = plt.subplots(2, figsize=(6.5, 4.5), layout="constrained")
plot_scores_by_pair(scores, ax=top).set_title("Scores on the held-out pairs")
plot_scores_by_pair(scores - baseline, ax=bottom).set_title("Gain over the shared head")

# %%
# Entropy needs no gold tags, so it can warn that a language is being tagged badly.

print(tagger.predict_entropy(X_new, by="pair").round(2))

# %%
# Abstaining on the least sure tokens leaves fewer errors among the rest.

pos = [sentence.task == "pos" for sentence in X_new.sentences]
X_pos = X_new[pos]
entropy = tagger.predict_entropy(X_pos)
ax = plot_risk_coverage(y_new[pos], tagger.predict(X_pos), entropy)
ax.set_title("Parts of speech, surest tokens first")
print(*zip(X_pos.sentences[0], tagger.predict(X_pos, max_entropy=1.0)[0], strict=True))
plt.show()
