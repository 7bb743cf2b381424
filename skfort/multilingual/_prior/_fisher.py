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

from skfort.multilingual._prior._batches import Batch, Batcher
from skfort.multilingual._prior._module import ByteLSTM, cell, with_one
from skfort.multilingual._prior._text import N_BYTES, Encoded

_BATCH = 8192
_MAX_NORM = 1.0

Arrays = Mapping[str, np.ndarray]


def fisher(module: ByteLSTM, encoded: Encoded, batcher: Batcher) -> Arrays:
    """Return, for each parameter, the sum of the sentences' squared gradients."""
    sums = {name: torch.zeros_like(p) for name, p in module.named_parameters()}
    for rows in batcher.split(encoded, _BATCH):
        batch, _ = batcher.batch(encoded, rows)
        _add_batch(sums, module, batch.to(module.output.device))
    return {name: values.cpu().numpy() for name, values in sums.items()}


@torch.no_grad()
def _add_batch(sums: dict[str, Tensor], module: ByteLSTM, batch: Batch) -> None:
    code, inputs, (d_code, d_embedded, *d_gates, d_logits) = _trace(module, batch)
    lengths = batch.real.sum(dim=0).tolist()

    def gradients(left: Tensor, right: Tensor) -> Iterator[Tensor]:
        for row, length in enumerate(lengths):
            yield left[:length, row].T @ right[:length, row]

    bytes_read = functional.one_hot(batch.before, N_BYTES).float()
    for gradient in gradients(bytes_read, d_embedded):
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
    module: ByteLSTM, batch: Batch
) -> tuple[Tensor, list[Tensor], tuple[Tensor, ...]]:
    """Return the codes, the inputs of the matrices, and the gradients of their outputs.

    The LSTM is unrolled here, because the fused kernel hides its gates.
    """
    code = module.encode(batch.typology).detach().requires_grad_()
    values = module.embedding[batch.before].detach().requires_grad_()
    inputs, outputs = [], [code, values]
    for layer in module.layers:
        on_inputs, on_state, bias = module.matrices(layer.detach(), code.detach())
        on_state = on_state.T.contiguous()
        values = module.join(values, code)
        gates = functional.linear(values, on_inputs, bias)
        memory = values.new_zeros(values.shape[1], module.hidden_size)
        states = [memory]
        for step in gates.unbind():
            state, memory = cell(torch.addmm(step, states[-1], on_state), memory)
            states.append(state)
        stacked = torch.stack(states)
        inputs.append(with_one(values.detach(), stacked[:-1].detach()))
        outputs.append(gates)
        values = stacked[1:]
    inputs.append(with_one(module.join(values, code).detach()))
    outputs.append(module.logits(values, code))
    total = module.log_probabilities(outputs[-1], batch).sum()
    gradients = torch.autograd.grad(total, outputs, materialize_grads=True)
    return code.detach(), inputs, gradients


class GaussianPrior(Callback):
    """Make training maximise the posterior under a diagonal Gaussian prior.

    Parameters
    ----------
    mean : dict of ndarray, or None
        Training starts there. None is a mean of 0, and a random start.
    precision : dict of ndarray, or float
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
        """Move the prior to the device, and the weights to its mean."""
        self.terms_ = []
        for name, weights in net.module_.named_parameters():
            mean = weights.new_tensor(0 if self.mean is None else self.mean[name])
            if self.mean is not None:
                weights.data.copy_(mean)
            given = self.precision
            precision = given[name] if isinstance(given, Mapping) else given
            self.terms_.append((weights, mean, weights.new_tensor(precision)))

    @torch.no_grad()
    def on_grad_computed(self, net: Any, *_: Any, **__: Any) -> None:
        """Add the prior's gradient, and clip the sum, which moves no optimum."""
        for weights, mean, precision in self.terms_:
            if weights.grad is not None:
                weights.grad.addcmul_(precision, weights - mean, value=1 / self.n_bytes)
        torch.nn.utils.clip_grad_norm_(net.module_.parameters(), _MAX_NORM)
