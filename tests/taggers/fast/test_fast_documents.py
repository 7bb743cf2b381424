"""A name's type is told in one sentence of a document, and asked for in another."""

import pickle

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skfort import EntityRecognizer, FastTagger, Sentence, SideData, load, save
from skfort.cli import main
from skfort.corpus import flatten, passage_offsets
from skfort.io import (
    read_conll,
    read_conllu,
    read_html,
    read_jsonl,
    read_text,
    split_text,
)
from skfort.metrics import token_accuracy
from skfort.taggers import reads_documents, tag_stream

CUES = {"PER": "Mr", "LOC": "Visit"}


def stories(n, seed):
    random, X, y = np.random.default_rng(seed), [], []
    for number in range(n):
        name = "".join(random.choice([*"abcdefghijklmnop"], 6)).title()
        kind = ["PER", "LOC"][random.integers(2)]
        for words in (["We", "like", name, "."], [CUES[kind], name, "now", "."]):
            X.append(Sentence(words, meta={"document": number}))
            y.append([f"B-{kind}" if word == name else "O" for word in words])
    return X, y


X_NEW, Y_NEW = stories(60, 1)
TEXTS = [" ".join(flatten(X_NEW[i : i + 2])) for i in range(0, len(X_NEW), 2)]
KINDS = [tags[2][2:] for tags in Y_NEW[::2]]


@pytest.fixture(scope="module")
def tagger():
    return FastTagger().fit(*stories(1500, 0))


def share_right(kinds):
    return np.mean([found == kind for found, kind in zip(kinds, KINDS, strict=True)])


def test_the_rest_of_the_document_settles_a_name(tagger):
    assert share_right(tags[2][2:] for tags in tagger.predict(X_NEW)[::2]) > 0.8
    alone = tagger.predict([list(words) for words in X_NEW])
    assert share_right(tags[2][2:] for tags in alone[::2]) < 0.7
    assert token_accuracy(Y_NEW[1::2], alone[1::2]) == 1


def test_a_document_s_scores_do_not_depend_on_the_others(tagger):
    together = np.vstack(tagger.predict_proba(X_NEW))
    apart = [tagger.predict_proba(X_NEW[i : i + 2]) for i in range(0, len(X_NEW), 2)]
    np.testing.assert_allclose(np.vstack(flatten(apart)), together, atol=1e-5)


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (read_conll, "-DOCSTART- O\n\na O\n\nb O\n"),
        (read_conllu, "# newdoc id = x\n" + "1\ta\t_\tX\t_\t_\t_\t_\t_\t_\n\n" * 2),
        (read_jsonl, '{"tokens": ["a"], "tags": ["X"], "document": "x"}\n' * 2),
        (read_jsonl, '{"tokens": ["a"], "tags": ["X"], "document": 1}\n' * 2),
        (lambda path: [read_text(path)], "It rains. It pours."),
        (lambda path: [read_html(path)], "<p>It rains. It pours.</p>"),
    ],
)
def test_two_files_never_share_a_document(read, text, tmp_path):
    (path := tmp_path / "file").write_text(text)
    sentences = read(path)[0] + read(path)[0]
    assert passage_offsets(sentences).tolist() == [0, 2, 4]
    assert passage_offsets(pickle.loads(pickle.dumps(sentences))).tolist() == [0, 2, 4]
    assert passage_offsets([s.copy() for s in sentences]).tolist() == [0, 2, 4]


def test_a_document_s_name_is_a_plain_string_that_can_be_saved(tmp_path):
    (path := tmp_path / "file").write_text("-DOCSTART- O\n\na O\n\nb O\n")
    X, _ = read_conll(path)
    assert type(X[0].meta["document"]) is str
    save(SideData(X), tmp_path / "saved")
    assert [s.meta for s in load(tmp_path / "saved").X] == [{"document": "1"}] * 2


def test_the_search_for_a_reader_of_documents_passes_over_lists_of_data(tagger):
    class Names(list):
        def __iter__(self):
            raise AssertionError("The names were searched.")

    step = FunctionTransformer()
    step.names = Names([("Jaxx", "PER")])
    assert reads_documents(make_pipeline(step, tagger))


@pytest.mark.parametrize(("size", "n_jobs"), [(1, None), (7, 2), (64, None)])
def test_a_stream_gets_the_tags_of_one_call(tagger, size, n_jobs):
    X = [*X_NEW[:21], ["Alone"], *split_text(" ".join(TEXTS)), *X_NEW[21:]]
    batches = [[], *(X[i : i + size] for i in range(0, len(X), size)), []]
    tagged = list(tag_stream(make_pipeline(tagger), batches, n_jobs))
    assert [*map(len, tagged)] == [*map(len, batches)]
    assert flatten(tagged) == list(tagger.predict(X))


@pytest.mark.parametrize("format", ["conll", "text"])
def test_the_command_gives_the_tags_of_one_call(tagger, format, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("skfort.io._stream._pieces.CHUNK_SIZE", 50)
    save(tagger, "model")
    if format == "text":
        (tmp_path / "in").write_text(" ".join(TEXTS).replace(". ", ".\n"))
        X = read_text("in")
    else:
        rows = (text.replace(" ", "\n").replace(".", ".\n") for text in TEXTS)
        (tmp_path / "in").write_text("".join(f"-DOCSTART-\n\n{r}\n" for r in rows))
        X = X_NEW
    main(["tag", "in", "-m", "model", "--format", format, "-o", "out.conll"])
    assert read_conll("out.conll")[1] == list(tagger.predict(X))


def test_a_recognizer_reads_each_text_as_a_document():
    X, y = stories(1500, 0)
    texts = [" ".join(flatten(X[i : i + 2])) for i in range(0, len(X), 2)]
    spans = [
        [(at, at + 6, tags[2][2:]) for at in (8, text.rindex(text[8:14]))]
        for text, tags in zip(texts, y[::2], strict=True)
    ]
    recognizer = EntityRecognizer(FastTagger(), cv=None).fit(texts, spans)
    assert share_right(found[0].label for found in recognizer.predict(TEXTS)) > 0.8


def test_the_spacy_component_reads_each_doc_as_a_document(tagger, tmp_path):
    spacy = pytest.importorskip("spacy")
    import skfort.spacy.factory  # noqa: F401

    save(tagger, tmp_path / "model")
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    nlp.add_pipe("skfort", config={"model": str(tmp_path / "model")})
    assert share_right(doc.ents[0].label_ for doc in nlp.pipe(TEXTS)) > 0.8
