import os
import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skfort import (
    CRFTagger,
    EntityRecognizer,
    MultiTaskTagger,
    SideData,
    save,
)
from skfort.contrastive import AdjacentParser
from skfort.features import TokenFeatures
from skfort.io import FormatError
from skfort.persistence import UntrustedError
from skfort.taggers import MostFrequentTagger

spacy = pytest.importorskip("spacy")
pytest.importorskip("skfort.spacy.factory")

ROOT = Path(__file__).parents[2]
X = [["Ann", "left", "New", "York", "."], ["It", "rained", "."]] * 5
NAMES = [["B-PER", "O", "B-LOC", "I-LOC", "O"], ["O", "O", "O"]] * 5
POS = [["PROPN", "VERB", "PROPN", "PROPN", "PUNCT"], ["PRON", "VERB", "PUNCT"]] * 5
TEXT = "Ann left New York."


@pytest.fixture
def pipeline(tmp_path):
    def make(model, *before, **config):
        save(model, path := tmp_path / "model.skops")
        nlp = spacy.blank("en")
        for name in before:
            nlp.add_pipe(name)
        nlp.add_pipe("skfort", config={"model": str(path), **config})
        return nlp

    return make


@pytest.fixture(scope="module")
def tagger():
    return CRFTagger().fit(X, NAMES)


def entities(doc):
    return [(e.text, e.label_, e._.skfort_confidence) for e in doc.ents]


def recognizer(text, spans):
    pytest.importorskip("icu4py")
    return EntityRecognizer(cv=None).fit([text, "It rained."] * 9, [spans, []] * 9)


def test_a_span_tagger_sets_entities_with_their_confidences(pipeline, tagger):
    expected = [span[2:] for span in tagger.predict_spans(X[:1])[0]]
    for model in (tagger, make_pipeline(TokenFeatures(), CRFTagger()).fit(X, NAMES)):
        doc = pipeline(model)(TEXT)
        assert [(label, text, p) for text, label, p in entities(doc)] == expected
        assert [token.ent_iob_ for token in doc] == list("BOBIO")


def test_a_tagger_that_ignores_spans_gives_entities_without_confidence(pipeline):
    doc = pipeline(CRFTagger(scheme=None).fit(X, NAMES))(TEXT)
    assert entities(doc) == [("Ann", "PER", None), ("New York", "LOC", None)]


def test_a_batch_has_sentences_without_white_space(pipeline, tagger, monkeypatch):
    nlp, calls = pipeline(CRFTagger().fit(X, POS), "sentencizer"), []
    predict = CRFTagger.predict
    monkeypatch.setattr(
        CRFTagger, "predict", lambda m, X: calls.append(X) or predict(m, X)
    )
    texts = ["", " \n", " Ann  left New\nYork.\n\nIt rained.", "It rained."]
    docs = list(nlp.pipe(texts))
    assert calls == [[X[0], X[1], X[1]]]
    assert [t.pos_ for t in docs[2] if not t.is_space] == POS[0] + POS[1]
    assert {(t.tag_, t.pos_) for t in docs[2] if t.is_space} == {("_SP", "SPACE")}
    nlp = pipeline(tagger, "sentencizer")
    found = [[e.text for e in doc.ents] for doc in nlp.pipe(texts)]
    assert found == [[], [], ["Ann", "New\nYork"], []]
    assert not nlp("").ents


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["NOUN", "VERB"], ("NOUN", "NOUN", "")),
        (["NNS", "VBP"], ("NNS", "", "")),
        (["Case=Nom|Number=Plur", "_"], ("", "", "Case=Nom|Number=Plur")),
    ],
)
def test_tags_go_where_they_belong(pipeline, tags, expected):
    first, second = pipeline(MostFrequentTagger().fit([["a", "b"]], [tags]))("a b")
    assert (first.tag_, first.pos_, str(first.morph)) == expected
    assert not str(second.morph)


def test_the_setting_task_chooses_among_a_models_tasks(pipeline):
    pytest.importorskip("skorch")
    model = MultiTaskTagger(max_epochs=1, n_layers=1, hidden_size=4, char_size=0)
    model.fit(X, NAMES, auxiliary=SideData(X, POS))
    tags = [token.pos_ for token in pipeline(model, task="auxiliary")(TEXT)]
    assert tags == model.predict(X[:1], task="auxiliary")[0]
    with pytest.raises(ValueError, match="task must be one of"):
        pipeline(model, task="ner")(TEXT)


def test_nested_spans_are_all_kept_and_the_outermost_is_the_entity(pipeline):
    text = "Ask Oslo Bank now."
    model = recognizer(text, [(4, 13, "ORG"), (4, 8, "LOC")])
    doc, (outer, inner) = pipeline(model)(text), model.predict([text])[0]
    assert entities(doc) == [("Oslo Bank", "ORG", outer.confidence)]
    assert [span.text for span in doc.spans["skfort"]] == ["Oslo Bank", "Oslo"]
    assert doc.spans["skfort"].attrs["scores"] == [outer.confidence, inner.confidence]


