import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from skfort._utils import sample_kind
from skfort.features import TokenFeatures


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        ([[], ["a", "cat"]], "sentences"),
        ([[{"word": "cat"}]], "sentences"),
        (pd.DataFrame({"domain": ["news"], "tokens": [["a", "cat"]]}), "sentences"),
        (TokenFeatures().fit_transform([["a", "cat"]]), "sentences"),
        (["a cat"], "documents"),
        (pd.Series(["a cat"], index=[7]), "documents"),
        ([["red", 2.0]], "rows"),
        ([{"price": 2.0}], "rows"),
        (np.ones((2, 3)), "rows"),
        (sparse.csr_array(np.ones((2, 3))), "rows"),
        (pd.DataFrame({"text": ["a cat"]}), "rows"),
    ],
)
def test_the_kind_of_samples_does_not_depend_on_their_container(X, kind):
    assert sample_kind(X) == kind
