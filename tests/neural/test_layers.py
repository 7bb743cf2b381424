import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skfort.neural import batches_by_length
from skfort.neural.layers import PaddingIndex, Recurrent, add_noise, drop
from skfort.neural.net import seeded


@given(st.lists(st.integers(0, 30), max_size=40), st.integers(1, 60))
def test_batches_hold_every_sequence_once_within_the_limit(lengths, limit):
    lengths = np.array(lengths, int)
    groups = batches_by_length(lengths, limit, np.random.default_rng(0))
    assert sorted(i for group in groups for i in group) == list(np.flatnonzero(lengths))
    for group in groups:
        assert len(group) == 1 or len(group) * lengths[group].max() <= limit


def test_shuffling_changes_the_batches_but_not_their_shapes():
    random = np.random.default_rng(0)
    lengths = random.integers(1, 9, 200)
    epochs = [batches_by_length(lengths, 40, random) for _ in range(2)]
    first, second = ({frozenset(group) for group in groups} for groups in epochs)
    assert first != second
    shapes = [sorted((len(g), lengths[g].max()) for g in groups) for groups in epochs]
    assert shapes[0] == shapes[1]


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
@pytest.mark.parametrize("bidirectional", [True, False])
def test_padding_changes_neither_states_nor_gradients(cell, bidirectional):
    lengths = [3, 1, 6, 2]
    with seeded(0):
        layer = Recurrent(cell, 4, 5, bidirectional)
        rows = torch.randn(12, 4, requires_grad=True)
        direction = torch.randn(12, layer.n_outputs)

    def alone(sequence):
        states = [layer.directions[0](sequence)[0]]
        if bidirectional:
            states.append(layer.directions[1](sequence.flip(0))[0].flip(0))
        return torch.cat(states, dim=1)

    results = []
    for states in (
        layer(rows, PaddingIndex.of(np.array(lengths))),
        torch.cat([alone(sequence) for sequence in rows.split(lengths)]),
    ):
        inputs = [rows, *layer.parameters()]
        results.append([states, *torch.autograd.grad(states, inputs, direction)])
    torch.testing.assert_close(*results)


def test_dropout_hides_its_share_and_keeps_the_mean():
    dropped = drop(torch.ones(333, 301), 0.3, torch.Generator().manual_seed(0))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


def test_noise_has_its_deviation():
    noisy = add_noise(torch.ones(300, 300), 0.2, torch.Generator().manual_seed(0))
    assert noisy.std().item() == pytest.approx(0.2, abs=0.01)
