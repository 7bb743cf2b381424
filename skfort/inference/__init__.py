"""Dynamic programs over chains, lattices and trees: arrays in, arrays out."""

from skfort.inference.chain import tag_masks, transition_table
from skfort.inference.chain_counts import expected_counts
from skfort.inference.chain_scores import (
    NoValidTagging,
    chain_loss,
    decode,
    marginals,
    n_best,
)
from skfort.inference.chain_spans import FOUND, likely_spans
