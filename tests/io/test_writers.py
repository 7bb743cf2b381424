import json
from datetime import date

import conllu
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skfort import io
from skfort.corpus import Sentence

COLUMN_FORMATS = ["conll", "conllu"]
FORMATS = [*COLUMN_FORMATS, "jsonl"]

AWKWARD = [
    "#",
    "#x",
    "_",
    "1",
    "2",
    "1-2",
    "a b",
    "\xa0",
    '"',
    ",",
    "word",
    "=",
    "\x85",
]
words = st.sampled_from(AWKWARD) | st.text("aé語😀/|", min_size=1, max_size=3)
tags = st.sampled_from([None, "O", "B-X", "#", "POS", "tag", "a b", "7"])
anything = st.text(max_size=3) | st.sampled_from(
    ["-DOCSTART-", "# a = b", "\ufeffa", " a", "", "_", '{"a":', "# global.columns"]
)
any_tags = tags | anything | st.integers(0, 3) | st.sets(anything, min_size=1)


@st.composite
def corpora(draw, words, tags, min_size=1):
    X, y = [], []
    with_heads = draw(st.booleans())
    for tokens in draw(st.lists(st.lists(words, min_size=min_size), max_size=4)):
        size = {"min_size": len(tokens), "max_size": len(tokens)}
        heads = draw(st.lists(st.none() | st.integers(0, 9), **size))
        keys = st.sampled_from(["document", "text", "sent_id"])
        sentence = Sentence(
            tokens,
            domain=draw(st.sampled_from([None, "news", "a b"])),
            extras={"head": heads} if with_heads else None,
            meta=draw(st.dictionaries(keys, st.sampled_from(["x", "a = b", "y\tz"]))),
        )
        X.append(sentence)
        y.append(draw(st.lists(tags, **size)))
    return X, y


def write(kind, path, *args, **options):
    getattr(io, f"write_{kind}")(path, *args, **options)


def assert_reads_back(kind, path, X, y):
    extras = list(X[0].extras) if X else []
    new_X, new_y = getattr(io, f"read_{kind}")(path, extras=extras)
    assert (new_X, new_y) == (X, y)
    for old, new in zip(X, new_X, strict=True):
        assert (new.domain, new.extras, new.meta) == (old.domain, old.extras, old.meta)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("written")


@pytest.mark.parametrize("kind", COLUMN_FORMATS)
@given(corpus=corpora(words, tags), name=st.sampled_from(["a", "a.gz"]))
def test_columns_read_back_unchanged(folder, kind, corpus, name):
    write(kind, folder / name, *corpus)
    assert_reads_back(kind, folder / name, *corpus)


@given(corpus=corpora(anything, any_tags, min_size=0))
def test_jsonl_reads_anything_back_unchanged(folder, corpus):
    write("jsonl", folder / "a", *corpus)
    assert_reads_back("jsonl", folder / "a", *corpus)


@pytest.mark.parametrize("kind", COLUMN_FORMATS)
@given(corpus=corpora(words | anything, tags | anything))
def test_any_text_reads_back_or_is_refused(folder, kind, corpus):
    (folder / "a").write_text("old")
    try:
        write(kind, folder / "a", *corpus)
    except ValueError:
        assert (folder / "a").read_text() == "old"
    else:
        assert_reads_back(kind, folder / "a", *corpus)


ODD = [
    *AWKWARD,
    *("", " ", "a ", "\f", "\r", "a\n", "\0", "\ufeffa", '""""', '","', '"a"', "a=b"),
    *("-DOCSTART-", "#end document", "# a = b", "# global.columns", "x\u2028y"),
    *("newdoc", "newdoc_id", "document", "language", "id a domain", "null"),
]


@pytest.mark.parametrize("kind", COLUMN_FORMATS)
@pytest.mark.parametrize("place", ["word", "tag", "extra", "key", "value", "fact"])
def test_anything_far_down_reads_back_or_is_refused(tmp_path, kind, place):
    extras = {"lemma": ["l"] * 10} if place == "extra" else {}
    top = Sentence(
        ["the", "dog", "saw", "a", "cat", "on", "the", "mat", "at", "noon"],
        extras=extras,
    )
    n_written = 0
    for odd in ODD:
        last = top.replace(
            tokens=[odd if place == "word" else "a", *top[1:]],
            extras={"lemma": [odd] * 10} if extras else {},
            meta={"key": {odd: "x"}, "value": {"document": odd, "a": odd}}.get(place),
            domain=odd if place == "fact" else None,
        )
        X = [top] * 200 + [last, top]
        y = [["N"] * 10] * 200 + [[odd if place == "tag" else "N"] * 10, ["N"] * 10]
        try:
            write(kind, tmp_path / "a", X, y)
        except ValueError:
            continue
        assert_reads_back(kind, tmp_path / "a", X, y)
        n_written += 1
    assert 10 < n_written < len(ODD)


def test_jsonl_keeps_what_is_not_a_number_and_refuses_dates(tmp_path):
    io.write_jsonl(tmp_path / "a", [Sentence(["a"], extras={"pause": [np.inf]})])
    X, _ = io.read_jsonl(tmp_path / "a", None, extras="pause")
    assert X[0].extras == {"pause": [np.inf]}
    with pytest.raises(ValueError, match="JSON has no date"):
        io.write_jsonl(tmp_path / "a", [Sentence(["a"], meta={"on": date.min})])


