"""How the tiny models in ``format_*`` were made. Run it to write the missing ones.

    python tests/persistence/recipes.py            # Write the missing ones.
    python tests/persistence/recipes.py CRF        # Write these again.

Users' files are like these. So once a release has gone out, make the code read the
old file, and do not write it again.
"""

import json
import os
import re
import runpy
import sys
from collections import Counter, OrderedDict, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn_crfsuite import CRF

import skfort
from skfort import (
    Sentence,
    SideData,
    benchmark,
    contrastive,
    crfsuite,
    features,
    metrics,
    model_selection,
    multilingual,
    multitask,
    neural,
    signals,
    taggers,
)
from skfort import adaptation as adapt
from skfort.adaptation._robust_encoder import HiddenLayerCRF
from skfort.corpus import TokenMatrix, build_dictionary, object_array
from skfort.datasets import load_keystrokes, load_sample

FOLDER = Path(__file__).resolve().parent / "format_1"
ENCODER = "encoder"  # A folder there, named as it is seen from there.
NEWEST = FOLDER.with_name("format_2")


def stored(name, suffix=".skops"):
    """Return a model's file, which is in the format of the time when it was made."""
    old = FOLDER / f"{name}{suffix}"
    return old if old.exists() else NEWEST / old.name


class Data(NamedTuple):
    """What to fit on, and what to predict or transform."""

    X: Any
    y: Any
    new: Any
    params: Any = None

    def and_target(self, name="target", side=None):
        return self._replace(
            params={name: SideData(self.new if side is None else side)}
        )


def _sample(task, rows):
    X, y = load_sample(task)
    return Data(X[rows], y[rows], X[3::70])


def _grid():
    X, y = [], []
    for start, task, language in [
        (0, "pos", "eng"),
        (1, "pos", "dan"),
        (2, "chunk", "eng"),
    ]:
        sentences, tags, *_ = _sample(task, slice(start, None, 70))
        X += [sentence.replace(language=language) for sentence in sentences]
        y += tags
    return Data(X, y, [s.replace(language="dan") for s in CHUNKS.new] + POS.new)


def _rows():
    numbers = np.sin(np.arange(180.0).reshape(90, 2) ** 2).round(3)
    return Data(numbers[:60], numbers[:60, 0] > 0, numbers[60:] + 0.5).and_target()


def _documents():
    things = ["soup", "bread", "film", "song", "book", "game"]
    X = [f"a {word} {thing}" for thing in things for word in ("fine", "dull")]
    return Data(X, ["good", "bad"] * 6, ["fine tea", "dull tea", "a fine day"])


def _timed(name):
    times = [[(37 * i + 11 * len(w)) % 700 for i, w in enumerate(s)] for s in POS.X]
    X = [s.replace(extras={name: t}) for s, t in zip(POS.X, times, strict=True)]
    return Data(X, None, X[:2])


def _few():
    return features.TokenFeatures(prefixes=0, suffixes=2, window=0)


def _crf():
    return taggers.CRFTagger(features=_few())


def _vectors():
    words = ["the", "a", "to", "and", "in", "."]
    return {word: [len(word), ord(word[0]) % 5] for word in words}


POS, CHUNKS = _sample("pos", slice(0, None, 34)), _sample("chunk", slice(0, None, 34))
GRID, ROWS, DOCUMENTS = _grid(), _rows(), _documents()
ONE = _sample("pos", slice(0, 1)).and_target(side=[["luv", "it"]])
WORDS = POS._replace(y=None)
TAGS = Data(POS.y, None, POS.y[:3])
LOGS = Data(load_keystrokes()[:1], None, load_keystrokes()[:1])
ASKED = [
    {"question": f"Who {v}?", "context": "Ann sang, Bo ran."} for v in ("sang", "ran")
]
QUESTIONS = Data(ASKED, ["Ann", "Bo"], ASKED)
EVENTS = [
    {"premise": "cats ran", "choice1": "a dog", "choice2": "mats", "question": question}
    for question in ("cause", "effect")
]
CHOICES = Data(EVENTS, [0, 1], EVENTS)
OPINIONS = signals.merge_annotations(
    [[["N", "V"]], [["N", "N"]], [["V", "V"]]], [["a", "b"]]
)
VOTES = Data(OPINIONS, None, OPINIONS)
META = {"markup": [(1, 2, "link")], "linked": [["we", "met", "Jaxx"]]}
PAGE = Sentence(["omg", "Jaxx"], meta=META)
PAGES = Data([["we", "met", "Ann"]] * 3, [["O", "O", "B-PER"]] * 3, [PAGE])
DICTIONARY = build_dictionary(POS.X, POS.y)
TYPOLOGY = pd.DataFrame([[1, 0.0], [1, 0.2]], ["eng", "dan"], ["S_SVO", "S_SOV"])
NET = {"word_size": 4, "char_size": 2, "hidden_size": 4, "n_layers": 1, "max_epochs": 3}
HEADS = {"features": _few(), "max_epochs": 3}

