"""
A few labels and some raw text
==============================

A pretrained encoder learns parts of speech from very few tagged sentences, but tags
slowly. `DistilledTagger` lets it tag raw text, and trains a fast student on the result.
This example plots the student's accuracy against the number of tagged sentences, beside
its teacher's, a CRF's and spaCy's.

It downloads RoBERTa, needs spaCy, and takes about ten minutes on one core. The scores
are for one seed, on development data. More raw text would bring the student closer to
its teacher.
"""

# %%
# Some training sentences keep their tags, and 2,000 others serve as raw text.

import matplotlib.pyplot as plt
import pandas as pd
import spacy
from sklearn.frozen import FrozenEstimator
from sklearn.utils import shuffle
from spacy.tokens import Doc
from spacy.training import Example

from skfort import CRFTagger, DistilledTagger, EncoderTagger, SideData
from skfort.datasets import fetch_ewt
from skfort.metrics import token_accuracy

sentences, tags = shuffle(*fetch_ewt("train"), random_state=0)
raw = SideData(sentences[-2000:])
X_dev, y_dev = (part[::4] for part in fetch_ewt("dev"))

# %%
# spaCy's default tagger starts from nothing, as the CRF does.


def spacy_accuracy(X, y):
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    examples = [
        Example.from_dict(Doc(nlp.vocab, list(words)), {"tags": gold})
        for words, gold in zip(X, y, strict=True)
    ]
    optimizer = nlp.initialize(lambda: examples)
    for epoch in range(30):
        for batch in spacy.util.minibatch(shuffle(examples, random_state=epoch), 8):
            nlp.update(batch, sgd=optimizer, drop=0.1)
    docs = nlp.pipe(Doc(nlp.vocab, list(words)) for words in X_dev)
    return token_accuracy(y_dev, [[token.tag_ for token in doc] for doc in docs])


# %%
# `DistilledTagger` usually fits its teacher and then drops it. Here the teacher is
# fitted first and frozen, so that it can be scored too.

scores = {}
for size in (25, 50, 100, 200):
    X, y = sentences[:size], tags[:size]
    teacher = EncoderTagger("FacebookAI/roberta-base").fit(X, y)
    student = DistilledTagger(FrozenEstimator(teacher)).fit(X, y, target=raw)
    scores[size] = {
        "Teacher: RoBERTa, fine-tuned": teacher.score(X_dev, y_dev),
        "Student": student.score(X_dev, y_dev),
        "CRFTagger": CRFTagger().fit(X, y).score(X_dev, y_dev),
        "spaCy": spacy_accuracy(X, y),
    }
table = 100 * pd.DataFrame(scores).T
print(table.round(1))

figure, ax = plt.subplots(figsize=(7, 4.2), layout="constrained")
colors = ["tab:purple", "tab:blue", "darkgray", "tab:orange"]
table.plot(ax=ax, logx=True, marker="o", color=colors)
ax.set_xticks(table.index, table.index)
ax.minorticks_off()
ax.spines[["top", "right"]].set_visible(False)
ax.set(
    xlabel="Tagged sentences",
    ylabel="Tokens with the right tag, %",
    title="Parts of speech in English web text",
)
plt.show()
