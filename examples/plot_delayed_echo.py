"""
A recurrent net learns to remember
==================================

The task is to output a 1 two steps after each 1 in the input. The current token says
nothing about the answer, so a model with no memory cannot beat guessing. A recurrent
net of four units learns it from examples, and then echoes a sequence far longer than
any that it was trained on.
"""

# %%
# A sequence of bits is a sentence, and its echo is the tags.

import matplotlib.pyplot as plt
import numpy as np

from skfort.neural import BiLSTMTagger
from skfort.taggers import MostFrequentTagger

rng = np.random.default_rng(0)


def echoes(n_sequences, length):
    X = rng.choice(["0", "1"], (n_sequences, length)).tolist()
    return X, [["0", "0", *bits[:-2]] for bits in X]


X, y = echoes(200, 12)
X_long, y_long = echoes(20, 500)

# %%
# Use the simplest recurrent net: one layer of tanh units that reads from left to right.

net = BiLSTMTagger(
    cell="rnn",
    bidirectional=False,
    n_layers=1,
    hidden_size=4,
    word_size=0,
    char_size=2,
    dropout=0,
    max_epochs=8,
    learning_rate=0.02,
).fit(X, y)

for name, tagger in {"No memory": MostFrequentTagger().fit(X, y), "RNN": net}.items():
    print(f"{name}: {tagger.score(X_long, y_long):.1%} right on sequences of 500")

# %%
# Record the hidden states with a PyTorch hook. The units form a delay line. One copies
# the input, another repeats it a step later, and others repeat it a step later still.

states = []
net.module_.layers[0].register_forward_hook(lambda _, __, out: states.append(out))
bits = list("0001000000110000010100000")
(probabilities,) = net.predict_proba([bits])

figure, axes = plt.subplot_mosaic(
    [["input", "loss"], ["units", "loss"], ["output", "loss"]],
    figsize=(9, 4),
    width_ratios=[2.2, 1],
    height_ratios=[1, 1.6, 1],
    layout="constrained",
)
steps = np.arange(len(bits))
axes["input"].bar(steps, list(map(int, bits)))
axes["input"].set(ylabel="input", title="Each 1 comes back two steps later")
axes["units"].imshow(states[0].T, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto")
axes["units"].set(ylabel="hidden unit", yticks=range(4))
axes["output"].bar(steps, probabilities[:, 1], color="C1")
axes["output"].set(ylabel="P(output is 1)", xlabel="step", ylim=(0, 1.05))
for name in ("input", "units"):
    axes[name].sharex(axes["output"])
    axes[name].tick_params(labelbottom=False)
axes["loss"].plot(net.history_[:, "epoch"], net.history_[:, "train_loss"], marker="o")
axes["loss"].set(xlabel="epoch", ylabel="loss a token", title="Training")
plt.show()