# Each is an estimator and its data. A file is named after its recipe.
RECIPES = {
    type(estimator).__name__: (estimator, data)
    for estimator, data in [
        (adapt.ClassifierRatio(), ROWS.and_target(side=ROWS.X / 4)),
        (adapt.DistilledTagger(_crf(), _crf()), POS.and_target()),
        (adapt.DomainRobustTagger(), ONE),
        (adapt.FeatureAugmenter(_few()), POS),
        (adapt.ImportanceWeightedAdapter(_crf()), POS.and_target()),
        (adapt.ImportanceWeightedSearchCV(LogisticRegression(), {"C": [1, 9]}), ROWS),
        (adapt.KLIEP(), ROWS),
        (adapt.KMM(), ROWS),
        (adapt.LabelShiftAdapter(LogisticRegression()), ROWS),
        (adapt.RuLSIF(), ROWS),
        (benchmark.ReferenceCRF(), CHUNKS),
        (contrastive.AdjacentParser(), TAGS),
        (contrastive.ContrastiveParser(max_iter=3), TAGS),
        (contrastive.ContrastiveTagger(DICTIONARY, features=_few(), ngram=2), WORDS),
        (features.DictFeatures(), Data([[{"a": "x", "n": 2}]], None, [[{"n": 3}]])),
        (features.DistributionalFeatures(n_components=2, n_clusters=[2]), WORDS),
        (features.EncoderFeatures(ENCODER, precision="float32"), WORDS),
        (features.SpellingNormalizer(), WORDS._replace(new=[["THE", "theee", "u"]])),
        (features.SubwordVectorFeatures(ENCODER, n_components=3), WORDS),
        (features.TokenFeatures(), WORDS),
        (features.TokenUnion([("a", _few()), ("b", _few())]), WORDS),
        (features.WordVectorFeatures(_vectors()), WORDS),
        (
            multilingual.FactorizedZeroShotClassifier(
                latent_size=2, hidden_size=2, typology=TYPOLOGY, **HEADS
            ),
            GRID,
        ),
        (multilingual.KneserNeyLM(order=2), WORDS),
        (multilingual.LargestSourceClassifier(**HEADS), GRID),
        (multilingual.MetaLearningAnswerer(**HEADS), QUESTIONS),
        (multilingual.MetaLearningTagger(**HEADS), CHUNKS),
        (multilingual.NearestSourceClassifier(typology=TYPOLOGY, **HEADS), GRID),
        (multilingual.SharedHeadClassifier(**HEADS), GRID),
        (
            multilingual.UniversalPriorLM(
                hidden_size=2, embedding_size=2, max_epochs=1
            ),
            WORDS,
        ),
        (multitask.KeystrokeMTLChunker(**NET), CHUNKS.and_target("keystrokes", LOGS.X)),
        (
            multitask.MultiTaskTagger(**NET),
            CHUNKS.and_target("auxiliary", {"pos": POS[:2]}),
        ),
        (neural.BiLSTMTagger(**NET), CHUNKS),
        (neural.CausalChoiceClassifier(ENCODER, rank=1, precision="float32"), CHOICES),
        (
            neural.EncoderTagger(ENCODER, rank=1, max_epochs=2, precision="float32"),
            CHUNKS,
        ),
        (
            neural.FineTunedFeatures(
                ENCODER, rank=1, max_epochs=2, precision="float32"
            ),
            CHUNKS,
        ),
        (signals.DawidSkene(), VOTES),
        (signals.DictionaryLabeler(DICTIONARY), POS),
        (signals.GazeLabeler(), _timed("total_time")),
        (signals.KeystrokeReplay(), LOGS),
        (signals.LabelModel(), VOTES),
        (signals.MajorityVote(), VOTES),
        (signals.MarkupBrackets(), PAGES),
        (signals.MarkupLabeler(), PAGES),
        (signals.PauseLabeler(), _timed("pause")),
        (signals.ProjectionLabeler(_crf()), PAGES),
        (taggers.BalancedSelfTrainingClassifier(n_rounds=1), DOCUMENTS.and_target()),
        (taggers.CRFTagger(), CHUNKS),
        (taggers.HMMTagger(DICTIONARY, max_iter=3), WORDS),
        (taggers.MostFrequentTagger(), POS),
        (taggers.SelfTrainingTagger(_crf()), POS.and_target()),
        (taggers.TokenClassifier(MultinomialNB(), features=_few()), POS),
        (taggers.TriTrainingClassifier(n_rounds=1), DOCUMENTS.and_target()),
        (taggers.TriTrainingTagger(_crf()), POS.and_target()),
    ]
}
AGES = [[{"age": 18.0 + 7 * i % 70} for i in range(start, 80, 8)] for start in range(8)]
RECIPES["Whitening"] = (
    taggers.CRFTagger(),
    Data(AGES, [[str(token["age"] > 65) for token in row] for row in AGES], AGES[:1]),
)
STORY = [skfort.Sentence(words, meta={"document": 1}) for words in CHUNKS.X]
RECIPES["FastTagger"] = (
    taggers.FastTagger(ENCODER, max_features=200),
    Data(STORY, CHUNKS.y, STORY[:2]),
)
RECIPES["CalibratedTagger"] = taggers.CalibratedTagger(_crf()), CHUNKS
RECIPES["IncompleteLabelTagger"] = skfort.IncompleteLabelTagger(_crf()), CHUNKS
NESTED = [(0, 12, "ORG"), (8, 12, "LOC")]
RECIPES["EntityRecognizer"] = (
    skfort.EntityRecognizer(_crf()),
    Data(["Bank of Oslos grew."] * 6, [NESTED] * 6, ["The Bank of Oslos fell."]),
)
SOURCES = [
    ("food", signals.GazetteerLabeler({"NP": ["the", "a cup"]})),
    ("ends", signals.RegexLabeler({r"[.!]": "END"})),
]
RECIPES["GazetteerLabeler"] = SOURCES[0][1], CHUNKS
RECIPES["RegexLabeler"] = SOURCES[1][1], CHUNKS
RECIPES["SourceAnnotator"] = signals.SourceAnnotator(SOURCES), CHUNKS
RECIPES["SourceFeatures"] = signals.SourceFeatures(SOURCES), CHUNKS
RECIPES["WeakTagger"] = skfort.WeakTagger(SOURCES[:1], _crf()), CHUNKS
PAIRS = [(list(words), [word[::-1] for word in words]) for words in POS.X]
RECIPES["WordAligner"] = signals.WordAligner(), Data(PAIRS, None, PAIRS)
TRANSLATED = [(list(words), [f"{word}o" for word in words]) for words in POS.X]
RECIPES["ParallelTextTagger"] = (
    skfort.ParallelTextTagger(_crf(), _crf()),
    POS.and_target("parallel", TRANSLATED),
)
RECIPES["ContextClassifier"] = (
    contrastive.ContrastiveTagger(
        {word: {"NOUN": 3, "VERB": 1} for word in WORDS.X[0][:2]} | {".": "PUNCT"},
        features=_few(),
        context_features=_few(),
        ngram=2,
    ),
    WORDS,
)
RECIPES["CRF"] = make_pipeline(_few(), features.ToDicts(), crfsuite.CRF()), POS
MANY = _sample("pos", slice(0, None, 6))
ANALYSES = [
    [
        (tag, f"Last={word[-1]}", word.lower().rstrip("s"))
        for word, tag in zip(*row, strict=True)
    ]
    for row in zip(MANY.X, MANY.y, strict=True)
]
RECIPES["MultiColumnTagger"] = (
    skfort.MultiColumnTagger(estimator=_crf()),
    MANY._replace(y=ANALYSES),
)
RECIPES["PackedCRF"] = taggers.CRFTagger(), CHUNKS
RECIPES["ToDicts"] = make_pipeline(_few(), features.ToDicts(), CRF()), POS
RECIPES["HiddenLayerCRF"] = (
    make_pipeline(features.WordVectorFeatures(_vectors()), HiddenLayerCRF()),
    POS,
)
RECIPES["GridSearchCV"] = (
    GridSearchCV(
        make_pipeline(_few(), taggers.CRFTagger()),
        {"crftagger__l2": [0.1, 1]},
        scoring=metrics.span_f1_scorer,
        cv=model_selection.LeaveOneDomainOut(),
    ),
    CHUNKS,
)


