"""
Tune a tagger for domains that it has not seen
==============================================

Settings that are best on held-out sentences of the training domain need not be best
elsewhere. This example searches the settings of the features and of the CRF, and leaves
one whole domain out of each fold. It then compares the winner with two baselines on
each domain in turn.

It runs offline on the bundled sample. With the argument ``ewt`` it fetches the
English Web Treebank and uses its five genres.
"""

import sys

from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger
from skfort.benchmark import benchmark
from skfort.datasets import fetch_ewt, load_sample
from skfort.features import TokenFeatures
from skfort.model_selection import LeaveOneDomainOut

X, y = fetch_ewt() if sys.argv[1:] == ["ewt"] else load_sample()

search = GridSearchCV(
    make_pipeline(TokenFeatures(), CRFTagger()),
    {"tokenfeatures__window": [1, 2], "crftagger__l2": [0.01, 0.1, 1.0]},
    cv=LeaveOneDomainOut(),
).fit(X, y)
print(f"Best: {search.best_params_}, accuracy {search.best_score_:.4f}\n")

# %%
# The winner was chosen on these same domains, so its score is a little optimistic.
# The untuned CRF shows how much the search adds.

table = benchmark(
    {"tuned CRF": search.best_estimator_, "default CRF": CRFTagger()}, X, y
)
print(table, table.summary(), sep="\n\n")
