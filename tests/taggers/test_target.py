import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import get_routing_for_object

from skfort import Sentence, SideData
from skfort.taggers import TargetMixin, select_labelled_target, select_target

NEWS, CHAT, LAW = (Sentence([name], domain=name) for name in ("news", "chat", "law"))
ANYWHERE = Sentence(["anywhere"])


@pytest.mark.parametrize(
    ("X", "target", "chosen"),
    [
        ([NEWS, LAW], [NEWS, CHAT, LAW], [CHAT]),
        ([NEWS], [NEWS, CHAT, LAW], [CHAT, LAW]),
        ([NEWS, CHAT], [NEWS, CHAT], [NEWS, CHAT]),
        ([["plain"]], [NEWS, CHAT], [NEWS, CHAT]),
        ([NEWS], [NEWS, ANYWHERE, CHAT], [ANYWHERE, CHAT]),
        ([NEWS], [NEWS, ANYWHERE], [NEWS, ANYWHERE]),
    ],
)
def test_chooses_the_domains_that_training_lacks(X, target, chosen):
    assert select_target(X, SideData(iter(target))) == chosen


def test_reads_the_domain_column_of_a_frame():
    frame = pd.DataFrame({"text": ["a", "b", "c"], "Domain": [1, 2, 1]}, [7, 8, 9])
    assert select_target(frame.loc[[8]], SideData(frame)).equals(frame.loc[[7, 9]])


@pytest.mark.parametrize(
    "samples", [np.eye(2), sparse.eye_array(2), ["a text"], pd.DataFrame(np.eye(2))]
)
def test_samples_without_domains_come_back_whole(samples):
    assert select_target(samples, SideData(samples)) is samples


def test_no_target_warns():
    with pytest.warns(UserWarning, match="without adaptation"):
        assert select_target([NEWS], None) is None


@pytest.mark.parametrize(
    "samples", [[], [[]], [""], np.empty((0, 2)), sparse.csr_array((0, 2))]
)
def test_an_empty_target_is_refused(samples):
    with pytest.raises(ValueError, match="target is empty"):
        select_target([NEWS], SideData(samples))


@pytest.mark.parametrize(
    ("target", "message"), [([CHAT], "SideData"), (SideData("text"), "in a list")]
)
def test_a_target_of_the_wrong_type_is_refused(target, message):
    with pytest.raises(TypeError, match=message):
        select_target([NEWS], target)


def test_the_mixin_requests_the_target():
    class Adapter(TargetMixin, BaseEstimator):
        def fit(self, X, y, target=None): ...

    assert get_routing_for_object(Adapter()).consumes("fit", ["target"])


@pytest.mark.parametrize(
    "corpus",
    [
        [NEWS, LAW, CHAT],
        ["a", "b", "c"],
        np.eye(3),
        sparse.csr_array(np.eye(3)),
        pd.DataFrame(np.eye(3)),
    ],
)
def test_the_labelled_corpus_of_a_training_fold_is_refused(corpus):
    with pytest.raises(ValueError, match="held-out"):
        select_labelled_target(corpus[:2], np.arange(2), SideData(corpus, [0, 1, 0]))


@pytest.mark.parametrize("labels", [[0, 1, None], [None, None, 0], [1, 1, 0]])
def test_a_target_may_repeat_the_source_if_no_label_can_leak(labels):
    target = SideData(["a", "b", "c"], labels)
    assert select_labelled_target(["a", "b"], [0, 1], target)[1] == labels


@pytest.mark.parametrize("samples", [[["a"], ["b"], ["c"]], ["a", "b", "c"]])
def test_the_labelled_corpus_is_refused_as_a_frame_too(samples):
    frame = pd.DataFrame({"tokens": samples, "domain": [1, 1, 2]})
    with pytest.raises(ValueError, match="held-out"):
        select_labelled_target(samples[:2], [0, 1], SideData(frame, [0, 1, 0]))
