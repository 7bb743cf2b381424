"""The usual way to fine-tune a tagger with `transformers`, as a peer to time.

It trains every layer with fused AdamW and clipped gradients, reads each word at its
first subword, and batches sentences by length, so that little is padded.
"""

import numpy as np
import torch
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from skfort.corpus import flatten
from skfort.metrics import tagging_score

EPOCHS = 8
BATCH_SENTENCES = 8


class PlainFineTuner:
    def __init__(self, name):
        self.name = name

    def batches(self, X):
        """Yield some sentences' indices, the model's inputs, and each word's place."""
        order = np.argsort([len(words) for words in X], kind="stable")
        for chosen in np.array_split(order, -(-len(X) // BATCH_SENTENCES)):
            inputs = self.tokenizer(
                [list(X[i]) for i in chosen],
                is_split_into_words=True,
                padding=True,
                return_tensors="pt",
            )
            places = [
                (row, inputs.word_to_tokens(row, word).start)
                for row, i in enumerate(chosen)
                for word in range(len(X[i]))
            ]
            yield chosen, inputs, tuple(torch.tensor(places).T)

    def fit(self, X, y):
        torch.manual_seed(0)
        self.tags, self.n_iter_ = sorted(set(flatten(y))), EPOCHS
        self.tokenizer = AutoTokenizer.from_pretrained(self.name, add_prefix_space=True)
        self.model = AutoModelForTokenClassification.from_pretrained(
            self.name, num_labels=len(self.tags)
        ).train()
        batches = list(self.batches(X))
        n_steps = EPOCHS * len(batches)
        optimizer = torch.optim.AdamW(self.model.parameters(), 1e-4, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, n_steps // 10, n_steps)
        for _ in range(EPOCHS):
            for index in torch.randperm(len(batches)):
                chosen, inputs, places = batches[index]
                gold = torch.tensor([self.tags.index(t) for i in chosen for t in y[i]])
                scores = self.model(**inputs).logits[places]
                torch.nn.functional.cross_entropy(scores, gold).backward()
                torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
        return self

    @torch.inference_mode()
    def score(self, X, y):
        predicted = [None] * len(X)
        for chosen, inputs, places in self.batches(X):
            best = iter(self.model.eval()(**inputs).logits[places].argmax(dim=1))
            for i in chosen:
                predicted[i] = [self.tags[next(best)] for _ in X[i]]
        return tagging_score(y, predicted)
