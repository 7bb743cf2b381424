"""
Overfitting, and three cures
============================

A net with far more weights than examples can learn its training set by heart, errors
and all. Its training loss then goes on falling while its loss on new sentences rises.
L1 and L2 penalties make large weights costly, and dropout makes any one unit
unreliable. Each narrows the gap.
"""

# %%
# Take 200 sentences of English web text, and replace one tag in five with a random
# one, as a careless source of labels might.

import matplotlib.pyplot as plt
import numpy as np

from skfort.corpus import flatten
from skfort.datasets import fetch_ewt
from skfort.neural import BiLSTMTagger

X, y = (part[::10][:200] for part in fetch_ewt("dev"))
rng, tags = np.random.default_rng(0), sorted(set(flatten(y)))
noisy = [
    [str(rng.choice(tags)) if rng.random() < 0.2 else tag for tag in row] for row in y
]

# %%
# Early stopping holds sentences out and records their loss. Here its patience is so
# long that it never stops, to show what would happen.

N_EPOCHS = 40
unregularised = {"dropout": 0, "word_dropout": 0, "case_dropout": 0}
regularisers = {
    "No cure": {},
    "L1": {"l1": 2.5e-4},
    "L2": {"l2": 2.5e-3},
    "Dropout": {"dropout": 0.6, "word_dropout": 2},
}
histories = {
    name: BiLSTMTagger(
        n_layers=1,
        hidden_size=48,
        batch_tokens=128,
        max_epochs=N_EPOCHS,
        early_stopping=True,
        validation_fraction=0.25,
        n_iter_no_change=N_EPOCHS,
        **unregularised | settings,
    )
    .fit(X, noisy)
    .history_
    for name, settings in regularisers.items()
}

# %%
# Without regularisation, the net ends up sure of its wrong answers.

figure, axes = plt.subplots(1, 4, figsize=(10, 3.2), sharey=True, layout="constrained")
for ax, (name, history) in zip(axes, histories.items(), strict=True):
    ax.plot(history[:, "epoch"], history[:, "train_loss"], label="training")
    ax.plot(history[:, "epoch"], history[:, "valid_loss"], label="held out")
    title = f"{name}: ends at {history[-1, 'valid_loss']:.2f}"
    ax.set(title=title, xlabel="epoch")
axes[0].set(ylabel="loss a token", ylim=(0, None))
axes[-1].legend()
plt.show()
