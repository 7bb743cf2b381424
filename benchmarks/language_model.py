"""How well is a new language learnt from 100 verses, and at what cost?

    python benchmarks/language_model.py [--device cuda] [--jobs 16] PART...

The parts are priors, ten, variants, forgetting, default, published and speed.
Of the Bibles in code order, the 1st, 5th, 9th... are held out and the rest are seen.
With --development the 2nd, 6th, 10th... are held out, and the 1st, 5th... are not read.
A seed draws the weights, and each language's 150 test verses and 100 others.
--quick fits on an eighth of the text, and tests on three languages.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from copy import copy
from functools import cache
from multiprocessing import get_context

import numpy as np
import pandas as pd
import torch
from scipy.stats import wilcoxon

from skfort.datasets import fetch_bible, fetch_uriel, list_bibles
from skfort.multilingual import KneserNeyLM, UniversalPriorLM
from skfort.multilingual._language_model._fisher import fisher
from skfort.multilingual._language_model._text import Utf8Texts

N_SHOTS, N_TEST = 100, 150
PRIORS = {
    name: {"prior": name} for name in ("universal", "fine-tuning", "uninformative")
}
# The best settings for ten verses, on development languages.
PRIORS_FOR_TEN = {
    "default": {},
    "universal": {"prior_variance": 1},
    "fine-tuning": {
        "prior": "fine-tuning",
        "adapt_epochs": 40,
        "adapt_learning_rate": 0.004,
        "adapt_dropout": 0.4,
    },
    "uninformative": {"prior": "uninformative", "adapt_epochs": 30},
}
CONTRASTS = [
    ("universal, mixed", "6-gram"),
    ("universal, alone", "6-gram"),
    ("universal, alone", "fine-tuning, alone"),
    ("universal, mixed", "fine-tuning, mixed"),
    ("fine-tuning, alone", "uninformative, alone"),
]
UPDATES = {
    **{f"retention={weight}": {"retention": weight} for weight in (1, 10, 100)},
    "fine-tuning": {"prior": "fine-tuning"},
}


def languages():
    """Return the seen languages and the held-out ones."""
    codes = list_bibles()
    first = int(arguments.development)
    seen = [code for index, code in enumerate(codes) if index % 4 > first]
    return seen, codes[first::4][: 3 if arguments.quick else None]


def verses(language, seed):
    """Return some verses to learn from, and others to test on."""
    X = fetch_bible(language)
    X = [X[row] for row in np.random.default_rng(seed).permutation(len(X))]
    return X[N_TEST : N_TEST + N_SHOTS], X[:N_TEST]


@cache
def fitted(seed, conditioning=None, **parameters):
    """Fit on the device. The model then adapts on the CPU, many languages at once."""
    if conditioning:
        parameters |= {"typology": fetch_uriel(), "conditioning": conditioning}
    X = fetch_bible(languages()[0])
    if arguments.quick:
        X, parameters = X[::8], parameters | {"max_epochs": 1}
    if arguments.hidden_size:
        parameters |= {"hidden_size": arguments.hidden_size}
    model = UniversalPriorLM(random_state=seed, device=arguments.device, **parameters)
    return model.fit(X).set_params(device="cpu")


def lstm_alone(model, X):
    return copy(model).set_params(ngram_weight=0).bits_per_character(X)


def few_shot(model, language, priors, n_shots=N_SHOTS):
    few, test = verses(language, model.random_state)
    few = few[:n_shots]
    bits = {
        "zero-shot": model.bits_per_character(test),
        "6-gram": KneserNeyLM().fit(few).bits_per_character(test),
        "8-gram": KneserNeyLM(8, 0.85).fit(few).bits_per_character(test),
    }
    for name, parameters in priors.items():
        adapted = model.adapt(few, **parameters)
        bits[f"{name}, alone"] = lstm_alone(adapted, test)
        bits[f"{name}, mixed"] = adapted.bits_per_character(test)
    return bits


def in_turn(model, chain, parameters):
    """Adapt to each language of a chain, and see what is left of the earlier ones."""
    few, tests = zip(*(verses(code, model.random_state) for code in chain), strict=True)
    fresh = []
    for X, test in zip(few, tests, strict=True):
        model = model.adapt(X, **parameters)
        fresh.append(lstm_alone(model, test))
    return {
        "earlier, when learnt": np.mean(fresh[:-1]),
        "earlier, at the end": np.mean([lstm_alone(model, X) for X in tests[:-1]]),
        "earlier, mixed": np.mean([model.bits_per_character(X) for X in tests[:-1]]),
        "the last": fresh[-1],
    }


def collect(jobs, *names):
    table = pd.DataFrame([job.result() for job in jobs.values()])
    return table.set_index(pd.MultiIndex.from_tuples(jobs, names=names))


def compare(name, bits, baseline):
    """Print the gain over a baseline, with a test that pairs the languages."""
    gains = (baseline - bits).groupby("language").mean()
    print(
        f"{name}: {gains.mean():+.4f} ({gains.min():+.3f} to {gains.max():+.3f}), "
        f"better in {(gains > 0).sum()} of {len(gains)}, "
        f"Wilcoxon p = {wilcoxon(gains).pvalue:.2g}"
    )


def priors(settings=PRIORS, n_shots=N_SHOTS):
    jobs = {
        (seed, code): pool.submit(few_shot, fitted(seed), code, settings, n_shots)
        for seed in arguments.seeds
        for code in languages()[1]
    }
    yield
    table = collect(jobs, "seed", "language")
    print(table.groupby("seed").mean().agg(["mean", "std"]).T)
    print(table.groupby("language").mean())
    for ours, baseline in CONTRASTS:
        compare(f"{ours} against {baseline}", table[ours], table[baseline])


def ten():
    """The same comparison, from ten verses."""
    return priors(PRIORS_FOR_TEN, 10)


def variants():
    settings = {
        "default": {},
        "concatenation": {"conditioning": "concatenation"},
        "hypernetwork": {"conditioning": "hypernetwork"},
        "reletter=0": {"reletter": 0},
    }
    jobs = {
        (name, code): pool.submit(few_shot, fitted(0, **given), code, {"universal": {}})
        for name, given in settings.items()
        for code in languages()[1]
    }
    yield
    table = collect(jobs, "variant", "language")
    print(table.groupby("variant").mean())
    for name in list(settings)[1:]:
        for column in ("zero-shot", "universal, alone", "universal, mixed"):
            compare(f"{name}, {column}", table[column][name], table[column]["default"])


def forgetting():
    """Three chains of three languages, from one fit."""
    held_out = languages()[1]
    chains = [held_out[start : start + 3] for start in range(0, len(held_out), 5)]
    jobs = {
        (name, chain[0]): pool.submit(in_turn, fitted(0), chain, given)
        for chain in chains
        for name, given in UPDATES.items()
    }
    yield
    table = collect(jobs, "update", "chain")
    table["forgotten"] = table["earlier, at the end"] - table["earlier, when learnt"]
    print(table.groupby("update").agg(["mean", "std"]))


def default():
    """One default fit, timed in CPU seconds."""
    yield
    start = time.process_time()
    model = fitted(0)
    print(f"fit: {time.process_time() - start:.0f} s, {model.n_iter_} epochs")
    tests = [verses(code, 0)[1] for code in languages()[1]]
    print(f"zero-shot: {np.mean([model.bits_per_character(X) for X in tests]):.3f}")


def published():
    """Check that the published sizes run, on a fortieth of the text."""
    yield
    seen, held_out = languages()
    few, test = verses(held_out[0], 0)
    model = UniversalPriorLM(
        hidden_size=1840,
        n_layers=3,
        embedding_size=400,
        batch_bytes=16_000,
        learning_rate=1e-3,
        max_epochs=1,
        adapt_epochs=2,
        adapt_learning_rate=1e-3,
        device=arguments.device,
    ).fit(fetch_bible(seen)[::40])
    n_weights = sum(weights.size for weights in model.weights_.values())
    print(f"{n_weights:,} weights, {model.history_[0, 'dur']:.1f} s an epoch")
    print(model.bits_per_character(test), lstm_alone(model.adapt(few), test))


def fisher_by_loop(module, encoded, padder, bfloat16):
    sums = [torch.zeros_like(weights) for weights in module.parameters()]
    for row in range(len(encoded.offsets) - 1):
        module.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, bfloat16):
            total = module(padder.batch(encoded, np.array([row]))[0]).sum()
        total.backward()
        for total, weights in zip(sums, module.parameters(), strict=True):
            if weights.grad is not None:
                total.addcmul_(weights.grad, weights.grad)


def seconds(function, *given, repeats=2):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function(*given)
        times.append(time.process_time() - start)
    return min(times)


def speed():
    """CPU seconds at the default size, which do not depend on the training."""
    yield
    X = fetch_bible(languages()[0])[::470]
    model = UniversalPriorLM(max_epochs=1).fit(X[:20])
    for size in (20, len(X)):
        encoded = Utf8Texts.of([" ".join(sentence) for sentence in X[:size]])
        given = model.module_, encoded, model._padder([None] * size)
        for bfloat16 in (False, True):
            ours, loop = (
                seconds(f, *given, bfloat16) for f in (fisher, fisher_by_loop)
            )
            print(f"Fisher of {size}, {bfloat16=}: {ours:.2f} s, by loop {loop:.2f} s")
    few, test = verses(languages()[1][0], 0)
    print(f"adapt to {len(few)}: {seconds(model.adapt, few, repeats=1):.1f} s")
    print(f"score {len(test)}: {seconds(model.score, test):.2f} s")
    print(f"count {len(few)} for the 6-gram: {seconds(KneserNeyLM().fit, few):.3f} s")


if __name__ == "__main__":
    every = (priors, ten, variants, forgetting, default, published, speed)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--hidden-size", type=int)
    parser.add_argument("--device", default="cpu", help="where to fit")
    parser.add_argument("--jobs", type=int, default=1, help="processes that adapt")
    arguments = parser.parse_args()
    pd.set_option(
        "display.width", 250, "display.max_columns", 30, "display.precision", 4
    )
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        # A part hands out its jobs and yields, so that the next can fit while they run.
        running = [parts[name]() for name in arguments.parts]
        for part in running + running:
            next(part, None)
