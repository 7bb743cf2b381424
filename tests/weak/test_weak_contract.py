"""WeakTagger keeps the contract of all taggers."""

import pytest

from skfort import SideData, WeakTagger
from skfort.datasets import load_sample
from skfort.signals import GazetteerLabeler
from skfort.testing import check_tagger


@pytest.mark.filterwarnings("ignore:The source .* matches nothing")
@pytest.mark.filterwarnings("ignore:A source gave the tag")
def test_check_tagger():
    X, y = load_sample("chunk")
    phrases = dict.fromkeys(["we", "it", "I", "you"], "NP") | {"in": "PP", "of": "PP"}
    tagger = WeakTagger([("words", GazetteerLabeler(phrases))])
    check_tagger(tagger, X[::20], y[::20], params={"target": SideData(X[1::50])})
