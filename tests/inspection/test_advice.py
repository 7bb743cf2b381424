"""Bad labels, sentences to label and signals, each with a planted answer."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skfort import CRFTagger, EntityRecognizer, Sentence
from skfort.corpus import convert_spans
from skfort.datasets import load_sample
from skfort.inspection import find_label_errors, select_for_labeling, signal_report

X, POS = load_sample()
PEOPLE, PLACES = ["Ann Lee", "Bo Ray", "Eve Kim"], ["Oslo", "Rome", "Lima", "Bern"]
TEXTS = [f"{one} flew to {other} today ." for one in PEOPLE for other in PLACES] * 4
WORDS, NAMES = (
    [text.split() for text in TEXTS],
    ["B-PER", "I-PER", "O", "O", "B-LOC", "O", "O"],
)
SPANS = [
    [(0, t.index(" flew"), "PER"), (len(t) - 12, len(t) - 8, "LOC")] for t in TEXTS
]


@pytest.mark.parametrize("scheme", ["IOB2", "BIOES"])
def test_wrong_spans_are_found_whole_and_first(scheme):
    y = [list(NAMES) for _ in WORDS]
    y[5][1], y[20][4], y[33][4], y[40][:] = "O", "B-PER", "O", [None] * 7
    table = find_label_errors(WORDS, convert_spans(y, scheme))
    top = table[:3].sort_values("sentence").drop(columns="score")
    assert top.to_numpy().tolist() == [
        [5, 0, 2, "Bo Ray", ["B-PER", "O"], ["B-PER", "I-PER"]],
        [20, 4, 5, "Oslo", ["B-PER"], ["B-LOC"]],
        [33, 4, 5, "Rome", ["O"], ["B-LOC"]],
    ]
    assert (table["score"] > 0.5).sum() == 3
    assert 40 not in table["sentence"].tolist()


def test_documents_get_their_places_by_character():
    pytest.importorskip("icu4py")
    texts, spans = ["Hi. " + TEXTS[0], *TEXTS], [[(4, 11, "PER")], *SPANS]
    worst = find_label_errors(texts, spans, CRFTagger()).loc[0]
    assert worst[:-1].tolist() == [0, 20, 24, "Oslo", [], [(20, 24, "LOC")]]


def test_too_few_sentences_are_refused():
    with pytest.raises(ValueError, match="too few for 5 folds"):
        find_label_errors(WORDS[:3], [NAMES] * 3)


@pytest.fixture(scope="module")
def tagger():
    return CRFTagger().fit(X[:100], POS[:100])


def test_the_choice_keeps_the_budget_and_avoids_the_known_and_repeats(tagger):
    news = [f"Qux{c}" for c in "abcdefghijk"]
    repeats = [[*news, str(number)] for number in range(5)] + [[*news[1:], "zap", "7"]]
    pool = [*X[:100], [], *repeats, *X[100:]]
    table = select_for_labeling(tagger, pool, 200)
    assert 190 < table["n_tokens"].sum() <= 200
    assert table["n_tokens"].tolist() == [len(pool[at]) for at in table["sentence"]]
    assert table["sentence"].between(101, 106).sum() == 1
    assert (table["sentence"] < 101).mean() < 0.15
    assert len(select_for_labeling(tagger, [], 10)) == 0


def test_a_recognizer_chooses_sentences_of_documents():
    pytest.importorskip("icu4py")
    recognizer = EntityRecognizer().fit(TEXTS, SPANS)
    documents = [TEXTS[0], f"{TEXTS[1]} Zed Xu left Qom."]
    chosen = select_for_labeling(recognizer, documents, 5).loc[0]
    assert (chosen["sentence"], chosen["text"]) == (1, "Zed Xu left Qom.")
    assert documents[1][chosen["start"] : chosen["end"]] == chosen["text"]


def test_only_a_signal_that_knows_more_than_the_text_beats_its_control():
    random = np.random.default_rng(0)
    words = random.choice(["a", "bb", "ccc"], (300, 8))
    y = np.where(random.random(words.shape) < np.char.str_len(words) / 4, "N", "V")
    noise = random.normal(size=words.shape)
    slowness = np.where(np.arange(300) % 2, 1, 100)[:, None]
    signals = {
        "planted": slowness * np.exp(noise + 2 * (y == "N")),
        "length": np.char.str_len(words) + noise / 9,
        "noise": noise,
        "label": np.where(noise > 1, y, None),
    }
    text = [
        Sentence(
            row,
            extras={k: v[at].tolist() for k, v in signals.items()},
            meta={"typist": at % 2},
        )
        for at, row in enumerate(words.tolist())
    ]
    blind = CRFTagger().fit([["x"]] * 2, [["N"], ["V"]])
    table = signal_report(text, y.tolist(), tagger=blind)
    assert (table["low"] > 0).tolist() == [True, False, False, True]
    # A sixth of the tags are given away, and the text leaves 0.87 bits of each.
    assert table.loc["label", "gain"] == pytest.approx(0.16 * 0.87, abs=0.04)
    assert table.loc["length", "real"] > 0.08
    assert table.loc["planted", "gain"] > 0.3


def test_a_signal_that_the_sentences_lack_is_refused():
    with pytest.raises(ValueError, match=r"not \['pause'\]"):
        signal_report(X, POS, "pause")


@pytest.mark.parametrize("lost", [0, 1])
def test_a_missing_nested_span_is_added_to_the_other(lost):
    pytest.importorskip("icu4py")
    both = [(13, 25, "ORG"), (21, 25, "LOC")]
    spans = [[both[1 - lost]], *[both] * 29]
    table = find_label_errors(["Ann works at Bank of Bonn now."] * 30, spans)
    preferred = table.loc[table["score"] > 0.5, ["sentence", "present", "suggested"]]
    assert preferred.to_numpy().tolist() == [[0, spans[0], both]]


def test_noise_seldom_beats_its_control_on_little_text():
    random = np.random.default_rng(0)
    noisy = [
        s.replace(extras={str(n): random.random(len(s)).tolist() for n in range(40)})
        for s in X[:30]
    ]
    table = signal_report(noisy, POS[:30])
    assert ((table["low"] > 0) | (table["high"] < 0)).sum() <= 4


def test_a_wrapped_tagger_keeps_its_scheme():
    y = convert_spans([NAMES] * len(WORDS), "BIOES")
    text = [Sentence(words, extras={"same": [1] * 7}) for words in WORDS]
    report = signal_report(text, y, tagger=make_pipeline(CRFTagger()).fit(WORDS, y))
    assert report.loc["same", "text"] < 0.1