def common_values():
    """Return a value of each form that the file format has."""
    table = pd.DataFrame(
        {
            "word": pd.array(["a", None], "string"),
            "tag": pd.Categorical(["N", None], ["V", "N"], ordered=True),
            "count": pd.array([1, None], "Int64"),
            7: [0.5, np.nan],
            "text": ["nan", "b"],
            "tags": [{"N"}, pd.NA],
        },
        pd.MultiIndex.from_tuples([("pos", "nan"), ("ner", "eng")], names=["t", "l"]),
    )
    table.attrs["source"] = "made up"
    return [
        [None, True, 2**70, -0.0, float("inf"), "\ud83d\x00é", b"\xff", (1, [2])],
        {1: "a", "1": "b", False: "c", None: "d", ("B", 2): frozenset("x")},
        {"kind": "same", "parts": {"N"}},
        [OrderedDict(b=1, a=2), Counter("aab"), defaultdict(set, {1: {2}})],
        [range(1, 9, 2), slice(None, 3), Path("a/b"), re.compile("a+", re.I)],
        [np.float32(0.1), np.int8(3), np.str_("s"), np.bool_(True), np.float64],
        [np.dtype("f4"), np.log1p, np.arange(6).reshape(2, 3).T],
        [object_array([["a"], ["b"]]), object_array([[1], 2]).reshape(2, 1)],
        np.ma.MaskedArray(["a", None], [False, True], object),
        [sparse.csr_array(np.eye(2)), sparse.csc_matrix(np.eye(2, 3))],
        SideData(
            [Sentence(["i"], domain="d", extras={"x": [1]}, meta={"n": 2})], [[0]]
        ),
        [table, TYPOLOGY, table["tag"], pd.Series({"a": {"N"}}, name="tags")],
        [stats.loguniform(0.1, 10), stats.randint(low=1, high=5)],
        [np.random.RandomState(3), np.random.default_rng(3)],
        [model_selection.DomainPairs(), model_selection.LeavePairsOut()],
    ]


