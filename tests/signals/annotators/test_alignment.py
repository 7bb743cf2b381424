import numpy as np
import pytest

from skfort.corpus import convert_spans
from skfort.signals import merge_annotations, read_annotations


def parse(text):
    """Read sentences between bars, whose tokens are ``word`` or ``word:tag``."""
    rows = [[item.partition(":") for item in s.split()] for s in text.split("|")]
    words = [[word for word, _, _ in row] for row in rows]
    return words, [[tag or "O" for _, _, tag in row] for row in rows]


TEXT = (
    "Ann:B-PER Lee:I-PER does n't like New:B-LOC York:I-LOC . | Thanks | "
    "The Russian:B-MISC team met Real:B-ORG Madrid:I-ORG today . | Thanks:B-PER"
)
X, Y = parse(TEXT)


def align(copy, n_lost=0, text=X, **options):
    with pytest.warns(UserWarning, match=f"aligned with it. Tags lost: {n_lost} "):
        merged = merge_annotations({"a": copy}, text, **options)
    assert sum(s.meta.get("lost_tags", {}).get("a", 0) for s in merged) == n_lost
    return [sentence.meta["annotations"].get("a") for sentence in merged]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("does n't", "doesn't"),
        ("Madrid:I-ORG", "Mad:I-ORG rid:I-ORG"),
        ("Ann:B-PER", "A:B-PER nn:I-PER"),
        ("New:B-LOC York:I-LOC", "NewYork:B-LOC"),
        ("Madrid:", "Madrid/LOC:"),
        ("today", "todays"),
        ("team", "TEAM"),
        ("team", "team |"),
        ("|", ""),
        ("Real:B-ORG", "Real:B-ORG |"),
    ],
)
def test_small_differences_leave_the_tags_in_place(old, new):
    assert align(parse(TEXT.replace(old, new))) == Y


def test_a_span_that_ends_inside_a_token_is_unknown_and_counted():
    tags = align(parse(TEXT.replace("Russian:B-MISC", "Russia:B-LOC n")), n_lost=2)
    assert tags[2] == ["O", None, *Y[2][2:]]


def test_an_added_token_is_counted_and_a_dropped_one_is_unknown():
    copy = parse(TEXT.replace("met", "met Bob:B-PER").replace("like ", ""))
    assert align(copy, n_lost=1) == [[*Y[0][:4], None, *Y[0][5:]], *Y[1:]]


@pytest.mark.parametrize(
    ("text", "copy", "expected", "n_lost"),
    [
        ("in", "Martin:B-PER", [None], 1),
        ("the man", "Herman:B-PER", [None, None], 1),
        ("Hong Kong", "Hong:B-LOC", ["B-LOC", None], 0),
        ("( Oslo ) ,", "(Oslo),:B-LOC", [None, "B-LOC", None, None], 0),
        ("Paris , Texas", "Paris,:B-LOC Texas:I-LOC", ["B-LOC", "I-LOC", "I-LOC"], 0),
    ],
)
def test_a_tag_does_not_land_on_another_word(text, copy, expected, n_lost):
    frame = "So {} was what they all saw on that day of the long week .".format
    (tags,) = align(parse(frame(copy)), n_lost, parse(frame(text))[0])
    assert tags[1 : 1 + len(expected)] == expected


def test_a_short_sentence_is_not_found_inside_another():
    words, tags = parse(TEXT + " | Madrid:B-LOC")
    text = [*X, ["They", "flew", "to", "Madrid", "today"]]
    assert align((words, tags), n_lost=1, text=text) == [*Y, None]


def test_an_empty_file_is_named(tmp_path):
    (tmp_path / "failed").touch()
    with pytest.warns(UserWarning, match="no sentences: .*failed"):
        read_annotations([tmp_path / "failed"], X=X)


def test_a_copy_may_skip_and_reorder_sentences():
    words, tags = parse(TEXT.replace("does n't", "doesn't").replace("today", "todays"))
    assert align(([words[2], words[0]], [tags[2], tags[0]])) == [Y[0], None, Y[2], None]


@pytest.mark.parametrize("scheme", ["BIOES", "IO"])
def test_the_scheme_is_kept(scheme):
    words, tags = parse(TEXT.replace("New:B-LOC York:I-LOC", "NewYork:B-LOC"))
    assert align((words, convert_spans(tags, scheme))) == list(convert_spans(Y, scheme))


def test_a_union_aligns_known_sentences_and_adds_new_ones():
    copy = parse(TEXT.replace("does n't", "doesn't") + " | Oslo:B-LOC")
    assert align(copy, union=True) == [*Y, ["B-LOC"]]


def test_files_with_plain_tags_are_aligned(tmp_path):
    (tmp_path / "a").write_text("We PRON\ndon't VERB\n\nknow VERB\n")
    with pytest.warns(UserWarning, match="Tags lost: 0"):
        (merged,) = read_annotations(
            {"a": tmp_path / "a"}, X=[["We", "do", "n't", "know"]]
        )
    assert merged.meta["annotations"] == {"a": ["PRON", "VERB", "VERB", "VERB"]}


@pytest.mark.parametrize(
    "other",
    [
        "It rained in Bergen all week .",
        "Bob Ray does n't like Los Angeles . | The French team met Ajax today .",
        TEXT + " | A whole sentence that the text lacks .",
    ],
)
def test_another_text_is_refused(other):
    with pytest.raises(ValueError, match=r"annotator 'a'.*differ too much"):
        merge_annotations({"a": parse(other)}, X)


@pytest.mark.parametrize("seed", range(3))
def test_random_splits_and_breaks_shift_no_tag(seed):
    rng = np.random.default_rng(seed)
    text = [
        [f"w{n}x" for n in rng.integers(30, size=rng.integers(1, 9))] for _ in range(99)
    ]
    y = [[f"{i}/{j}" for j in range(len(row))] for i, row in enumerate(text)]
    words, tags = [[]], [[]]
    for sentence, row in zip(text, y, strict=True):
        for word, tag in zip(sentence, row, strict=True):
            if words[-1] and rng.random() < 0.2:
                words.append([])
                tags.append([])
            pieces = [word[:2], word[2:]] if rng.random() < 0.2 else [word]
            words[-1] += pieces
            tags[-1] += [tag] * len(pieces)
    assert align((words, tags), text=text) == y
