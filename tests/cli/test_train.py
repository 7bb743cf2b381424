from pathlib import Path

import pytest

from skfort import ContrastiveTagger, CRFTagger, DomainRobustTagger, SideData, load
from skfort.io import read_conll, read_conllu


def same_tags(model, expected):
    X, _ = read_conll("chunks.conll")
    return model.predict(X).tolist() == expected.predict(X).tolist()


def test_the_saved_model_is_the_librarys(output):
    assert output("train news.conllu tweets.conll -o m") == ""
    (X, y), (more_X, more_y) = read_conllu("news.conllu"), read_conll("tweets.conll")
    assert same_tags(load("m"), CRFTagger().fit(X + more_X, y + more_y))


def test_any_parameter_can_be_set(output):
    settings = "l2=1e-2 solver=lbfgs scheme=none features=TokenFeatures() max-iter=3"
    options = [f"--set={pair}" for pair in [*settings.split(), "features__window=1"]]
    output("train - -o m", *options, stdin=Path("tweets.conll").read_bytes())
    model = load("m")
    assert (model.l2, model.solver, model.scheme) == (0.01, "lbfgs", None)
    assert (model.max_iter, model.features.window) == (3, 1)


def test_a_target_is_adapted_to_without_its_tags(output):
    output("train news.conllu --target tweets.conll -o m")
    target = SideData(read_conll("tweets.conll")[0])
    expected = DomainRobustTagger().fit(*read_conllu("news.conllu"), target=target)
    assert same_tags(load("m"), expected)


def test_a_dictionary_and_raw_text_suffice(output):
    words = "the DET,tree NOUN,grows VERB,she PRON,leaves NOUN,leaves VERB"
    Path("words.tsv").write_text(words.replace(" ", "\t").replace(",", "\n"))
    Path("a.txt").write_text(
        "the tree grows\n\nshe grows the tree\n\nshe leaves the leaves"
    )
    output("train a.txt --dictionary words.tsv -o m")
    assert isinstance(load("m"), ContrastiveTagger)
    out = output("tag -m m", stdin="she leaves the leaves")
    assert out.split()[1::2] == ["PRON", "VERB", "DET", "NOUN"]


def test_keystrokes_are_a_second_task(output):
    pytest.importorskip("torch")
    keys = [key for word in ["we", "go", "on", "now"] * 3 for key in [*word, "space"]]
    rows = [f"{key},{at * 200},{at * 200 + 60}" for at, key in enumerate(keys)]
    Path("log.csv").write_text("\n".join(["key,onset,release", *rows]))
    output(
        "train chunks.conll --keystrokes log.csv --log-column press=onset -o m "
        "--set n_layers=1 --set max_epochs=1 --set labeler__scheme=threshold"
    )
    assert "B-short" in load("m").tasks_["pauses"]


@pytest.mark.parametrize("path", ["missing/m", ".", "-", "news.conllu", "m.gz"])
def test_a_bad_output_is_refused_before_the_fit(error, path, monkeypatch):
    monkeypatch.setattr(CRFTagger, "fit", lambda *_: pytest.fail("It was fitted."))
    assert path in error("train news.conllu -o", path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set l3=1", "no parameter 'l3', only all_possible_states"),
        ("--set l2", "NAME=VALUE"),
        ("--set l2=-1", "l2 must be"),
        ("--set features=open('x','w')", "'open' is not an skfort estimator"),
        ("--method svm", "The methods are crf"),
        ("--method crf --target tweets.conll", "no use for --target"),
        ("--column gloss", "no column 'gloss'"),
        ("--column xpos", "'xpos' of news.conllu holds no tag"),
        ("--method ContrastiveParser", "is not a method"),
        ("--format text", "no tags if read with --format text"),
        ("--target tweets.conll --target-format conllu", "--target-format conll."),
        ("--target tweets.conll --target-token-column 9", "no column 9"),
    ],
)
def test_mistakes_are_named(error, options, message):
    assert message in error(f"train news.conllu -o m {options}")
    assert not Path("m").exists()


def test_an_unclear_column_is_asked_for_in_the_commands_terms(error):
    Path("heads.conll").write_text("Dogs NOUN 2\nbark VERB 0\n")
    message = error("train heads.conll -o m")
    assert "Choose one with --column." in message
    assert "1: ['NOUN', 'VERB']" in message


def test_a_warning_is_one_line(skfort):
    status, _, err = skfort("train news.conllu --method robust -o m")
    assert (status, err.count("\n")) == (0, 1)
    assert err.startswith("skfort: warning: No target was given")
    assert "Give one with --target FILE." in err


def test_quoted_text_is_not_taken_for_an_option(error):
    Path("heads.conll").write_text("Dogs format=x 2\nbark read_jsonl 0\n")
    assert "['format=x', 'read_jsonl']" in error("train heads.conll -o m")


def test_advice_on_a_target_names_the_targets_own_option(error):
    Path("heads.conll").write_text("Dogs NOUN 2\nbark VERB 0\n")
    message = error("benchmark news.conllu --target heads.conll")
    assert "Choose one with --target-column." in message
