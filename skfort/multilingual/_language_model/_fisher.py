"""The diagonal empirical Fisher information, and the prior that it makes.

It sums the squares of each sentence's own gradient, which a backward pass over a batch
would add up before they could be squared. But where ``outputs = weights @ inputs``, a
sentence's gradient is the sum over its steps of ``d outputs`` times ``inputs``. So one
pass over the batch finds all ``d outputs``, and one product a sentence does the rest.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from skorch.callbacks import Callback
from torch import Tensor
from torch.nn import functional

from skfort.multilingual._language_model._batches import ByteBatch, BytePadder
from skfort.multilingual._language_model._module import ByteLSTM, cell, with_one
from skfort.multilingual._language_model._text import N_BYTES, Utf8Texts

_BATCH = 8192
_MAX_NORM = 1.0

Arrays = Mapping[str, np.ndarray]


def fisher(
    module: ByteLSTM, encoded: Utf8Texts, padder: BytePadder, bfloat16: bool
) -> Arrays:
    """Return, for each parameter, the sum of the sentences' squared gradients.

    With `bfloat16`, the large products are in that type, and all sums in float32.
    """
    dtype = torch.bfloat16 if bfloat16 else torch.float32
    sums = {name: torch.zeros_like(p) for name, p in module.named_parameters()}
    for rows in padder.split(encoded, _BATCH):
        batch, _ = padder.batch(encoded, rows)
        _add_batch(sums, module, batch.to(module.output.device), dtype)
    return {name: values.cpu().numpy() for name, values in sums.items()}


@torch.no_grad()
def _add_batch(
    sums: dict[str, Tensor], module: ByteLSTM, batch: ByteBatch, dtype: torch.dtype
) -> None:
    packed, owners, sizes = batch.pack()
    code = module.encode(batch.typology)
    inputs, derivatives = _trace(module, packed, code[owners], sizes, dtype)
    d_codes, d_embedded, *d_gates, d_logits = derivatives
    d_code = torch.zeros_like(code).index_add_(0, owners, d_codes)
    places = owners.argsort(stable=True).split(owners.bincount().tolist())

    def gradients(left: Tensor, right: Tensor) -> Iterator[Tensor]:
        left, right = left.to(dtype), right.to(dtype)
        for own in places:
            yield (left.index_select(0, own).T @ right.index_select(0, own)).float()

    for gradient in gradients(functional.one_hot(packed.before, N_BYTES), d_embedded):
        sums["embedding"].addcmul_(gradient, gradient)
    for gradient in gradients(d_logits, inputs[-1]):
        sums["output"].addcmul_(gradient, gradient)
    for depth, layer in enumerate(module.layers):
        squares = torch.zeros_like(layer[0])
        for row, gradient in enumerate(gradients(d_gates[depth], inputs[depth])):
            squares.addcmul_(gradient, gradient)
            if module.hypernetwork:
                d_code[row] += layer[:-1].flatten(1) @ gradient.flatten()
        shares = with_one(code[0]) if module.hypernetwork else code.new_ones(1)
        sums[f"layers.{depth}"].addcmul_(shares.square()[:, None, None], squares)
    d_encoded = d_code * (code > 0)
    sums["encoder"] += d_encoded.square().T @ with_one(batch.typology).square()


@torch.enable_grad()
def _trace(
    module: ByteLSTM,
    packed: ByteBatch,
    codes: Tensor,
    sizes: list[int],
    dtype: torch.dtype,
) -> tuple[list[Tensor], tuple[Tensor, ...]]:
    """Return the inputs of the matrices, and the gradients of their outputs.

    The LSTM is unrolled here, because the fused kernel hides its gates.
    """
    values = module.embedding[packed.before].detach()
    inputs, outputs = [], [codes.requires_grad_(), values.requires_grad_()]
    for layer in module.layers:
        matrices = module.matrices(layer.detach(), codes.detach())
        on_inputs, on_state, bias = (part.to(dtype).contiguous() for part in matrices)
        values = module.join(values, codes).to(dtype)
        gates = functional.linear(values, on_inputs, bias)
        state = memory = codes.new_zeros(sizes[0], module.hidden_size)
        before, after = [], []
        for step in gates.split(sizes):
            if len(step) < len(state):
                state, memory = state[: len(step)], memory[: len(step)]
            before.append(state.to(dtype))
            summed = torch.addmm(step, before[-1], on_state.T)
            state, memory = cell(summed.float(), memory)
            after.append(state)
        inputs.append(with_one(values, torch.cat(before)).detach())
        outputs.append(gates)
        values = torch.cat(after)
    inputs.append(with_one(module.join(values, codes)).detach())
    with torch.autocast(values.device.type, torch.bfloat16, dtype == torch.bfloat16):
        outputs.append(module.logits(values, codes))
    total = module.log_probabilities(outputs[-1], packed).sum()
    return inputs, torch.autograd.grad(total, outputs, materialize_grads=True)


class GaussianPrior(Callback):
    """Make training maximise the posterior under a diagonal Gaussian prior.

    Parameters
    ----------
    mean : dict of ndarray, or None
        The prior mean of each parameter. None means 0.
    precision : dict of ndarray, or float
        The inverse of each parameter's prior variance.
    n_bytes : int
        The size of the data, by which the loss is divided.
    """

    def __init__(
        self, mean: Arrays | None, precision: Arrays | float, n_bytes: int
    ) -> None:
        self.mean = mean
        self.precision = precision
        self.n_bytes = n_bytes

    def on_train_begin(self, net: Any, **_: Any) -> None:
        """Move the prior to the device of the weights."""
        self.terms_ = []
        for name, weights in net.module_.named_parameters():
            mean = weights.new_tensor(0 if self.mean is None else self.mean[name])
            given = self.precision
            precision = given[name] if isinstance(given, Mapping) else given
            self.terms_.append((weights, mean, weights.new_tensor(precision)))

    @torch.no_grad()
    def on_grad_computed(self, net: Any, *_: Any, **__: Any) -> None:
        """Add the prior's gradient. Clipping the sum leaves the optimum in place."""
        for weights, mean, precision in self.terms_:
            if weights.grad is not None:
                weights.grad.addcmul_(precision, weights - mean, value=1 / self.n_bytes)
        torch.nn.utils.clip_grad_norm_(net.module_.parameters(), _MAX_NORM)
