"""What a fit of a `CRFModel` minimises, and how a solver cuts up its work."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from skfort.corpus import batches
from skfort.inference.chain import Chain, longest
from skfort.taggers._crf._costs import Costs, cost_rows, cost_table
from skfort.taggers._crf._model import BaseModel, CRFModel
from skfort.taggers._tagged_corpus import TaggedCorpus

RUN_SENTENCES = 2048  # They share a learning rate.
_BLOCK_SIZE = 1 << 24  # Numbers to go over before Python can answer Ctrl-C again.


@dataclass
class Problem(TaggedCorpus):
    """What a solver minimises: weighted sentence losses plus the penalties."""

    l1: float
    l2: float | None  # None leaves it to the solver.
    costs: Costs | None = None

    def chain(
        self, model: CRFModel, dtype: Any
    ) -> tuple[Chain, np.ndarray, int | None]:
        """Return a chain, the tokens' codes, and the first mask of costs."""
        masks, codes = model.constraints(self.labels, self.matrix.n_tokens)
        first_cost = None
        if self.costs is not None:
            table = cost_table(self.costs, model.classes, model.scheme)
            masks, first_cost = np.vstack([masks, cost_rows(table, masks)]), len(masks)
        transitions = model.transitions.astype(dtype, copy=False)
        length = longest(self.matrix.offsets)
        chain = Chain.allocate(len(model.classes), transitions, masks, length)
        return chain, codes, first_cost

    def calls(
        self, model: BaseModel, offsets: np.ndarray, order: np.ndarray
    ) -> Iterator[slice]:
        """Cut the sentences in `order` into parts short enough for one kernel call."""
        ends = np.cumsum(offsets[order + 1] - offsets[order])
        return batches(np.append(0, ends), model.call_tokens(self.matrix))


def row_blocks(rows: np.ndarray) -> Iterator[slice]:
    """Cut a large matrix into blocks, between which Python can answer Ctrl-C."""
    size = 1 + _BLOCK_SIZE // rows.shape[1]
    return (slice(start, start + size) for start in range(0, len(rows), size))
