"""The weights of the dependency model with valence.

The model draws a root's tag. Each word then decides, on each side, whether to stop
or to go on to another dependent, knowing only whether it has one there already, and
draws that dependent's tag. Under EM, the weights of these events are log probabilities.
Under contrastive estimation, they may be any numbers.
"""

from typing import NamedTuple

import numpy as np

from skfort.inference.tree import TreeScores


class Valence(NamedTuple):
    """One number for each event of the model: its weight, or its count."""

    root: np.ndarray  # (tag,)
    child: np.ndarray  # (side, head's tag, dependent's tag)
    stop: np.ndarray  # (side, has a dependent, head's tag)
    go_on: np.ndarray  # (side, has a dependent, head's tag)

    @classmethod
    def zeros(cls, n_tags: int) -> "Valence":
        """Return the weights under which all trees are equally likely."""
        shapes = [(n_tags,), (2, n_tags, n_tags), (2, 2, n_tags), (2, 2, n_tags)]
        return cls(*map(np.zeros, shapes))

    @classmethod
    def from_counts(cls, counts: TreeScores) -> "Valence":
        """Turn counts of arcs into counts of events: the transpose of `to_scores`."""
        words = counts.arcs.sum(axis=(0, 1, 2)) + counts.root
        go_on = counts.arcs.sum(axis=3)
        stop = np.stack([words - go_on[:, 0], go_on[:, 0]], axis=1)
        return cls(counts.root, counts.arcs.sum(axis=1), stop, go_on)

    def to_scores(self, head_bias: np.ndarray) -> TreeScores:
        """Fold the weights into scores of arcs and roots.

        Every word is first scored as if it had no dependents. The arc to its nearest
        dependent on a side then replaces the weight of stopping without a dependent
        by that of stopping with one. `head_bias` is added for each dependent that a
        tag takes, and for being the root.
        """
        childless = self.stop[:, 0].sum(axis=0)
        arcs = self.child[:, None] + (self.go_on + head_bias)[..., None] + childless
        arcs[:, 0] += (self.stop[:, 1] - self.stop[:, 0])[..., None]
        return TreeScores(arcs, self.root + head_bias + childless)

    def normalised(self, smoothing: float) -> "Valence":
        """Turn counts into log probabilities: EM's maximisation step."""
        # Counts come from differences, so a zero may be rounded to just under it.
        root, child, stop, go_on = (counts.clip(0) + smoothing for counts in self)
        return Valence(
            np.log(root / root.sum()),
            np.log(child / child.sum(axis=2, keepdims=True)),
            np.log(stop / (stop + go_on)),
            np.log(go_on / (stop + go_on)),
        )

    def to_vector(self) -> np.ndarray:
        """Return all the numbers as one flat vector."""
        return np.concatenate([part.ravel() for part in self])

    def from_vector(self, vector: np.ndarray) -> "Valence":
        """Cut `vector` into parts that are shaped like these."""
        pieces = np.split(vector, np.cumsum([part.size for part in self[:-1]]))
        return Valence(*map(np.reshape, pieces, map(np.shape, self)))


def with_unseen_tag(scores: TreeScores, tag_counts: np.ndarray) -> TreeScores:
    """Add a last tag that behaves like the average word, but is very rare."""
    shares, rarity = tag_counts / tag_counts.sum(), np.log(tag_counts.sum())
    arcs = np.concatenate([scores.arcs, (shares @ scores.arcs)[:, :, None]], axis=2)
    arcs = np.concatenate([arcs, (arcs @ shares - rarity)[..., None]], axis=3)
    return TreeScores(arcs, np.append(scores.root, scores.root @ shares - rarity))
