"""The cases of `sweep.py` that are estimators or transformers.

Peers are imported where they are used, since some change global settings.
"""

import re
from functools import cache, partial
from itertools import cycle

import numpy as np
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sweep_inputs import FULL, MEDIUM, SMALL, Job, Peer, as_spans, case, treebanks

from skfort import (
    IncompleteLabelTagger,
    ParallelTextTagger,
    SideData,
    WeakTagger,
    adaptation,
    contrastive,
    datasets,
    features,
    io,
    model_selection,
    multilingual,
    multitask,
    neural,
    signals,
    taggers,
)
from skfort import crfsuite as drop_in_module
from skfort.benchmark import ReferenceCRF, reference_features
from skfort.corpus import batches, dilute_dictionary, flatten
from skfort.entities import EntityRecognizer

ENCODER = "FacebookAI/xlm-roberta-base"
STREAM_TOKENS = 2000
ONE_EPOCH = {"max_epochs": 1}


def tagged(text):
    return {"X": text.X, "y": text.y}


def untagged(text):
    return {"X": text.X}


def with_target(text):
    return dict(zip(("X", "y", "target"), text.halves, strict=True))


def estimator_case(estimator, given=tagged, sizes=FULL, uses=None, peers=None):
    """Register a fit on each text, and the `uses` of one fit on other text.

    `given` turns a text into the arguments of ``fit``, and `peers` turns it into a
    `Peer` for each job's label. Return a function that gives that one fit.
    """
    uses = uses or [m for m in ("predict", "transform") if hasattr(estimator, m)]

    @cache
    def fitted():
        return clone(estimator).fit(**given(treebanks()[1].first(sizes[1])))

    @case(type(estimator).__name__, sizes)
    def jobs(text):
        arguments, rivals = given(text), peers(text) if peers else {}
        label = "fit, one epoch" if hasattr(estimator, "max_epochs") else "fit"
        yield Job(label, lambda: clone(estimator).fit(**arguments), rivals.get("fit"))
        X = text.X if given is with_target else arguments["X"]
        for use in uses:
            yield Job(use, partial(getattr(fitted(), use), X), rivals.get(use))

    return fitted


# Features


def reference_dicts(text):
    return [reference_features(sentence) for sentence in text.X]


@cache
def vectorizer():
    return DictVectorizer().fit(flatten(reference_dicts(treebanks()[1])))


def vectorizers(dicts):
    peer, fitted = partial(Peer, "DictVectorizer", up_to=FULL[1]), vectorizer()
    return {
        "fit": peer(lambda: DictVectorizer().fit_transform(flatten(dicts()))),
        "transform": peer(lambda: fitted.transform(flatten(dicts()))),
    }


def ready_dicts(text):
    dicts = cache(partial(reference_dicts, text))
    if text.n_tokens < 2 * FULL[1]:  # Made here, so that the peer is not charged.
        dicts()
    return vectorizers(dicts)


estimator_case(
    features.TokenFeatures(),
    peers=lambda text: vectorizers(partial(reference_dicts, text)),
)
estimator_case(
    features.DictFeatures(),
    lambda text: {"X": reference_dicts(text)},
    peers=ready_dicts,
)
estimator_case(features.DistributionalFeatures())
estimator_case(features.SpellingNormalizer())
estimator_case(adaptation.FeatureAugmenter())
estimator_case(
    features.TokenUnion(
        [("a", features.TokenFeatures()), ("b", features.TokenFeatures(window=0))]
    )
)


@case("ToDicts")
def to_dicts(text):
    matrix = features.TokenFeatures().fit_transform(text.X)
    yield Job("transform", partial(features.ToDicts().fit_transform, matrix))


@case("WordVectorFeatures")
def word_vectors(text):
    words = list(treebanks()[1].dictionary)
    table = np.random.default_rng(0).normal(size=(len(words), 50))
    phi = features.WordVectorFeatures(dict(zip(words, table, strict=True)))
    yield Job("transform", partial(phi.fit(text.X).transform, text.X))


@case("SubwordVectorFeatures")
def subword_vectors(text):
    phi = features.SubwordVectorFeatures(ENCODER, window=0)
    yield Job("transform", partial(phi.fit(text.X).transform, text.X))


@case("EncoderFeatures", (100, 1_000, 3_000))
def encoder(text):
    from encoders import AutoModel, AutoTokenizer, plain_loop

    phi = features.EncoderFeatures(ENCODER, standardize=False, cache_size=0)
    parts = AutoTokenizer.from_pretrained(ENCODER), AutoModel.from_pretrained(ENCODER)
    loop = partial(plain_loop, *parts, [6, 7, 8], 1, text.words)
    run = partial(phi.fit(text.X).transform, text.X)
    yield Job("transform", run, Peer("transformers", loop, 1_000))


