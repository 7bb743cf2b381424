"""Loading a Hugging Face model, and running no more of it than is needed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from skfort._utils import check_device, has_fast_bfloat16, require
from skfort.features._encoder._subwords import WordSplitter, equally_long

# Subwords in a batch. A CPU is fastest while the activations stay in its own cache.
_CPU_BATCH = 384
_GPU_BATCH = 16384
_USUAL_LENGTH = 512  # For a model that states no limit.
_UNUSED_PARTS = ("pooler", "decoder")


class _StopForward(Exception):
    """Ends a forward pass at the last layer that is wanted."""


class Encoder:
    """A frozen model with its tokenizer, on one device and in one precision."""

    def __init__(self, name: str, precision: str, device: str) -> None:
        self.torch = require("torch", "neural")
        self.device = check_device(device)
        self.batch_size = _CPU_BATCH if self.device.type == "cpu" else _GPU_BATCH
        precisions = [precision]
        if precision == "auto":
            precisions = ["bfloat16"] * has_fast_bfloat16(self.device) + ["float32"]
        for tried in precisions:  # Some models run only in float32.
            self.precision = tried
            tokenizer, network = _load(name)  # Reload: bfloat16 rounds the weights.
            self.network = network.float().eval().requires_grad_(False).to(self.device)
            self._speed_up_linear_layers()
            self.first_position = _first_position(network)
            try:
                self.splitter = WordSplitter(tokenizer, _max_length(tokenizer, network))
                self.n_layers, self.width, self._blocks = self._inspect()
                self.has_separate_layers = self._blocks_are_whole_layers()
                return
            except Exception as error:  # Each architecture fails in its own way.
                failure = error
        remedy = "Choose a text encoder such as BERT, RoBERTa or T5."
        if self.precision == "bfloat16":
            remedy = "Set precision='float32', or choose another model."
        raise ValueError(
            f"{name!r}, a {type(network).__name__}, cannot give word vectors in "
            f"{self.precision} ({failure}). {remedy}"
        ) from failure

    def _speed_up_linear_layers(self) -> None:
        torch = self.torch
        on_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
        onednn = (
            self.device.type == "cpu"
            and on_x86
            and torch.backends.mkldnn.is_available()
        )
        for module in self.network.modules():
            if type(module) is not torch.nn.Linear:
                continue
            if self.precision == "bfloat16":
                module.to(torch.bfloat16)  # Once, or autocast would at every call.
            elif onednn:
                module.forward = partial(_onednn_linear, module.forward)

    def trainable_network(self) -> Any:
        """Return a copy of the model that has gradients, and none of the speed-ups."""
        network = deepcopy(self.network).float().requires_grad_(True)
        for module in network.modules():
            vars(module).pop("forward", None)
        return network

    def shared_network(self) -> tuple[Any, Any]:
        """Return a copy that shares the frozen weights, and its layers or None."""
        weights = [*self.network.parameters(), *self.network.buffers()]
        memo = {id(tensor): tensor for tensor in weights}
        network, blocks = deepcopy((self.network, self._blocks), memo)
        for module in network.modules():
            vars(module).pop("forward", None)
        return network, blocks if self.has_separate_layers else None

    def _inspect(self) -> tuple[int, int, Any]:
        """Return the depth, the width, and the blocks whose inputs are the layers.

        Architectures differ, so a list of blocks is trusted only if its inputs equal
        the model's own hidden states. Without such a list, the whole model runs.
        """
        ids = self._tensor(self.splitter.frame(np.tile(self.splitter.sample, (2, 1))))
        with self._running():
            states = self.network(input_ids=ids, output_hidden_states=True)
            states = states.hidden_states
            if any(state.shape[:-1] != ids.shape for state in states):
                raise ValueError("its layers do not have one vector for each subword")
            n_layers, width = len(states) - 1, states[-1].shape[-1]
            for blocks in self.network.modules():
                is_list = isinstance(blocks, self.torch.nn.ModuleList)
                if is_list and len(blocks) == n_layers:
                    inputs = self._block_inputs(ids, blocks, range(n_layers))
                    pairs = zip(inputs, states, strict=False)
                    same = [a is not None and a.equal(b) for a, b in pairs]
                    if same == [True] * n_layers:
                        return n_layers, width, blocks
        return n_layers, width, None

    def _blocks_are_whole_layers(self) -> bool:
        """Tell whether one block feeds the next. XLM's hold only the attention."""
        blocks, outputs = self._blocks, []
        if blocks is None or len(blocks) == 1:
            return blocks is not None
        ids = self._tensor(self.splitter.frame(np.array([self.splitter.sample])))
        hook = blocks[-2].register_forward_hook(lambda *call: outputs.append(call[-1]))
        with hook, self._running():
            (inputs,) = self._block_inputs(ids, blocks, [len(blocks) - 1])
        is_tensor = self.torch.is_tensor(outputs[0])
        return inputs.equal(outputs[0] if is_tensor else outputs[0][0])

    def _tensor(self, array: np.ndarray) -> Any:
        return self.torch.from_numpy(array).to(self.device)

    def autocast(self) -> Any:
        """Return the context in which the model computes in its precision."""
        torch, reduced = self.torch, self.precision == "bfloat16"
        # Autocast keeps the residual sums and the normalisations in float32.
        return torch.autocast(self.device.type, torch.bfloat16, enabled=reduced)

    @contextmanager
    def _running(self) -> Iterator[None]:
        with self.torch.inference_mode(), self.autocast():
            yield

    def _block_inputs(self, ids: Any, blocks: Any, layers: Sequence[int]) -> list[Any]:
        found = {}

        def record(layer: int, block: Any, inputs: Sequence[Any]) -> None:
            found[layer] = inputs[0] if inputs else None
            if layer == max(layers):
                raise _StopForward

        with ExitStack() as hooks, suppress(_StopForward):
            for layer in layers:
                hook = blocks[layer].register_forward_pre_hook(partial(record, layer))
                hooks.enter_context(hook)
            self.network(input_ids=ids)
        return [found.get(layer) for layer in layers]

    def _states(self, ids: Any, layers: Sequence[int]) -> list[Any]:
        if self._blocks is not None and max(layers) < self.n_layers:
            return self._block_inputs(ids, self._blocks, layers)
        states = self.network(input_ids=ids, output_hidden_states=True).hidden_states
        return [states[layer] for layer in layers]

    def encode(
        self,
        sentences: Sequence[Sequence[str]],
        layers: Sequence[int],
        pooling: str,
        joined: bool,
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each sentence's index and word vectors, short sentences first."""
        size = self.batch_size
        for batch in self.splitter.variant(joined).batches(sentences, size):
            parts = []
            for ids in batch.inputs(size):
                with self._running():
                    states = self._states(self._tensor(ids), layers)
                    mean: Any = sum(state.float() for state in states) / len(states)
                parts.append(mean.cpu().numpy())
            yield from batch.pool(np.concatenate(parts), pooling)

    def window_states(
        self, windows: Sequence[np.ndarray], layer: int
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each window's index, and the states of its subwords in one layer."""
        lengths = np.array([len(window) for window in windows])
        for chosen in equally_long(lengths, self.batch_size):
            ids = self._tensor(np.stack([windows[index] for index in chosen]))
            with self._running():
                (states,) = self._states(ids, [layer])
            yield from zip(chosen.tolist(), states.float().cpu().numpy(), strict=True)


def _onednn_linear(forward: Any, inputs: Any) -> Any:
    """Multiply with oneDNN: torch's default, MKL, is half as fast on AMD's CPUs."""
    return forward(inputs.to_mkldnn()).to_dense()


@contextmanager
def _quiet(transformers: Any) -> Iterator[None]:
    """Hide the table of unused weights, and show progress bars only in a terminal."""
    level = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(max(level, logging.ERROR))
    hook = transformers.logging.set_tqdm_hook(
        lambda bar, args, options: bar(*args, **{"disable": None} | options)
    )
    try:
        yield
    finally:
        transformers.logging.set_verbosity(level)
        transformers.logging.set_tqdm_hook(hook)


def _load(name: str) -> tuple[Any, Any]:
    torch, transformers = require("torch", "neural"), require("transformers", "neural")
    # Parts that a checkpoint lacks are drawn from torch's global generator.
    with _quiet(transformers), torch.random.fork_rng(devices=[]):
        network, report = transformers.AutoModel.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False, add_prefix_space=True
        )
    keys = report["missing_keys"]
    if missing := sorted(key for key in keys if not key.startswith(_UNUSED_PARTS)):
        raise ValueError(
            f"The checkpoint {name!r} lacks {len(missing)} of its model's weights, "
            f"such as {missing[0]!r}, so its vectors would be random. Save it again."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError(
            f"{name!r} has no tokenizer. Save one there with its save_pretrained."
        )
    # Not is_encoder_decoder, which is false in a folder that has only the encoder.
    is_pair = "decoder_input_ids" in signature(network.forward).parameters
    return tokenizer, network.get_encoder() if is_pair else network


def _max_length(tokenizer: Any, network: Any) -> int:
    """Return how many subwords the model reads at once, special ones included."""
    length = getattr(network.config, "max_position_embeddings", 0)
    if length <= 0:
        length = _USUAL_LENGTH
    return int(min(length - _first_position(network), tokenizer.model_max_length))


def _first_position(network: Any) -> int:
    for name, module in network.named_modules():
        padding = getattr(module, "padding_idx", None)
        if name.endswith("position_embeddings") and padding is not None:
            return int(padding) + 1  # RoBERTa's positions start after this one.
    return 0
