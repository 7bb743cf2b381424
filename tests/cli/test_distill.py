import json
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
    output(LINE, str(tiny_encoder), "--set=teacher__max_epochs=1")
    model = load("m", trusted=[tiny_encoder])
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


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train news.conllu -o m --teacher MODEL", "nothing to distil on"),
        (f"{LINE} lost.skops", "lost.skops: No such file"),
        (f"{LINE} chunks.conll", "chunks.conll"),
        (f"{LINE} m", "m would be overwritten"),
        (f"{LINE} MODEL --keystrokes logs", "cannot be combined with --keystrokes"),
        ("train chunks.conll -o m --target news.conllu --teacher MODEL", "other tags"),
    ],
)
def test_mistakes_are_named(error, line, message):
    assert message in error(line)
    assert not Path("m").exists()