# Taggers


@cache
def reference():
    return ReferenceCRF().fit(**tagged(treebanks()[1]))


def crfsuite(text):
    peer = partial(Peer, "sklearn-crfsuite")
    return {
        "fit": peer(partial(ReferenceCRF().fit, text.X, text.y), FULL[1]),
        "predict": peer(partial(reference().predict, text.X)),
    }


def analysed(text):
    """Make up features and lemmas, which only some of the treebanks have."""
    rows = zip(text.X, text.y, strict=True)
    y = [
        [(t, f"Size={len(w) % 9}", w[:5]) for w, t in zip(*r, strict=True)]
        for r in rows
    ]
    return {"X": text.X, "y": y}


estimator_case(taggers.MultiColumnTagger(), analysed)


@cache
def fitted_on_dicts(module):
    text = treebanks()[1]
    return module.CRF(max_iterations=10).fit(reference_dicts(text), text.y)


@case("CRF", MEDIUM)
def drop_in(text):
    X, libraries = reference_dicts(text), (drop_in_module, sklearn_crfsuite)
    fits = [partial(m.CRF(max_iterations=10).fit, X, text.y) for m in libraries]
    tags = [partial(fitted_on_dicts(module).predict, X) for module in libraries]
    for label, (ours, theirs) in {"fit, 10 steps": fits, "predict": tags}.items():
        yield Job(label, ours, Peer("sklearn-crfsuite", theirs))


def stream(text):
    tagger = taggers.CRFTagger()
    for part in batches(text.offsets, STREAM_TOKENS):
        tagger.partial_fit(text.X[part], text.y[part])


@cache
def crf():
    return taggers.CRFTagger().fit(**tagged(treebanks()[1]))


@case("CRFTagger")
def crf_jobs(text):
    X, y, peers = text.X, text.y, crfsuite(text)
    yield Job("fit", lambda: taggers.CRFTagger().fit(X, y), peers["fit"])
    yield Job("predict", partial(crf().predict, X), peers["predict"])
    for use in ("predict_proba", "predict_n_best"):
        yield Job(use, partial(getattr(crf(), use), X))
    yield Job("partial_fit", partial(stream, text))
    exact = taggers.CRFTagger(solver="lbfgs", max_iter=10)
    yield Job("fit, 10 steps of L-BFGS", lambda: clone(exact).fit(X, y))
    pipeline = make_pipeline(features.TokenFeatures(), taggers.CRFTagger())
    search = GridSearchCV(pipeline, {"crftagger__l2": [0.1, 1]}, cv=2, refit=False)
    yield Job("search, 4 fits", partial(search.fit, X, y))


@case("FastTagger")
def fast_tagger(text):
    tagger = taggers.FastTagger()
    yield Job("fit", partial(tagger.fit, text.X, text.y))
    yield Job("predict", partial(tagger.predict, text.X))


@case("tag_stream")
def tag_stream(text):
    parts, tagger = [text.X[part] for part in batches(text.offsets, 50_000)], crf()
    yield Job("", lambda: sum(map(len, taggers.tag_stream(tagger, parts))))


@case("HMMTagger")
def hmm(text):
    from dictionary_speed import PEER_ROUNDS, hmmlearn_round

    X, dictionary = text.X, text.dictionary
    tagger = taggers.HMMTagger(dictionary, ngram=2, max_iter=PEER_ROUNDS)
    peer = Peer("hmmlearn", partial(hmmlearn_round, X, dictionary), FULL[1])
    yield Job(f"fit, {PEER_ROUNDS} rounds, bigrams", partial(tagger.fit, X), peer)
    tagger = taggers.HMMTagger(dictionary)
    yield Job("fit", partial(tagger.fit, X))
    yield Job("predict", partial(tagger.predict, X))


