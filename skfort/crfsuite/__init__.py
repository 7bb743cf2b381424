"""sklearn-crfsuite's interface on skfort's solver. Change only the import.

``metrics``, ``scorers`` and ``utils`` are that library's own modules.
"""

import sys

from sklearn_crfsuite import metrics, scorers, utils

from skfort.crfsuite._estimator import CRF

# So that ``from skfort.crfsuite.metrics import ...`` works too.
for _module in (metrics, scorers, utils):
    sys.modules[f"{__name__}.{_module.__name__.rpartition('.')[2]}"] = _module

__all__ = ["CRF"]
