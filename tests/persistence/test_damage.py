import pickle
import struct
import zipfile
from zipfile import ZipFile

import numpy as np
import pytest
import skops.io
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import skfort
from skfort import CRFTagger, load, save
from skfort.io import FormatError
from skfort.persistence import _archive
from skfort.persistence._crfsuite import check_model

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def another_zip(path):
    with ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "hello")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_text("dogs N\n"), "not a model from skfort.save"),
        (lambda path: path.write_bytes(pickle.dumps(CRFTagger())), "like a pickle"),
        (lambda path: skops.io.dump(CRFTagger(), path), "plain skops"),
        (another_zip, "is a zip archive, but not a model"),
    ],
)
def test_a_foreign_file_is_named_for_what_it_is(write, message, path):
    write(path)
    with pytest.raises(FormatError, match=f"model.skops.*{message}"):
        load(path)


def test_the_file_records_its_versions_and_a_newer_one_is_refused(opened):
    archive = opened(CRFTagger())
    assert archive.header == {"format": 2, "skfort": skfort.__version__, "needs": []}
    archive.header = {"format": 3, "skfort": "9.0"}
    with pytest.raises(FormatError, match=r"format 3, from skfort '9\.0'.*Upgrade"):
        load(archive.write())


@reusing_fixtures
@given(st.floats(0.01, 0.999))
def test_a_truncated_file(recipes, path, share):
    whole = (recipes.FOLDER / "CRFTagger.skops").read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(FormatError, match="cut short"):
        load(path)


@reusing_fixtures
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(recipes, path, place, flips):
    source = recipes.FOLDER / "MostFrequentTagger.skops"
    content = bytearray(source.read_bytes())
    content[int(place * len(content))] ^= flips
    path.write_bytes(content)
    try:
        model = load(path)
    except FormatError:
        return
    expected = recipes.answers(load(source), recipes.POS)
    assert recipes.answers(model, recipes.POS) == expected


def test_a_zip_that_would_expand_too_far_is_refused_unread(path):
    save(CRFTagger(), path)
    content = bytearray(path.read_bytes())
    size_field = content.index(b"PK\x01\x02") + 24
    struct.pack_into("<I", content, size_field, 3 * 2**30)
    path.write_bytes(content)
    with pytest.raises(FormatError, match="expand to 3072 MiB, and the limit is 256"):
        load(path)