@case("ContrastiveTagger")
def contrastive_tagger(text):
    X, tagger = text.X, contrastive.ContrastiveTagger(text.dictionary, max_iter=5)
    yield Job("fit, 5 steps", partial(tagger.fit, X))
    yield Job("predict", partial(tagger.predict, X))
    # Keeping the words of the first hundredth leaves half of 1M tokens unlisted.
    poor = dilute_dictionary(text.dictionary, X, n_sentences=1 + len(X) // 100)
    tagger = contrastive.ContrastiveTagger(poor, max_iter=5)
    yield Job("fit, 5 steps, poor dictionary", partial(tagger.fit, X))
    yield Job("predict, poor dictionary", partial(tagger.predict, X))


def parser_text(text):
    X, _ = contrastive.parser_input(
        text.X, text.y, punctuation={"PUNCT"}, max_length=99
    )
    return {"X": X}


def reviews(text):
    documents, labels = text.reviews
    return {"X": documents[::2], "y": labels[::2], "target": SideData(documents[1::2])}


estimator_case(taggers.MostFrequentTagger())
estimator_case(taggers.TokenClassifier(SGDClassifier(max_iter=2, tol=None)))
estimator_case(taggers.SelfTrainingTagger(), with_target)
estimator_case(taggers.TriTrainingTagger(), with_target)
estimator_case(taggers.BalancedSelfTrainingClassifier(), reviews)
estimator_case(taggers.TriTrainingClassifier(), reviews)
estimator_case(contrastive.AdjacentParser(), parser_text)
estimator_case(contrastive.ContrastiveParser(), parser_text)


# Adaptation


def gaussians(text):
    """Return a row of ten numbers a token, half of them from a moved target."""
    chance = np.random.default_rng(0)
    X, target = (chance.normal(mean, 1, (text.n_tokens // 2, 10)) for mean in (0, 0.3))
    return {"X": X, "y": X[:, 0] > X[:, 1] ** 2, "target": SideData(target)}


def ratio_peers(method, library, up_to, text):
    from density_ratios import METHODS

    rows = gaussians(text)
    run = partial(METHODS[method][library], rows["X"], rows["target"].X)
    return {"fit": Peer(library, run, up_to)}


for ratio, *peer in [
    (adaptation.ClassifierRatio(), "classifier", "skada", FULL[2]),
    (adaptation.KLIEP(), "KLIEP", "skada", FULL[0]),
    (adaptation.RuLSIF(), "uLSIF", "densratio", FULL[0]),
    (adaptation.KMM(), "KMM", "skada", FULL[0]),
]:
    estimator_case(ratio, gaussians, peers=partial(ratio_peers, *peer))
estimator_case(adaptation.DistilledTagger(taggers.CRFTagger()), with_target)
estimator_case(adaptation.DomainRobustTagger(), with_target, peers=crfsuite)


def half_marked(text):
    rows = enumerate(as_spans(text.y))
    return {"X": text.X, "y": [y if row % 2 else ["O"] * len(y) for row, y in rows]}


def capitalised_words(text):
    documents = [" ".join(sentence) for sentence in text.X]
    found = (re.finditer(r"(?<= )[A-Z][a-z]+(?= )", line) for line in documents)
    return {
        "X": documents,
        "y": [[(*word.span(), "NAME") for word in row] for row in found],
    }


estimator_case(EntityRecognizer(), capitalised_words)
estimator_case(taggers.CalibratedTagger())
estimator_case(IncompleteLabelTagger(), half_marked)
estimator_case(adaptation.ImportanceWeightedAdapter(taggers.CRFTagger()), with_target)
estimator_case(adaptation.LabelShiftAdapter(LogisticRegression()), gaussians)
estimator_case(
    adaptation.ImportanceWeightedSearchCV(LogisticRegression(), {"C": [1, 9]}),
    gaussians,
)


# Signals


def annotations(text):
    return {who: text.slipped(who) for who in range(3)}


def annotated(text):
    return {"X": signals.merge_annotations(annotations(text), text.words)}


def linked(text):
    """Give each sentence a link on its first words, which leads to the one before."""
    X = [
        sentence.replace(
            meta={"markup": [(0, min(2, len(sentence)), "link")], "linked": [page]}
        )
        for sentence, page in zip(text.X, text.words[-1:] + text.words, strict=False)
    ]
    return {"X": X, "y": as_spans(text.y)}


def logs(text):
    return {"X": io.read_keystrokes(text.key_table)}


def sources(text):
    names = signals.GazetteerLabeler([" ".join(words[:2]) for words in text.X])
    return {"names": names, "numbers": signals.RegexLabeler({r"\d+": "NUMBER"})}


@case("WeakTagger")
def weak_tagger(text):
    tagger = WeakTagger([*sources(text).items()])
    yield Job("fit", partial(tagger.fit, text.X))
    yield Job("predict", partial(clone(tagger).fit(text.X).predict, text.X))


@case("ParallelTextTagger")
def parallel_text_tagger(text):
    pairs = SideData([(words, [word[::-1] for word in words]) for words in text.X])
    tagger = ParallelTextTagger()
    yield Job("fit", partial(tagger.fit, text.X, text.y, parallel=pairs))
    fitted = clone(tagger).fit(text.X, text.y, parallel=pairs)
    yield Job("predict", partial(fitted.predict, text.X))


@case("GazetteerLabeler")
def gazetteer_labeler(text):
    labeler = sources(text)["names"]
    yield Job("fit", labeler.fit)
    yield Job("predict", partial(labeler.predict, text.X))


@case("RegexLabeler")
def regex_labeler(text):
    yield Job("predict", partial(sources(text)["numbers"].fit().predict, text.X))


@case("SourceAnnotator")
def source_annotator(text):
    annotator = signals.SourceAnnotator([*sources(text).items()])
    yield Job("fit_transform", partial(annotator.fit_transform, text.X))


@case("SourceFeatures")
def source_features(text):
    transformer = signals.SourceFeatures([*sources(text).items()])
    yield Job("fit_transform", partial(transformer.fit_transform, text.X))


@case("DictionaryLabeler")
def dictionary_labeler(text):
    labeler = signals.DictionaryLabeler(text.dictionary)
    yield Job("fit_transform", partial(labeler.fit_transform, text.X))


@case("LabelModel")
def label_model(text):
    yield Job(
        "fit_predict", partial(signals.LabelModel().fit_predict, **annotated(text))
    )


@case("DawidSkene")
def dawid_skene(text):
    yield Job(
        "fit_predict", partial(signals.DawidSkene().fit_predict, **annotated(text))
    )


estimator_case(signals.MajorityVote(), annotated, uses=["predict"])
estimator_case(
    signals.WordAligner(), lambda text: {"X": [(s, s[::-1]) for s in text.X]}
)
estimator_case(signals.KeystrokeReplay(), logs)
estimator_case(signals.PauseLabeler(), lambda text: {"X": text.timed("pause")})
estimator_case(signals.GazeLabeler(), lambda text: {"X": text.timed("total_time")})
estimator_case(signals.MarkupLabeler(), linked)
estimator_case(signals.MarkupBrackets(), linked)
estimator_case(signals.ProjectionLabeler(taggers.CRFTagger()), linked)


# Networks and language models


def plain_lstm(text):
    from neural import plain_rate

    return {
        "fit": Peer("plain PyTorch", partial(plain_rate, text.X, text.y, 32), 10_000)
    }


def with_auxiliary(text):
    X, y, _ = text.halves
    other = text.X[1::2], as_spans(text.y[1::2])
    return {"X": X, "y": y, "auxiliary": SideData({"spans": other})}


def with_keystrokes(text):
    return {"X": text.X, "y": as_spans(text.y), "keystrokes": SideData(logs(text)["X"])}


def five_languages(text):
    """Deal the sentences to five languages, so that the smallest text has them all."""
    pairs = zip(text.X, cycle(("eng", "ind", "gle", "ell", "tur")))
    X = [sentence.replace(language=language) for sentence, language in pairs]
    return {"X": X, "y": text.y}


def questions(text):
    X, y = datasets.fetch_xquad()
    order = np.random.default_rng(0).permutation(len(X))
    ends = np.cumsum([len(context.split()) for context in X["context"].iloc[order]])
    chosen = order[: 1 + ends.searchsorted(text.n_tokens)]
    return {"X": X.iloc[chosen], "y": [y[row] for row in chosen]}


def causes(text):
    X, y = datasets.fetch_xcopa()
    n_items = text.n_tokens // 20  # An item has about this many words in its two pairs.
    return {"X": X[:n_items], "y": y[:n_items]}


estimator_case(
    neural.CausalChoiceClassifier(ENCODER, cache_size=0, **ONE_EPOCH),
    causes,
    (100, 1_000, 3_000),
)
estimator_case(neural.BiLSTMTagger(**ONE_EPOCH), sizes=MEDIUM, peers=plain_lstm)
estimator_case(
    neural.EncoderTagger(ENCODER, cache_size=0, **ONE_EPOCH), sizes=(100, 1_000, 3_000)
)
estimator_case(
    neural.FineTunedFeatures(ENCODER, cache_size=0, **ONE_EPOCH),
    sizes=(100, 1_000, 3_000),
)
estimator_case(multitask.MultiTaskTagger(**ONE_EPOCH), with_auxiliary, MEDIUM)
estimator_case(multitask.KeystrokeMTLChunker(**ONE_EPOCH), with_keystrokes, MEDIUM)
for network in (
    multilingual.SharedHeadClassifier,
    multilingual.LargestSourceClassifier,
    partial(multilingual.NearestSourceClassifier, typology=datasets.fetch_uriel()),
    multilingual.FactorizedZeroShotClassifier,
):
    estimator_case(network(**ONE_EPOCH), five_languages, MEDIUM)
meta_tagger = estimator_case(
    multilingual.MetaLearningTagger(**ONE_EPOCH), five_languages, MEDIUM
)
estimator_case(multilingual.MetaLearningAnswerer(**ONE_EPOCH), questions, MEDIUM)
estimator_case(multilingual.UniversalPriorLM(**ONE_EPOCH), untagged, SMALL, ["score"])
estimator_case(multilingual.KneserNeyLM(), untagged, uses=["score"])


@case("few_shot_scores", MEDIUM)
def few_shot_scores(text):
    data, options = five_languages(text), {"shots": (0, 1), "n_draws": 2}
    yield Job(
        "", partial(model_selection.few_shot_scores, meta_tagger(), **data, **options)
    )
