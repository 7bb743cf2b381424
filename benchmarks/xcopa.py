"""Choosing causes and effects in 11 languages, after training in English.

    python benchmarks/xcopa.py [dev]

It takes about ten minutes on one thread with bfloat16.
"""

import sys

import pandas as pd
import torch

from skfort.datasets import fetch_xcopa
from skfort.neural import CausalChoiceClassifier

torch.set_num_threads(1)

training = fetch_xcopa("eng", "train")
X, y = fetch_xcopa(subset=sys.argv[1] if sys.argv[1:] else "test")
shorter = X["choice2"].str.len() < X["choice1"].str.len()
is_right = {"the shorter choice": shorter == y}
for seed in range(3):
    classifier = CausalChoiceClassifier(random_state=seed).fit(*training)
    is_right[f"seed {seed}"] = classifier.predict(X) == y
    table = 100 * pd.DataFrame(is_right).groupby(X["language"]).mean()
    table.loc["mean"] = table.mean()
    print(table.round(1), flush=True)
