"""
When annotators disagree
========================

Two teams of experts marked the names in the same 565 Danish sentences. This example
shows where they differ. It then simulates a crowd on real English text, to show how
``DawidSkene`` tells careful annotators from careless ones without any gold tags.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import ConfusionMatrixDisplay

from skfort import CRFTagger
from skfort.datasets import fetch_danish_disagreement, fetch_ewt
from skfort.metrics import token_accuracy
from skfort.signals import DawidSkene, MajorityVote, agreement, merge_annotations

report = agreement(fetch_danish_disagreement())
print(report.pairs.round(3))

# %%
# The experts agree on people, and far less on what counts as a miscellaneous name.

_, ax = plt.subplots(figsize=(5.5, 5), layout="constrained")
ConfusionMatrixDisplay(
    100 * report.confusion.to_numpy(), display_labels=report.confusion.index
).plot(ax=ax, cmap="Blues", values_format=".0f", colorbar=False, xticks_rotation=90)
ax.set(title="Danish experts (% of row)", xlabel="The other's tag", ylabel="One's tag")

# %%
# The simulated annotators are taggers that learnt from 10 to 2,560 sentences. Each
# sentence goes to three of them.

X, y = fetch_ewt("train")
text, truth = fetch_ewt("dev")
rng = np.random.default_rng(0)
sizes = 10 * 2 ** np.arange(9)
samples = np.split(rng.permutation(len(X)), sizes.cumsum())[:-1]
assigned = rng.random((len(text), len(sizes))).argsort() < 3
annotations, accuracies = {}, []
for rows, seen in zip(samples, assigned.T, strict=True):
    tags = CRFTagger().fit([X[i] for i in rows], [y[i] for i in rows]).predict(text)
    annotations[len(rows)] = {index: tags[index] for index in np.flatnonzero(seen)}
    accuracies.append(token_accuracy(truth, tags))
annotated = merge_annotations(annotations, text)

model = DawidSkene().fit(annotated)
for aggregator in (MajorityVote().fit(annotated), model):
    print(f"{aggregator}: {token_accuracy(truth, aggregator.predict(annotated)):.3f}")

# %%
# The estimates put the annotators in about the right order. They are too high, since
# an error that several annotators share looks like the truth.

estimates = model.skill_["accuracy"][[*map(str, sizes)]]
_, ax = plt.subplots(layout="constrained")
ax.plot(sizes, 100 * np.array(accuracies), "o-", label="true")
ax.plot(sizes, 100 * estimates, "s--", label="estimated by Dawid-Skene")
ax.set(title="Simulated annotators", xscale="log", ylabel="Accuracy (%)")
ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
ax.minorticks_off()
ax.set_xlabel("Sentences that the annotator learnt from")
ax.legend()
plt.show()
