"""Does meta-learning beat joint training when the encoder's top layer adapts too?

    python benchmarks/meta_learning_layer.py [--cache FOLDER] [--seeds 0 1]

The vectors are the mean of XLM-R's layers 6 to 8, so layer 8 is the top one. It gets
low-rank updates, which are trained and adapted together with the head of a fitted
`MetaLearningTagger`. Only the development languages of meta_learning.py are scored.
"""

import argparse
from copy import copy, deepcopy
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import torch
from meta_learning import ENCODER, VECTORS, tagged_languages, word_tagger
from sklearn.base import BaseEstimator
from torch.nn import functional as F

from skfort.corpus import Labels
from skfort.features import equally_long, fitted_encoder
from skfort.model_selection import few_shot_groups, few_shot_scores
from skfort.multilingual._meta._episodes import build_episode
from skfort.multilingual._meta._learner import _MOMENTUM, _dropped, _scores
from skfort.multilingual._meta._tagger import tagged_samples
from skfort.neural._encoder._adapted import AdaptedEncoder
from skfort.neural._encoder._batches import window_batches

N_SENTENCES, SHOTS, RANK = 80, (0, 5, 20), 16
OUTER_STEPS, OUTER_RATE, LANGUAGES_A_STEP = 80, 0.001, 4
HEAD_RATES, LAYER_RATES = (2.0, 4.0, 8.0, 16.0), (0.0, 0.001, 0.003, 0.01)
TUNING_SHOTS, TUNING_SEED = 10, 100  # Inner rates are chosen on a draw of their own.


def lower_states(windows):
    """Return each window's states in layers 6 and 7."""
    encoder, states = fitted_encoder(ENCODER).encoder, {}
    for chosen in equally_long(np.array([*map(len, windows)]), encoder.batch_size):
        ids = np.stack([windows[index] for index in chosen])
        with encoder._running():
            pairs = torch.stack(encoder._states(torch.from_numpy(ids), [6, 7]), 1)
        states.update(zip(map(bytes, ids), pairs.numpy(), strict=True))
    return states


class TopLayer:
    """Word vectors as a function of the updates of layer 8."""

    def __init__(self, X, cache):
        loaded = fitted_encoder(ENCODER.fit([]))
        self.encoder = AdaptedEncoder(loaded, range(7, 8), RANK, 0)
        self.updates, splitter = self.encoder.updates, copy(self.encoder.splitter)
        self.subwords = splitter.read(X)
        # Sentences are packed into rows of this size. Attention is slow in longer ones.
        self.encoder.splitter, splitter.window_size = splitter, 256
        windows = [window for own in self.subwords for window in own.windows]
        self.states = joblib.Memory(cache, verbose=0).cache(lower_states)(windows)
        self.encoder.frozen_states = lambda own: [self.states[bytes(w)][1] for w in own]

    def reset(self, rows):
        """Draw updates that change nothing yet, centred on these sentences."""
        for update in self.updates.values():
            torch.nn.init.normal_(update.down, std=len(update.down) ** -0.5)
            torch.nn.init.zeros_(update.up)
        with torch.no_grad(), self.encoder.centring():
            self.vectors(rows)

    def vectors(self, rows):
        (batch,) = window_batches([[self.subwords[row] for row in rows]], self.encoder)
        lower = np.concatenate([self.states[bytes(w)].sum(0) for w in batch.windows])
        top = self.encoder(batch.windows, batch.frozen, packed=True)
        mean = (top + torch.from_numpy(lower)) / 3
        return F.embedding_bag(batch.places, mean, batch.word_starts)[None]


