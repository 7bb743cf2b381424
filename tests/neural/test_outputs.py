from itertools import pairwise, product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from skfort.corpus import Labels, offsets_of, permitted_transitions, sorted_tags
from skfort.neural._outputs import OutputLayer
from skfort.neural.net import seeded
from skfort.taggers import CRFModel

CLASSES = sorted_tags(["B-X", "I-X", "O"])
PERMITTED = permitted_transitions(CLASSES, "IOB2")
TAGS = [["B-X", "I-X", "O"], ["O"], [None, {"B-X", "I-X"}, "O", None]]
ANY_TAGS = [[None] * len(tags) for tags in TAGS]
OFFSETS = offsets_of(TAGS)


def make_output(crf):
    with seeded(0):
        output = OutputLayer(1, CRFModel.zeros(CLASSES, "IOB2", 0), crf)
        if crf:
            torch.nn.init.normal_(output.transitions)
        return output, (3 * torch.randn(8, 3)).requires_grad_()


def loss_of(output, scores, weights):
    masks, codes = output.tags.constraints(Labels.from_tags(TAGS), len(scores))
    batch = SimpleNamespace(offsets=OFFSETS, masks=masks, weights=np.array(weights))
    return output.loss(scores, batch, torch.from_numpy(codes))


def choices(tag):
    allowed = set(CLASSES) if tag is None else tag if isinstance(tag, set) else {tag}
    return [index for index, name in enumerate(CLASSES) if name in allowed]


def enumerate_paths(output, scores, tags):
    """Return the valid taggings that agree with `tags`, and their scores."""
    steps = torch.zeros(3, 3) if output.transitions is None else output.transitions
    paths = [
        path
        for path in product(*map(choices, tags))
        if all(PERMITTED[pair] for pair in pairwise([-1, *path, -1]))
    ]
    totals = [
        scores[range(len(path)), path].sum() + sum(steps[p] for p in pairwise(path))
        for path in paths
    ]
    return np.array(paths), torch.stack(totals)


def test_crf_loss_and_gradients_match_enumeration():
    output, scores = make_output(crf=True)
    expected = 0
    for weight, rows, tags in zip(
        [1, 2, 3], scores.split([3, 1, 4]), TAGS, strict=True
    ):
        for sign, given in [(1, [None] * len(tags)), (-1, tags)]:
            totals = enumerate_paths(output, rows, given)[1]
            expected = expected + sign * weight * totals.logsumexp(0)
    loss = loss_of(output, scores, np.repeat([1.0, 2.0, 3.0], [3, 1, 4]))
    inputs = [scores, output.transitions]
    torch.testing.assert_close(
        [loss, *torch.autograd.grad(loss / 2, inputs)],
        [expected, *torch.autograd.grad(expected / 2, inputs)],
    )


def test_softmax_loss_sums_the_allowed_tags():
    output, scores = make_output(crf=False)
    chances, weights = scores.softmax(1), np.arange(8.0)
    flat = [tag for tags in TAGS for tag in tags]
    expected = -sum(
        weight * row[choices(tag)].sum().log()
        for weight, row, tag in zip(weights.tolist(), chances, flat, strict=True)
    )
    torch.testing.assert_close(loss_of(output, scores, weights), expected)


@pytest.mark.parametrize("crf", [True, False])
def test_decoding_matches_enumeration_of_valid_taggings(crf):
    output, scores = make_output(crf)
    best, marginals = [], []
    for rows, tags in zip(scores.split([3, 1, 4]), ANY_TAGS, strict=True):
        paths, totals = enumerate_paths(output, rows, tags)
        best += paths[totals.argmax()].tolist()
        chances = totals.softmax(0).numpy(force=True)
        marginals.append(np.einsum("p,ptk->tk", chances, np.eye(3)[paths]))
    scores = scores.numpy(force=True)
    assert output.decode(scores, TAGS, marginals=False).tolist() == best
    found = output.decode(scores, TAGS, marginals=True)
    np.testing.assert_allclose(found, np.vstack(marginals), atol=1e-5)