def fit(estimator, data):
    """Return a fitted copy of an estimator."""
    return clone(estimator).fit(data.X, data.y, **(data.params or {}))


def answers(model, data):
    """Return what each of a model's methods makes of the new data, in plain values."""
    if isinstance(model, signals.WordAligner):  # It aligns only what it was fitted on.
        return {"get_links": [list(map(list, links)) for links in model.get_links()]}
    methods = ["predict", "predict_proba", "transform", "bits_per_character"]
    return {
        m: _plain(getattr(model, m)(data.new)) for m in methods if hasattr(model, m)
    }


def _plain(value):
    if isinstance(value, TokenMatrix):
        return _plain(value.to_matrix() @ np.cos(np.arange(value.n_features)))
    if isinstance(value, Sentence):
        return _plain(
            [" ".join(value), value.extras.get("label"), value.meta.get("brackets")]
        )
    if sparse.issparse(value):
        return _plain(value.toarray())
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _write_encoder():
    from transformers import BertConfig, BertModel

    tokenizer = runpy.run_path(FOLDER.parents[1] / "conftest.py")["_tokenizer"]("bert")
    config = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=4,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=4,
        max_position_embeddings=64,
    )
    BertModel(config).save_pretrained(ENCODER)
    tokenizer.save_pretrained(ENCODER)


def write(names):
    """Write the named models or, with no names, the missing ones."""
    os.chdir(FOLDER)
    if not Path(ENCODER).exists():
        _write_encoder()
    if not Path("values.skops").exists():
        skfort.save(common_values(), "values.skops")
    for name in names or [name for name in RECIPES if not stored(name).exists()]:
        if stored(name).parent != NEWEST:
            sys.exit(f"{name} is stored in an older format, and must stay as it is.")
        estimator, data = RECIPES[name]
        model = fit(estimator, data)
        text = json.dumps(answers(model, data))
        rounded = json.loads(text, parse_float=lambda number: round(float(number), 5))
        skfort.save(model, stored(name))
        stored(name, ".json").write_text(json.dumps(rounded) + "\n")
        print(f"{name}: {stored(name).stat().st_size} bytes")


if __name__ == "__main__":
    write(sys.argv[1:])
