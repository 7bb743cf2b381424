"""The LSTM over bytes, with or without typology.

Every parameter is a matrix that multiplies some inputs, and a bias is the column for an
input that is always 1. `_fisher` relies on that.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skfort.multilingual._language_model._batches import ByteBatch, BytePadder
from skfort.multilingual._language_model._text import (
    ALLOWED,
    END,
    N_BYTES,
    NEXT_STATE,
    Utf8Texts,
)
from skfort.neural.layers import drop, lstm_inputs

_SCORING_BATCH = 8192


def with_one(*parts: Tensor) -> Tensor:
    """Join inputs along the last axis, and add the one for the bias."""
    return torch.cat([*parts, parts[0].new_ones(*parts[0].shape[:-1], 1)], dim=-1)


def cell(gates: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """Return an LSTM's next state and memory, with gates in PyTorch's order."""
    input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=-1)
    memory = forget_gate.sigmoid() * memory + input_gate.sigmoid() * candidate.tanh()
    return output_gate.sigmoid() * memory.tanh(), memory


def _uniform(bound: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(-bound, bound)


class ByteLSTM(nn.Module):
    """Predicts each byte from those before it, and from a code for the language.

    The code is ``relu(encoder @ typology)``. Concatenation hands it to every layer and
    to the output. A hypernetwork has several matrices a layer, and mixes them by it.
    """

    forbidden: Tensor

    def __init__(
        self,
        embedding_size: int,
        hidden_size: int,
        n_layers: int,
        dropout: float,
        n_features: int,
        code_size: int,
        hypernetwork: bool,
    ) -> None:
        super().__init__()
        self.hidden_size, self.dropout = hidden_size, dropout
        self.hypernetwork = hypernetwork
        self.n_joined = 0 if hypernetwork else code_size
        bound = 1 / math.sqrt(hidden_size)
        self.embedding = nn.Parameter(torch.randn(N_BYTES, embedding_size))
        self.layers = nn.ParameterList(
            _uniform(
                bound,
                1 + code_size * hypernetwork,
                4 * hidden_size,
                n_inputs + self.n_joined + hidden_size + 1,
            )
            for n_inputs in [embedding_size, *[hidden_size] * (n_layers - 1)]
        )
        self.output = nn.Parameter(
            _uniform(bound, N_BYTES, hidden_size + self.n_joined + 1)
        )
        encoder = _uniform(0.3, code_size, n_features + 1)
        encoder[:, -1] = 0.1  # So that few units start out dead.
        self.encoder = nn.Parameter(encoder)
        forbidden = torch.from_numpy(np.where(ALLOWED, 0, -np.inf)).float()
        self.register_buffer("forbidden", forbidden, persistent=False)

    def encode(self, typology: Tensor) -> Tensor:
        """Return each sentence's language code."""
        return functional.linear(with_one(typology), self.encoder).relu().float()

    def join(self, values: Tensor, code: Tensor) -> Tensor:
        """Append the language code to each step's values, under concatenation."""
        if not self.n_joined:
            return values
        codes = code.to(values.dtype).expand(*values.shape[:-1], -1)
        return torch.cat([values, codes], dim=-1)

    def matrices(self, layer: Tensor, code: Tensor) -> tuple[Tensor, ...]:
        """Return a layer's weights on its inputs and on its state, and its bias."""
        weights = layer.squeeze(0)
        if self.hypernetwork:
            with torch.autocast(layer.device.type, enabled=False):
                weights = torch.tensordot(with_one(code[0]), layer, 1)
        n_inputs = weights.shape[1] - self.hidden_size - 1
        on_inputs, on_state, bias = weights.split([n_inputs, self.hidden_size, 1], 1)
        return on_inputs, on_state, bias.squeeze(1)

    def logits(self, values: Tensor, code: Tensor) -> Tensor:
        """Return the score of every byte, given the last layer's states."""
        weights, bias = self.output[:, :-1], self.output[:, -1]
        return functional.linear(self.join(values, code), weights, bias).float()

    def log_probabilities(self, logits: Tensor, batch: ByteBatch) -> Tensor:
        """Return the log-probability of each target, and 0 for padding."""
        logits = logits + self.forbidden[batch.states]
        losses = functional.cross_entropy(
            logits.flatten(0, -2), batch.targets.flatten(), reduction="none"
        )
        return -losses.view_as(batch.real) * batch.real

    def forward(self, batch: ByteBatch) -> Tensor:
        """Return the log-probability of each byte of a batch."""
        random = None
        if self.training and batch.seed is not None:
            random = torch.Generator(batch.before.device).manual_seed(batch.seed)
        code = self.encode(batch.typology)
        values = functional.embedding(batch.before, self.embedding)
        values = drop(values, self.dropout / 4, random)
        for layer in self.layers:
            on_inputs, on_state, bias = self.matrices(layer, code)
            on_state = drop(on_state, self.dropout / 2, random)
            values = self._fused(self.join(values, code), on_inputs, on_state, bias)
            values = drop(values, self.dropout, random)
        return self.log_probabilities(self.logits(values, code), batch)

    def _fused(self, values: Tensor, *weights: Tensor) -> Tensor:
        """Run PyTorch's kernel, which `nn.LSTM` offers only for weights of its own."""
        parts = [*weights, torch.zeros_like(weights[-1])]
        if values.is_cuda:  # cuDNN wants them in one block of memory.
            block = torch.cat([part.flatten() for part in parts])
            pieces = block.split([part.numel() for part in parts])
            parts = [a.view_as(b) for a, b in zip(pieces, parts, strict=True)]
        parts = [part.contiguous() for part in parts]
        values = lstm_inputs(values)
        start = values.new_zeros(1, values.shape[1], self.hidden_size)
        learning = torch.is_grad_enabled()
        return torch.lstm(
            values, (start, start), parts, True, 1, 0.0, learning, False, False
        )[0]

    def loss(self, outputs: Tensor, batch: ByteBatch, targets: Tensor) -> Tensor:
        """Return the loss, scaled so that its mean over an epoch is nats per byte."""
        return -outputs.sum() * batch.weight

    @torch.no_grad()
    def score(self, encoded: Utf8Texts, padder: BytePadder) -> np.ndarray:
        """Return the log-probability of each character."""
        values = np.empty(len(encoded.data))
        for rows in padder.split(encoded, _SCORING_BATCH):
            batch, places = padder.batch(encoded, rows)
            values[places] = (
                self(batch.to(self.output.device)).cpu()[batch.real].numpy()
            )
        return encoded.sum_by_character(values)

    @torch.no_grad()
    def sample(
        self,
        typology: np.ndarray,
        max_length: int,
        draw_from_ngrams: Callable[[str], str | None],
        random: np.random.Generator,
    ) -> list[str]:
        """Draw a text for each row of `typology`, all in one language.

        Given a text, `draw_from_ngrams` returns its next character, the empty string
        to end it, or None to leave the choice to the LSTM.
        """
        device, size = self.output.device, len(typology)
        code = self.encode(torch.from_numpy(typology).to(device))
        layers = [self.matrices(layer, code) for layer in self.layers]
        zeros = code.new_zeros(size, self.hidden_size)
        carried = [(zeros, zeros)] * len(layers)
        samples = [_PartialSample() for _ in range(size)]
        while unfinished := [row for row in range(size) if not samples[row].ended]:
            values = self.embedding[[sample.last for sample in samples]]
            for depth, (on_inputs, on_state, bias) in enumerate(layers):
                state, memory = carried[depth]
                gates = functional.linear(self.join(values, code), on_inputs, bias)
                carried[depth] = cell(gates + state @ on_state.T, memory)
                values = carried[depth][0]
            states = [sample.state for sample in samples]
            logits = (self.logits(values, code) + self.forbidden[states]).cpu().numpy()
            drawn = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
            for row in unfinished:
                samples[row].advance(int(drawn[row]), draw_from_ngrams, max_length)
        return [sample.text for sample in samples]


class _PartialSample:
    """A text that is being drawn byte by byte."""

    def __init__(self) -> None:
        self.text, self.last, self.state, self.ended = "", END, 0, False
        self.character, self.queued = bytearray(), bytearray()

    def advance(
        self, drawn: int, draw_from_ngrams: Callable[[str], str | None], max_length: int
    ) -> None:
        if not self.state and (character := draw_from_ngrams(self.text)) is not None:
            self.queued = bytearray(character.encode() or [END])
        self.last = self.queued.pop(0) if self.queued else drawn
        self.state = int(NEXT_STATE[self.state, self.last])
        self.character.append(self.last)
        if not self.state and self.last != END:
            self.text += self.character.decode()
            self.character.clear()
        self.ended = self.last == END or len(self.text) == max_length