class LayerTagger(BaseEstimator):
    """A fitted tagger's head on the top layer. Its X gives rows of the corpus."""

    def __init__(self, tagger, layer, X, y):
        # Adapting to no tags gives each new word a weight of 0, and does no more.
        copied = tagger.adapt(X, [[None] * len(tags) for tags in y])
        matrix, self.tagger = copied._features(X), tagger
        labels, ones = Labels.from_tags(y), np.ones(matrix.n_tokens)
        self.samples = tagged_samples(matrix, labels, ones, tagger._tags)
        self.head, self.layer, self.layer_rate = copied.module_, layer, 0.0
        self.start, self.support = deepcopy(layer.updates.state_dict()), np.arange(0)

    def inner_loop(self, weights, tokens, rows):
        """Step the layer in place, with Adam, and the head as `MetaModule.changes`."""
        head, head_rate = self.head, self.tagger.inner_learning_rate
        weights = {name: w.detach() for name, w in weights.items()}
        optimizer = torch.optim.Adam(self.layer.updates.parameters(), self.layer_rate)
        for step in range(head.inner.steps):
            blocks, scores = head._read(
                weights, self.layer.vectors(rows), tokens.sparse
            )
            if step == 0:
                means = {n: f.detach().mean(1, keepdim=True) for n, f in blocks.items()}
                centred = {name: f.detach() - means[name] for name, f in blocks.items()}
                rates = head._rates(weights, centred, tokens, head_rate)
                changes = {
                    n: torch.zeros_like(weights[n]).requires_grad_() for n in rates
                }
                velocity = dict.fromkeys(rates, 0)
            centred = {name: f - means[name] for name, f in blocks.items()}
            scores = scores + _scores(changes, centred, tokens.sparse)
            head.losses(scores, tokens).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            for name, change in changes.items():
                velocity[name] = change.grad + _MOMENTUM * velocity[name]
                change.data -= rates[name] * velocity[name]
                change.grad = None
        changes = {name: change.detach() for name, change in changes.items()}
        changes["bias"] -= sum(changes[name] @ mean.mT for name, mean in means.items())
        return changes

    def query_scores(self, episode, support, query):
        """Adapt to the support, if there is one, and score the query's tokens."""
        self.layer.updates.load_state_dict(self.start)
        weights, tokens = _dropped(self.head.copies(episode), episode), episode.query
        if len(support):
            with torch.enable_grad():
                changes = self.inner_loop(weights, episode.support, support)
            weights |= {name: weights[name] + step for name, step in changes.items()}
        return self.head._read(weights, self.layer.vectors(query), tokens.sparse)[1]

    def draw(self, rows, shots, random):
        """Return an episode of one language, disguised as the tagger's own are."""
        support, rest = np.split(random.permutation(rows), [shots])
        query, dropout = rest[: 8 if shots else 16], self.tagger.dropout
        episode = build_episode(self.samples, np.r_[0], [support], [query])
        hidden = self.tagger.disguise if shots else dropout
        episode.dense_kept = F.dropout(torch.ones(1, len(self.head.mean)), hidden)
        episode.sparse_kept = F.dropout(torch.ones(episode.columns.shape), dropout)
        if shots:
            episode.sparse_kept *= self.is_shared[episode.columns]
        return episode, support, query

    def fit(self, groups, shots, random):
        """Train layer and head by first-order MAML, or jointly if all shots are 0."""
        rows = self.samples.matrix.rows.to_scipy()
        offsets = self.samples.offsets
        owners = sum(
            rows[offsets[g[0]] : offsets[g[-1] + 1]].sum(0) > 0 for g in groups
        )
        self.is_shared = torch.from_numpy(np.asarray(owners).ravel() > 1)
        fast = dict(self.layer.updates.named_parameters())
        slow = [self.start[name] for name in fast]
        optimizer = torch.optim.Adam([*slow, *self.head.theta.values()], OUTER_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, OUTER_STEPS)
        for _ in range(OUTER_STEPS):
            members = random.permutation(len(groups))[:LANGUAGES_A_STEP]
            for member, size in zip(members, shots, strict=True):
                episode, *rows = self.draw(groups[member], size, random)
                scores = self.query_scores(episode, *rows)
                self.head.losses(scores, episode.query).sum().backward()
                # First order: the adapted layer's gradient stands for its start's.
                for start, adapted in zip(slow, fast.values(), strict=True):
                    before = 0 if start.grad is None else start.grad
                    start.grad, adapted.grad = before + adapted.grad, None
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        return self

    def adapt(self, X):
        """Keep the shots. `score` adapts to them, since copies share one layer."""
        adapted = copy(self)
        adapted.support = X["row"].to_numpy()
        return adapted

    @torch.no_grad()
    def score(self, X):
        query = X["row"].to_numpy()
        episode = build_episode(self.samples, np.r_[0], [self.support], [query])
        best = self.query_scores(episode, self.support, query).argmax(1, keepdim=True)
        return episode.query.targets.gather(1, best).float().mean().item()


