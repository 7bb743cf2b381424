import io
import random

import pytest
from udtools import udeval

from skfort.io import open_corpus, open_text, split_text
from skfort.metrics import align_predictions, entity_f1, span_f1
from skfort.taggers import MostFrequentTagger


def f1(X_true, y_true, X_pred, y_pred, **options):
    return entity_f1(
        *align_predictions(y_true, y_pred, X_true=X_true, X_pred=X_pred, **options)
    )


def read(text):
    with open_corpus(io.BytesIO(text.encode()), "conllu") as corpus:
        return corpus.read("upos")


def conllu(sentences):
    """Write sentences of (token, [(word, tag), ...]) with a flat tree."""
    lines = []
    for sentence in sentences:
        n = 0
        for token, words in sentence:
            if len(words) > 1:
                lines.append(f"{n + 1}-{n + len(words)}\t{token}" + "\t_" * 8)
            for word, tag in words:
                n += 1
                lines.append(f"{n}\t{word}\t_\t{tag}\t_\t_\t{min(n - 1, 1)}\tdep\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def ud_scores(*files):
    return udeval.evaluate(*(udeval.load_conllu(io.StringIO(f), "", {}) for f in files))


def random_analysis(text, rng):
    sentences = [[]]
    while text:
        size = rng.randint(1, 3)
        token, text = text[:size], text[size:]
        words = [token]
        if rng.random() < 0.3:
            words = rng.choices(["a", "b", "A", "ab"], k=rng.randint(2, 3))
        sentences[-1].append((token, [(w, rng.choice(["N", "V"])) for w in words]))
        if text and rng.random() < 0.2:
            sentences.append([])
    return conllu(sentences)


def test_words_and_tags_count_as_in_the_ud_scorer():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("ab", k=rng.randint(1, 20)))
        files = [random_analysis(text, rng) for _ in range(2)]
        theirs = ud_scores(*files)
        (X, y), (tokens, tags) = map(read, files)
        true, found = align_predictions(y, tags, X_true=X, X_pred=tokens)
        assert entity_f1(true, found) == pytest.approx(theirs["UPOS"].f1)
        words = [{span[:2] for row in rows for span in row} for rows in (true, found)]
        assert len(words[0] & words[1]) == theirs["Words"].correct


@pytest.mark.parametrize("mode", ["conlleval", "strict"])
def test_equal_tokens_give_the_usual_span_score(mode):
    rng = random.Random(0)
    tags = ["O", "O", "B-X", "I-X", "B-Y", "I-Y"]
    X = [["w"] * 6] * 100
    gold = [rng.choices([*tags, None], k=6) for _ in X]
    predicted = [rng.choices([tag.lower() for tag in tags], k=6) for _ in X]
    expected = span_f1(gold, predicted, mode=mode)
    assert f1(X, gold, X, predicted, mode=mode) == pytest.approx(expected)


def test_a_span_is_right_whatever_the_tokens_inside_it():
    X, y = [["Ann", "-", "Li"], ["in", "Rome", "."]], ["B-P I-P I-P", "O B-L O"]
    tokens, tags = [["Ann-Li", "in", "Rome."]], [["B-P", "O", "B-L"]]
    assert f1(X, map(str.split, y), tokens, tags) == 0.5


def test_tags_and_spans_in_raw_text_compare_both_ways():
    texts = [" Ann\xa0Li\r\nleft", "", "😀 Ro\xadme"]
    spans = [[(1, 7, "per")], [], [(2, 7, "LOC")]]
    X = [["Ann", "Li"], ["left", "😀", "Rome"]]
    y = [["B-PER", "I-PER"], ["O", "B-LOC", "B-LOC"]]
    assert f1(texts, spans, X, y) == f1(X, y, texts, spans) == 0.8


def test_a_span_may_end_inside_a_multiword_token():
    X, y = read(conllu([[("Ann's", [("Ann", "B-PER"), ("'s", "O")])]]))
    assert f1(X, y, ["Ann's"], [[(0, 3, "PER")]]) == 1
    assert f1(X, y, ["Ann's"], [[(0, 5, "PER")]]) == 0


def test_a_file_without_ranges_may_have_the_words_of_a_multiword_token():
    X, y = read(conllu([[("du", [("de", "ADP"), ("le", "DET")])]]))
    assert f1(X, y, [["de"], ["le"]], [["ADP"], ["X"]]) == 0.5


def test_words_with_unknown_tags_count_on_neither_side():
    assert f1([["ab", "c"]], [[None, "N"]], [["a", "b", "c"]], [["V", "V", "N"]]) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a", "b", "cot"], "'a b cat' in sentence 2, .* 'a b cot' in sentence 1"),
        (["a", "b"], "X_pred ends after 'a b'"),
    ],
)
def test_different_texts_are_shown_where_they_part(words, message):
    with pytest.raises(ValueError, match=message):
        f1([["a", "b"], ["cat"]], [["N", "N"], ["V"]], [words], [["N"] * len(words)])


def test_parts_of_speech_are_not_compared_with_entities():
    with pytest.raises(ValueError, match="mark no spans"):
        f1(["Ann ran"], [[(0, 3, "PER")]], [["Ann", "ran"]], [["NOUN", "VERB"]])


@pytest.mark.parametrize(
    "name", ["Galician-TreeGal/gl_treegal", "Turkish-IMST/tr_imst", "Wolof-WTB/wo_wtb"]
)
def test_real_treebanks_tagged_from_raw_text_score_as_in_the_ud_scorer(data_dir, name):
    with open_text(data_dir / f"ud/{name}-ud-test.conllu.gz") as file:
        gold = file.read()
    X, y = read(gold)
    tokens = split_text(" ".join(sentence.meta["text"] for sentence in X))
    tags = MostFrequentTagger().fit(X, y).predict(tokens)
    predicted = conllu(
        [(word, [(word, tag)]) for word, tag in zip(*sentence, strict=True)]
        for sentence in zip(tokens, tags, strict=True)
    )
    expected = ud_scores(gold, predicted)["UPOS"].f1
    assert f1(X, y, tokens, tags) == pytest.approx(expected)
