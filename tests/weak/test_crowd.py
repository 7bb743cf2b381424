import numpy as np
import pytest

from skfort import EncoderTagger, SideData, WeakTagger
from skfort.metrics import span_f1
from skfort.signals import LabelModel, merge_annotations
from skfort.weak._crowd import is_crowd

# Only the word before it tells a name from another new word.
X = [["we", ("met", "ate")[n % 2], f"w{n}", "today"] for n in range(300)]
y = [["O", "O", ("B-PER", "O")[n % 2], "O"] for n in range(300)]


def careless_worker(seed):
    slips = np.random.default_rng(seed).random(len(X)) < np.tile([0.3, 0.05], 150)
    return [y[n ^ slip] for n, slip in enumerate(slips.tolist())]


def test_a_tagger_mends_what_a_crowd_gets_wrong():
    text = merge_annotations([careless_worker(seed) for seed in range(5)], X)
    tagger = WeakTagger()
    merged = tagger.fit_predict(text, target=SideData([["we", "met", "Ann"]]))
    assert is_crowd(tagger.label_model_)
    assert span_f1(y, merged) > span_f1(y, LabelModel().fit_predict(text)) + 0.05


def test_gold_tags_in_another_scheme_are_kept():
    text = merge_annotations([careless_worker(seed) for seed in range(5)], X)
    gold = [["O", "O", "O", "S-DAY"]] + [[None] * 4] * 299
    merged = WeakTagger().fit_predict(text, gold)
    assert (merged[0], merged[2]) == (gold[0], ["O", "O", "S-PER", "O"])


def test_copies_of_rules_are_no_crowd():
    text = merge_annotations([careless_worker(seed // 3) for seed in range(6)], X)
    assert not is_crowd(LabelModel().fit(text))


@pytest.mark.parametrize(("n_copies", "is_pooled"), [(1, True), (2, False)])
def test_an_encoder_tags_without_noisy_rules(tiny_encoder, n_copies, is_pooled):
    pytest.importorskip("skorch")
    votes = [careless_worker(seed) for seed in range(5)] * n_copies
    encoder = EncoderTagger(tiny_encoder, max_epochs=1)
    tagger = WeakTagger(estimator=encoder).fit(merge_annotations(votes, X))
    assert tagger.uses_sources_ == is_pooled
