"""Accuracy and speed of the recurrent tagger, on one core.

    python benchmarks/neural.py [accuracy] [speed]

The peers for speed are plain PyTorch programs with the architecture of Plank (2016).
Times are the process's CPU time.
"""

import sys
import time

import numpy as np
import pandas as pd
import torch
from neural_runs import load, run, scores, spread
from torch import nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from skfort.corpus import Vocabulary, flatten
from skfort.neural import BiLSTMTagger
from skfort.taggers import CRFTagger

PUBLISHED_EPOCHS = 30
PUBLISHED = {
    "word_size": 64,
    "char_size": 100,
    "max_chars": 1000,
    "hidden_size": 100,
    "n_layers": 3,
    "output": "softmax",
    "noise": 0.2,
    "dropout": 0,
}


class PlainTagger(nn.Module):
    def __init__(self, n_words, n_characters, n_tags):
        super().__init__()
        self.words = nn.Embedding(n_words, 64, sparse=True)
        self.characters = nn.Embedding(n_characters, 100)
        self.speller = nn.LSTM(100, 100, bidirectional=True)
        self.layers = nn.LSTM(264, 100, num_layers=3, bidirectional=True)
        self.output = nn.Linear(200, n_tags)

    def forward(self, words, spellings):
        packed = pack_sequence(spellings, enforce_sorted=False)
        _, (last, _) = self.speller(packed._replace(data=self.characters(packed.data)))
        vectors = torch.cat([self.words(torch.cat(words)), *last], dim=1)
        vectors = vectors + 0.2 * torch.randn_like(vectors)
        if len(words) == 1:  # Unpacked, one sentence gets the quicker fused kernel.
            return self.output(self.layers(vectors)[0])
        sentences = vectors.split([len(sentence) for sentence in words])
        states, _ = self.layers(pack_sequence(sentences, enforce_sorted=False))
        return self.output(torch.cat(unpack_sequence(states)))


def plain_rate(X, y, batch_size):
    """Return the tokens a second of one pass, without the time to encode them."""
    words, characters, tags = Vocabulary(), Vocabulary(), Vocabulary()
    examples = [
        (
            torch.tensor(words.add(sentence)),
            [torch.tensor(characters.add(word)) for word in sentence],
            torch.tensor(tags.add(labels)).long(),
        )
        for sentence, labels in zip(X, y, strict=True)
    ]
    module = PlainTagger(len(words), len(characters), len(tags))
    optimizer = torch.optim.SGD(module.parameters(), lr=0.1)
    start = time.process_time()
    for first in range(0, len(X), batch_size):
        ids, spellings, gold = zip(*examples[first : first + batch_size], strict=True)
        optimizer.zero_grad()
        outputs = module(ids, flatten(spellings))
        nn.functional.cross_entropy(outputs, torch.cat(gold)).backward()
        optimizer.step()
    return len(flatten(X)) / (time.process_time() - start)


def own_rate(X, y, **options):
    """Return the tokens a second of a whole fit of one epoch."""
    start = time.process_time()
    BiLSTMTagger(max_epochs=1, batch_tokens=512, **options).fit(X, y)
    return len(flatten(X)) / (time.process_time() - start)


def default_runs():
    return [run("all", "none", BiLSTMTagger(random_state=seed)) for seed in range(3)]


def speed():
    (X, y), tests = load("all")
    programs = {
        "plain, a sentence a step": lambda: plain_rate(X[::30], y[::30], 1),
        "plain, packed batches of 32": lambda: plain_rate(X[::8], y[::8], 32),
        "skfort, published sizes, float32": lambda: own_rate(
            X[::8], y[::8], precision="float32", **PUBLISHED
        ),
        "skfort, published sizes": lambda: own_rate(X[::8], y[::8], **PUBLISHED),
        "skfort, default sizes": lambda: own_rate(X[::8], y[::8]),
    }
    # The better of two passes, since the first also compiles kernels.
    rates = {name: max(program(), program()) for name, program in programs.items()}
    for name, rate in rates.items():
        ratio = rate / rates["plain, packed batches of 32"]
        print(f"{name:36} {rate:8,.0f} tokens/s {ratio:5.1f}x")
    recipe = PUBLISHED_EPOCHS * len(flatten(X)) / rates["plain, a sentence a step"]
    fit = np.mean([record["cpu"] for record in default_runs()])
    print(f"published recipe, extrapolated: {recipe:.0f} s; default fit: {fit:.0f} s")
    tagger = BiLSTMTagger(max_epochs=1).fit(X[::8], y[::8])
    test, _ = tests["CoNLL-2000"]
    modes = {"at once": [test], "again": [test], "one by one": [[s] for s in test]}
    for name, calls in modes.items():
        start = time.process_time()
        for sentences in calls:
            tagger.predict(sentences)
        rate = len(flatten(test)) / (time.process_time() - start)
        print(f"tagging the test set {name}: {rate:,.0f} tokens/s")


def accuracy():
    crfs = [run("all", "crf", CRFTagger(random_state=seed)) for seed in range(3)]
    table = {
        name: {test: spread(scores(records, test)) for test in load("all")[1]}
        | {"fit, s": spread([record["cpu"] for record in records])}
        for name, records in {"BiLSTMTagger": default_runs(), "CRFTagger": crfs}.items()
    }
    print(pd.DataFrame(table).to_string())


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