@pytest.mark.parametrize("odd", [np.nan, -np.inf, np.float32("nan"), 2**70, True])
def test_jsonl_keeps_odd_numbers_wherever_they_are(tmp_path, odd):
    extras = {"a": [1, odd], "b": [None, odd], "c": np.array([odd, odd])}
    meta = {"d": {"e": (odd, io.Markup(0, 1, "link"))}}
    io.write_jsonl(tmp_path / "a", [Sentence(["a", "b"], extras=extras, meta=meta)])
    [new], _ = io.read_jsonl(tmp_path / "a", None, extras=list(extras))
    found = [values[1] for values in new.extras.values()] + new.meta["d"]["e"][:1]
    assert list(map(str, found)) == [str(odd)] * 4
    assert new.meta["d"]["e"][1] == [0, 1, "link", None]


@pytest.mark.parametrize("kind", COLUMN_FORMATS)
def test_dicts_and_lists_make_no_comments(tmp_path, kind):
    meta = {"id": 1, "annotations": {"ann": ["N"]}, "markup": [(0, 1, "link")]}
    write(kind, tmp_path / "a", [Sentence(["a"], meta=meta)], [["N"]])
    X, _ = getattr(io, f"read_{kind}")(tmp_path / "a")
    assert X[0].meta == {"id": "1"}


def test_the_name_of_an_open_file_does_not_replace_it(tmp_path):
    with (tmp_path / "log").open("w") as log, pytest.raises(OSError, match="regular"):
        io.write_conll(f"/dev/fd/{log.fileno()}", [["a"]])


@pytest.mark.parametrize("kind", COLUMN_FORMATS)
@pytest.mark.parametrize(
    ("tokens", "tags", "message"),
    [
        (["a"], [{"N", "V"}], "Sentence 1 has the tag .*write_jsonl"),
        (["a"], [3], "Sentence 1 has the tag 3"),
        (["a"], ["_"], "read back as None"),
        (["a\tb"], ["N"], "Sentence 1 .* cannot hold a tab"),
        ([], [], "Sentence 1 is empty"),
        (["a"], [], "Sentence 1 has 1 tokens"),
    ],
)
def test_what_columns_cannot_hold_is_named(tmp_path, kind, tokens, tags, message):
    with pytest.raises(ValueError, match=message):
        write(kind, tmp_path / "a", [["ok"], tokens], [["N"], tags])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", FORMATS)
def test_untagged_text_reads_back(tmp_path, kind):
    write(kind, tmp_path / "a", [["New York"]])
    read = getattr(io, f"read_{kind}")
    assert read(tmp_path / "a", None) == ([["New York"]], None)


def test_comments_can_be_left_out(tmp_path):
    X = [Sentence(["a"], domain="news", meta={"id": 1})]
    io.write_conll(tmp_path / "a", X, [["O"]], comments=False)
    assert (tmp_path / "a").read_text() == "a\tO\n\n"


def test_the_conllu_package_reads_what_is_written(tmp_path):
    X = [Sentence(["Go", "on"], extras={"head": np.array([0, 1])}, meta={"id": 4})]
    io.write_conllu(tmp_path / "a", X, [["O", "B-X"]], column="ner")
    (sentence,) = conllu.parse((tmp_path / "a").read_text())
    words = [(word["form"], word["head"], word["skfort:ner"]) for word in sentence]
    assert words == [("Go", 0, "O"), ("on", 1, "B-X")]
    assert sentence.metadata["id"] == "4"


@pytest.mark.parametrize(
    ("kind", "name"), [("conll", "tag"), ("conllu", "upos"), ("jsonl", "tags")]
)
def test_tags_never_overwrite_an_extra(tmp_path, kind, name):
    with pytest.raises(ValueError, match=r"[Rr]ename"):
        write(kind, tmp_path / "a", [Sentence(["a"], extras={name: ["N"]})], [["V"]])


@pytest.mark.parametrize("kind", FORMATS)
def test_a_fact_in_meta_is_refused_with_advice(tmp_path, kind):
    with pytest.raises(ValueError, match=r"'language'.* in meta.*rename the key"):
        write(kind, tmp_path / "a", [Sentence(["a"], meta={"language": "x"})])


@pytest.mark.parametrize(
    "sentence",
    [Sentence(["a"], domain=["x"]), Sentence(meta={"a": 1j})],
    ids=["list as a fact", "complex number"],
)
def test_what_json_cannot_hold_is_named(tmp_path, sentence):
    with pytest.raises(ValueError, match="Sentence 1 cannot be written"):
        io.write_jsonl(tmp_path / "a", [["ok"], sentence])
    assert not list(tmp_path.iterdir())


@given(corpus=corpora(anything, any_tags, min_size=0))
def test_the_json_module_reads_what_is_written(folder, corpus):
    write("jsonl", folder / "a", *corpus)
    lines = (folder / "a").read_bytes().splitlines()
    assert [json.loads(line)["tokens"] for line in lines] == corpus[0]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(UnicodeError), io.write_atomically(tmp_path / "a") as file:
        file.writelines(["new" * 10_000, "\ud800"])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_links_and_permissions(tmp_path):
    (tmp_path / "a").touch(mode=0o600)
    (tmp_path / "link").symlink_to("a")
    io.write_conll(tmp_path / "link", [["a"]], [["O"]])
    assert (tmp_path / "a").read_text() == "a\tO\n\n"
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("kind", COLUMN_FORMATS)
def test_extras_never_slip_into_the_next_sentence(tmp_path, kind):
    X = [Sentence(["a", "b"], extras={"lemma": ["a", "b"]}) for _ in range(2)]
    X[1].append(X[0].pop())
    with pytest.raises(ValueError, match=r"Sentence 0 has 1 tokens.*'lemma'"):
        write(kind, tmp_path / "a", X)
