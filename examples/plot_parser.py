"""
Parsing without a treebank
==========================

Three parsers learn from the tags of short English sentences, and see no tree. Plain
EM does little better than attaching each word to the next. The contrastive parser,
which also finds the function words, gets over half of the heads right.

English is development data for the parser's defaults.
"""

# %%
# Keep the sentences of up to ten words. Their trees are used only for scoring.

import matplotlib.pyplot as plt
from matplotlib.patches import FancyArrowPatch

from skfort.contrastive import AdjacentParser, ContrastiveParser, parser_input
from skfort.datasets import fetch_ewt

X, y = parser_input(*fetch_ewt("all", extras="head"), punctuation={"PUNCT"})

parsers = {
    "Next word": AdjacentParser(),
    "EM": ContrastiveParser(None, init="harmonic", leaf_bias=0, locality=0),
    "Contrastive, defaults": ContrastiveParser(),
}
scores = {name: parser.fit(X).score(X, y) for name, parser in parsers.items()}

# %%
# Draw each parser's tree for a new sentence.

words = ["The", "old", "dog", "has", "slept", "in", "our", "garden"]
tags = ["DET", "ADJ", "NOUN", "AUX", "VERB", "ADP", "PRON", "NOUN"]
right_heads = [3, 3, 5, 5, 0, 8, 8, 5]

figure, axes = plt.subplots(3, figsize=(7, 6.5), layout="constrained")
for ax, (name, parser) in zip(axes, parsers.items(), strict=True):
    (heads,) = parser.predict([tags])
    for word, (head, right) in enumerate(zip(heads, right_heads, strict=True), 1):
        arrow = FancyArrowPatch(
            (head, 0.05) if head else (word, 1.3),
            (word, 0.05),
            connectionstyle=f"arc3,rad={0.6 * ((head > word) - (0 < head < word))}",
            arrowstyle="-|>",
            mutation_scale=12,
            color="tab:blue" if head == right else "tab:red",
            linestyle="-" if head == right else "--",
        )
        ax.add_patch(arrow)
        ax.text(word, 0, f"{words[word - 1]}\n{tags[word - 1]}", ha="center", va="top")
    ax.set(xlim=(0.5, len(words) + 0.5), ylim=(-0.5, 1.4))
    ax.set_title(f"{name}: {scores[name]:.0%} of heads right in the corpus", loc="left")
    ax.axis("off")
figure.supxlabel("Arrows point from head to dependent; dashed ones are wrong.", size=10)
plt.show()