def accuracies(model, tested, seed, draws, shots=SHOTS):
    scores = few_shot_scores(
        model, *tested, shots=shots, n_draws=draws, random_state=seed
    )
    return 100 * scores.by_group()


def rate_scores(model, parameter, rates, tested):
    """Return the mean accuracy at each inner rate."""
    found = {}
    for rate in rates:
        setattr(model, parameter, rate)
        table = accuracies(model, tested, TUNING_SEED, 1, TUNING_SHOTS)
        found[rate] = table[TUNING_SHOTS].mean()
    print(parameter, {rate: f"{mean:.2f}" for rate, mean in found.items()}, flush=True)
    return pd.Series(found)


def main(options):
    seen, new = tagged_languages(True, N_SENTENCES)
    X, y = seen[0] + new[0], seen[1] + new[1]
    layer, groups = TopLayer(X, options.cache), [*few_shot_groups(seen[0]).values()]
    with torch.no_grad():
        VECTORS.update(
            (tuple(s), layer.vectors([i])[0].numpy()) for i, s in enumerate(X)
        )
    rows = pd.DataFrame({"row": range(len(X)), "language": [s.language for s in X]})
    new_rows, tuning, tables = [rows[len(seen[0]) :]], {}, {}

    def evaluate(name, seed, model, parameter, rates, tested):
        if name not in tuning:  # Rates are chosen with the first seed.
            tuning[name] = rate_scores(model, parameter, rates, tested)
        setattr(model, parameter, float(tuning[name].idxmax()))
        table = accuracies(model, tested, seed, options.draws)
        tables[name, seed] = pd.concat({"mean": table.mean(), "worst": table.min()})
        print(f"{name}, seed {seed}", table.T.round(2), sep="\n", flush=True)

    for seed, criterion in product(options.seeds, ("joint", "bayes")):
        tagger = word_tagger().set_params(criterion=criterion, random_state=seed)
        tagger.fit(*seen)
        name = f"{criterion}, head"
        evaluate(name, seed, tagger, "inner_learning_rate", HEAD_RATES, new)
        torch.manual_seed(seed)
        random = np.random.default_rng(seed)
        layer.reset(random.permutation(len(seen[0]))[:100])
        deeper, shots = LayerTagger(tagger, layer, X, y), [0] * LANGUAGES_A_STEP
        if criterion == "bayes":  # Episodes step the layer as suits the baseline best.
            deeper.layer_rate = tuning["joint, layer"].drop(0.0).idxmax()
            shots = tagger.shots
        deeper.fit(groups, shots, random)
        name = f"{criterion}, layer"
        evaluate(name, seed, deeper, "layer_rate", LAYER_RATES, new_rows)
    runs = pd.DataFrame(tables).T
    print(runs.round(2).to_string())
    print(runs.groupby(level=0).agg(["mean", "std"]).round(2).to_string())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument("--draws", type=int, default=1, help="support sets a seed")
    parser.add_argument("--cache", type=Path, help="a folder to keep the states in")
    main(parser.parse_args())