def test_a_span_inside_a_token_is_widened_and_keeps_its_offsets(pipeline):
    doc = pipeline(recognizer("Ask Oslos bank.", [(4, 8, "LOC")]))("Ask Oslos bank.")
    assert [entity.text for entity in doc.ents] == ["Oslos"]
    assert doc.spans["skfort"].attrs["offsets"] == [[4, 8]]


def test_earlier_entities_and_blocked_tokens_are_kept(pipeline, tagger):
    nlp = pipeline(tagger, "entity_ruler")
    rule = {"label": "DUKE", "pattern": "York", "id": "york"}
    nlp.get_pipe("entity_ruler").add_patterns([rule])
    doc = nlp(TEXT)
    assert [(e.label_, e.id_) for e in doc.ents] == [("PER", ""), ("DUKE", "york")]
    assert [span.text for span in doc.spans["skfort"]] == ["Ann", "New York"]
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], blocked=[doc[:1]], default="missing")
    assert [e.text for e in nlp.get_pipe("skfort")(doc).ents] == ["New York"]
    assert doc[0].ent_iob_ == "B"


def test_evaluate_scores_the_entities(pipeline, tagger):
    nlp = pipeline(tagger)
    gold = {"entities": [(0, 3, "PER")]}
    scores = nlp.evaluate([spacy.training.Example.from_dict(nlp.make_doc(TEXT), gold)])
    assert (scores["ents_p"], scores["ents_r"]) == (0.5, 1)


@pytest.mark.parametrize(
    "model",
    [
        DummyClassifier().fit([[0]], [0]),
        AdjacentParser().fit(POS),
        TokenFeatures().fit(X),
        CRFTagger(),
    ],
    ids=repr,
)
def test_another_model_is_refused_by_name(pipeline, model):
    with pytest.raises(TypeError, match=f"cannot run this {type(model).__name__}"):
        pipeline(model)(TEXT)


def test_a_missing_or_foreign_file_is_named(tmp_path):
    (tmp_path / "notes.txt").write_text("No model.")
    for name, error in (("gone.skops", FileNotFoundError), ("notes.txt", FormatError)):
        nlp = spacy.blank("en")
        nlp.add_pipe("skfort", config={"model": str(tmp_path / name)})
        assert not hasattr(nlp.get_pipe("skfort"), "model")  # spaCy may ask for it.
        with pytest.raises(error, match=name):
            nlp(TEXT)
        with pytest.raises(error, match=name):
            nlp.to_bytes()


def test_a_saved_pipeline_needs_the_first_file_no_more(pipeline, tagger, tmp_path):
    nlp = pipeline(tagger)
    expected, original = entities(nlp(TEXT)), tmp_path / "model.skops"
    nlp.to_disk(tmp_path / "nlp")
    assert (tmp_path / "nlp/skfort/model.skops").read_bytes() == original.read_bytes()
    original.write_text("Something else.")
    blank = spacy.util.load_model_from_config(nlp.config)
    for copy in (
        spacy.load(tmp_path / "nlp"),
        blank.from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    ):
        assert entities(copy(TEXT)) == expected


def unchanged(X):
    return X


def test_trust_comes_from_the_caller_and_is_not_saved(pipeline, tmp_path):
    nlp = pipeline(
        make_pipeline(FunctionTransformer(unchanged), CRFTagger()).fit(X, NAMES)
    )
    with pytest.raises(
        UntrustedError, match=r"get_pipe\('skfort'\).trust\(.*unchanged"
    ):
        nlp(TEXT)
    nlp.get_pipe("skfort").trust(unchanged)
    assert len(nlp(TEXT).ents) == 2
    nlp.to_disk(tmp_path / "nlp")
    with pytest.raises(UntrustedError):
        spacy.load(tmp_path / "nlp")(TEXT)


SCRIPT = """
import sys, spacy
nlp = spacy.blank("en")
print({"skfort.corpus", "sklearn", "numba"} & set(sys.modules))
nlp.add_pipe("skfort", config={"model": sys.argv[1]})
nlp("Warm.")
docs = nlp.pipe(["Ann left New York."] * 4, n_process=2, batch_size=1)
print({(e.text, e._.skfort_confidence > 0.5) for d in docs for e in d.ents[:1]})
"""


def test_the_entry_point_is_light_and_works_in_two_processes(tagger, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    target = project["entry-points"]["spacy_factories"]["skfort"]
    (info := tmp_path / "skfort-0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: skfort\nVersion: 0\n")
    (info / "entry_points.txt").write_text(f"[spacy_factories]\nskfort = {target}\n")
    save(tagger, path := tmp_path / "model.skops")
    env = {**os.environ, "PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"}
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, path], env=env, text=True, capture_output=True
    )
    assert result.stdout == "set()\n{('Ann', True)}\n", result.stderr
