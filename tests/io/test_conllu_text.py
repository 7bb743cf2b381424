from io import BytesIO

import pytest
from udtools.validator import Validator

from skfort.io import TagWriter, open_corpus, read_conllu, split_text, write_conllu
from skfort.io._stream import _pieces

TEXT = "Ann isn't\r\nhere (yet).  A hy\xadphen\xad too!\r\n\r\n我们去北京。好。\r\n"
SENTENCES = ["Ann isn't here (yet).", "A hyphen too!", "我们去北京。", "好。"]


def nouns(X):
    return [["NOUN"] * len(sentence) for sentence in X]


@pytest.fixture(params=["write_conllu", "TagWriter"])
def written(request, tmp_path, monkeypatch):
    path = tmp_path / "a.conllu"
    if request.param == "write_conllu":
        write_conllu(path, X := split_text(TEXT), nouns(X))
        return path
    monkeypatch.setattr(_pieces, "CHUNK_SIZE", 50)
    writer = TagWriter(output_format="conllu")
    with open_corpus(BytesIO(TEXT.encode()), "text") as corpus:
        parts = [writer.render(batch, nouns(batch.X)) for batch in corpus.batches()]
    assert len(parts) > 1
    path.write_text("".join(parts), "utf-8", newline="")
    return path


def test_raw_text_keeps_its_spacing_and_gets_numbered_sentences(written):
    X, _ = read_conllu(written, extras="misc")
    assert [sentence.meta for sentence in X] == [
        {"sent_id": str(number), "text": text}
        for number, text in enumerate(SENTENCES, 1)
    ]
    no = "SpaceAfter=No"
    assert X[0].extras["misc"] == [None, no, None, None, no, no, no, None]
    assert X[2].extras["misc"][-1] == no


def test_the_validator_of_universal_dependencies_accepts_the_text(written):
    # Level 2 checks the text against the forms, and also wants a tree.
    rows = [line.split("\t") for line in written.read_text("utf-8").split("\n")]
    for row in rows:
        if len(row) == 10:
            row[6:8] = ("0", "root") if row[0] == "1" else ("1", "dep")
    written.write_text("\n".join(map("\t".join, rows)), "utf-8", newline="")
    validator = Validator(lang="ud", level=2, output=None)
    assert validator.validate_files([str(written)]).passed()


def test_a_sentence_keeps_its_own_id_and_one_that_changed_gets_no_text(tmp_path):
    first, second = split_text("It rains. We stay.")
    first.meta["sent_id"] = "a"
    write_conllu(tmp_path / "a.conllu", [first, second.replace(tokens=["We"])])
    X, _ = read_conllu(tmp_path / "a.conllu", None)
    assert [s.meta for s in X] == [{"sent_id": "a", "text": "It rains."}, {}]
