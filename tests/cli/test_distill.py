import gzip
import json
import os
import re
from pathlib import Path

import pytest
from sklearn.frozen import FrozenEstimator

from skfort import DistilledTagger, EncoderTagger, FastTagger, HMMTagger, SideData, load
from skfort.io import read_conll, read_conllu

LINE = "train news.conllu -o m --target tweets.conll --teacher"
PEOPLE = [f"{name}{end}" for name in ("An", "Bo", "Cy") for end in "abcdefghij"]


def test_a_saved_tagger_teaches_as_it_is(output, tagger):
    out = output(f"{LINE} MODEL")
    raw = read_conll("tweets.conll")[0]
    expected = DistilledTagger(FrozenEstimator(tagger))
    expected.fit(*read_conllu("news.conllu"), target=SideData(raw))
    assert load("m").predict(raw).tolist() == expected.predict(raw).tolist()
    assert f"agreement with the teacher is {expected.agreement_:.1%} (accuracy" in out


def test_the_method_is_the_student_and_raw_text_may_be_piped(output):
    line = "train news.conllu -o m --teacher MODEL --method hmm --target -"
    out = output(line, stdin="Stir the soup. It is hot.")
    assert isinstance(load("m").estimator_, HMMTagger)
    assert "learnt from 8 raw tokens" in out
    assert "too few to measure" in out


def test_an_encoder_is_fine_tuned_and_lends_its_vectors(output, tiny_encoder):
    names = ("student__max_features=99", "teacher__max_epochs=1", "random_state=2")
    settings = [f"--set={name}" for name in names]
    output(LINE, str(tiny_encoder), *settings)
    model = load("m", trusted=[tiny_encoder])
    assert (model.estimator_.max_features, model.estimator_.random_state) == (99, 2)
    assert isinstance(model.teacher, EncoderTagger)
    assert model.estimator_.encoder == str(tiny_encoder)


def test_the_student_and_the_teacher_are_methods_of_their_own(output, tiny_encoder):
    output("train news.conllu --method fast -o m")
    assert isinstance(load("m"), FastTagger)
    line = "train news.conllu --method encoder --set max_epochs=1 -o m"
    output(line, f"--set=model={tiny_encoder}")
    assert isinstance(load("m", trusted=[tiny_encoder]), EncoderTagger)


def test_a_saved_recognizer_teaches_a_recognizer(output):
    def write(name, people):
        records = [{"text": f"{p} left.", "label": [[0, 3, "PER"]]} for p in people]
        Path(name).write_text("\n".join(map(json.dumps, records)))

    write("many.jsonl", PEOPLE)
    write("few.jsonl", PEOPLE[:6])
    Path("raw.txt").write_text(" ".join(f"{p} left." for p in PEOPLE[6:]))
    output("train many.jsonl -o teacher")
    out = output("train few.jsonl --target raw.txt --teacher teacher -o m")
    assert re.search(r"agreement with the teacher is 100.0% \(span F1 on 3 ", out)
    assert load("m").tagger.teacher is None
    assert load("m").predict(["Cyj left."])[0][0].text == "Cyj"
    if Path("/dev/fd").is_dir():  # As a shell gives for <(command).
        reading, writing = os.pipe()
        with open(reading, "rb"):
            os.write(writing, Path("raw.txt").read_bytes())
            os.close(writing)
            line = f"train few.jsonl --target /dev/fd/{reading} --teacher teacher -o m"
            assert output(line) == out


def test_raw_text_may_be_saved_in_any_usual_way(output, error):
    text = "Stir the soup.\nIt is hot.\n"
    Path("a.txt").write_text(text)
    Path("b.txt").write_text(text, "utf-8-sig", newline="\r\n")
    Path("c.txt.gz").write_bytes(gzip.compress(text.encode()))
    Path("empty.txt").touch()
    line = "train news.conllu -o m --teacher MODEL --method most_frequent --target"
    assert "from 8 raw tokens" in output(f"{line} a.txt")
    for name in ("b.txt", "c.txt.gz"):
        first = load("m").predict([["Stir", "hot"]]).tolist()
        assert "from 8 raw tokens" in output(f"{line} {name}")
        assert load("m").predict([["Stir", "hot"]]).tolist() == first
    assert "empty.txt holds no sentence" in error(f"{line} a.txt empty.txt")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train news.conllu -o m --teacher MODEL", "nothing to distil on"),
        (f"{LINE} lost.skops", "lost.skops: No such file"),
        (f"{LINE} chunks.conll", "chunks.conll"),
        (f"{LINE} ./misspelt", "no folder './misspelt'"),
        (f"{LINE} MODEL --set student__max_features=0", "max_features must be"),
        (f"{LINE} m", "m would be overwritten"),
        (f"{LINE} MODEL --keystrokes logs", "cannot be combined with --keystrokes"),
        ("train chunks.conll -o m --target news.conllu --teacher MODEL", "other tags"),
    ],
)
def test_mistakes_are_named(error, line, message):
    assert message in error(line)
    assert not Path("m").exists()