def test_other_compression_is_refused(path):
    save(CRFTagger(), path)
    with ZipFile(path, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("more", "0")
    with pytest.raises(FormatError, match="compressed by a method"):
        load(path)


def test_a_large_model_is_not_held_to_the_limit(again, monkeypatch):
    monkeypatch.setattr(_archive, "MAX_EXPANSION", 0)
    assert again([np.zeros(2**18)])[0].shape == (2**18,)


def shorter(array):
    return array[:-1]


def narrower(array):
    return array[..., :-1]


def larger(array):
    return array + 10_000


@pytest.mark.parametrize(
    ("recipe", "cls", "attribute", "change"),
    [
        ("CRFTagger", "CRFModel", "weights", shorter),
        ("CRFTagger", "CRFModel", "weights", narrower),
        ("CRFTagger", "CRFModel", "weights", np.asfortranarray),
        ("CRFTagger", "CRFModel", "weights", np.int8),
        ("CRFTagger", "CRFModel", "transitions", shorter),
        ("CRFTagger", "CRFModel", "plain_masks", shorter),
        ("CRFTagger", "ValueTable", "offsets", larger),
        ("CRFTagger", "ValueTable", "offsets", lambda a: np.r_[0, a[:0:-1], a[-1]]),
        ("CRFTagger", "ValueTable", "utf8", shorter),
        ("CRFTagger", "FeatureIndex", "keys", narrower),
        ("CRFTagger", "FeatureIndex", "keys", larger),
        ("FastTagger", "ByteRows", "codes", shorter),
        ("FastTagger", "ByteRows", "scales", shorter),
        ("FastTagger", "FastModel", "transitions", narrower),
        ("FastTagger", "FeatureIndex", "keys", shorter),
        ("BiLSTMTagger", "CRFModel", "transitions", narrower),
        ("SharedHeadClassifier", "CRFModel", "plain_masks", narrower),
        ("DictFeatures", "Vocabulary", "offsets", lambda a: np.r_[0, 0, a]),
        ("DistributionalFeatures", "DistributionalFeatures", "_habits", larger),
        ("DistributionalFeatures", "DistributionalFeatures", "clusters_", larger),
        ("SubwordVectorFeatures", "SubwordVectorFeatures", "_table", shorter),
        ("SubwordVectorFeatures", "SubwordVectorFeatures", "_table", narrower),
        ("SubwordVectorFeatures", "PieceCutter", "scores", shorter),
        ("SubwordVectorFeatures", "PieceCutter", "utf8", shorter),
        ("HMMTagger", "HMMTagger", "transitions_", shorter),
        ("HMMTagger", "HMMTagger", "emissions_", narrower),
        ("HMMTagger", "HMMTagger", "emissions_", lambda a: np.roll(a, 1, axis=1)),
        ("HMMTagger", "TagDictionary", "allowed", narrower),
        ("ContrastiveTagger", "ContrastiveTagger", "emissions_", np.zeros_like),
        ("ContrastiveParser", "ContrastiveParser", "arc_scores_", narrower),
        ("ContrastiveParser", "ContrastiveParser", "root_scores_", shorter),
        ("ReferenceCRF", "ReferenceCRF", "model_", lambda a: a[:-9]),
    ],
)
def test_an_array_that_does_not_fit(recipe, cls, attribute, change, opened):
    archive = opened(recipe)
    load(archive.write(), trusted=["encoder"])
    archive.change_array(archive.state(cls)[attribute], change)
    with pytest.raises(FormatError, match=r"do not fit together|twice|points outside"):
        load(archive.write(), trusted=["encoder"])


def test_a_fast_tagger_with_more_classes_than_scores(opened):
    archive = opened("FastTagger")
    parts = archive.state("FastTagger")["classes_"]["parts"]
    parts[0]["parts"][0] += 1
    parts.append("MORE")
    with pytest.raises(FormatError, match="do not fit together"):
        load(archive.write(), trusted=["encoder"])


def test_indices_that_point_outside(opened):
    union, counts = opened("TokenUnion"), opened("MostFrequentTagger")
    union.change_array(union.state("JoinedColumns")["numbers"]["parts"][0], larger)
    _, arrays, _ = counts.state("MostFrequentTagger")["frequencies_"]["parts"]
    counts.change_array(arrays["parts"][1], larger)
    words, crfsuite = opened(TfidfVectorizer().fit(["fine"])), opened("ToDicts")
    words.state("TfidfVectorizer")["vocabulary_"]["parts"]["fine"] = 10_000
    crfsuite.change_array(crfsuite.state("CRF")["modelfile"]["parts"][0], larger_bytes)
    for archive in (union, counts, words, crfsuite):
        with pytest.raises(FormatError, match=r"do not fit|must be <|points outside"):
            load(archive.write())


def larger_bytes(array):
    return np.r_[array[:48], array[48:] | 64]


@pytest.mark.parametrize(
    ("recipe", "cls", "attribute", "value"),
    [
        (
            "CRFTagger",
            "CRFTagger",
            "predict",
            {"kind": "name", "parts": ["builtins.list"]},
        ),
        ("CRFTagger", "CRFTagger", "_model", "weights"),
        ("CRFTagger", "AdaGrad", "_room", {"kind": "value", "parts": [0]}),
        ("GridSearchCV", "_Scorer", "_response_method", "set_params"),
        ("ToDicts", "CRF", "modelfile", "another.crfsuite"),
    ],
)
def test_an_attribute_that_fit_cannot_leave(recipe, cls, attribute, value, opened):
    archive = opened(recipe)
    archive.state(cls)[attribute] = value
    with pytest.raises(FormatError, match=f"{cls} do not fit"):
        load(archive.write())


def test_a_guess_without_any_tag_stops_before_the_lattice(opened):
    archive = opened("ContrastiveTagger")
    weights = archive.state("ContrastiveTagger")["_spelling_weights"]
    archive.change_array(weights, lambda array: array * np.nan)
    with pytest.raises(ValueError, match="not finite"):
        load(archive.write()).predict([["unseen"]])


def test_crfsuite_reads_every_changed_model_that_passes_the_check(recipes):
    model, random = (
        load(recipes.FOLDER / "ReferenceCRF.skops"),
        np.random.default_rng(0),
    )
    sound, n_refused = model.model_, 0
    for place in [*range(16, 48), *random.integers(len(sound), size=200)]:
        model.model_ = sound.copy()
        model.model_[place] ^= 64
        try:
            check_model(model.model_)
        except ValueError:
            n_refused += 1
            continue
        assert len(pickle.loads(pickle.dumps(model)).predict(recipes.CHUNKS.X)) == 6
    assert 50 < n_refused < 200
