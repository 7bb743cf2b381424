"""The cases of `sweep.py` that are readers, writers, metrics, analyses or commands."""

import json
import os
import re
from contextlib import redirect_stdout
from functools import partial
from html import escape
from itertools import pairwise

import numpy as np
import pandas as pd
import reading
import scoring
import skops.io
from sweep_inputs import FULL, MEDIUM, Job, Peer, as_spans, case, treebanks
from sweep_models import annotated, annotations, crf

import skfort
from skfort import (
    adaptation,
    cli,
    contrastive,
    inspection,
    io,
    metrics,
    model_selection,
    signals,
)
from skfort.benchmark import benchmark, benchmark_report
from skfort.corpus import flatten, join_columns
from skfort.taggers import CRFTagger, HMMTagger, MostFrequentTagger

PARAGRAPH_SENTENCES = 5
VECTOR_SIZE = 50
NAME = re.compile(r"(?<=[a-z] )[A-Z]\w+(?: [A-Z]\w+)*")


class Keywords(dict):
    """Arguments to be passed by name."""


def function_case(function, given, peer=None, sizes=FULL):
    """Register a call on the arguments that `given` makes of a text.

    The last may be `Keywords`. The `peer`'s function takes the same arguments.
    """

    @case(function.__name__, sizes)
    def jobs(text):
        arguments = list(given(text))
        keywords = arguments.pop() if isinstance(arguments[-1], Keywords) else {}
        rival = peer and peer._replace(run=partial(peer.run, *arguments))
        yield Job("", partial(function, *arguments, **keywords), rival)


# Readers and writers


def written(writer, name, text):
    writer(text.folder / name, text.words, text.y)
    return [text.folder / name]


def paragraphs(text, spell=" ".join):
    starts = range(0, len(text.X) + PARAGRAPH_SENTENCES, PARAGRAPH_SENTENCES)
    return [" ".join(map(spell, text.X[a:b])) for a, b in pairwise(starts)]


def raw_text(text):
    return [text.file("raw.txt", (f"{block}\n" for block in paragraphs(text)))]


def page(text):
    def spell(words):
        return f"<a href=/a>{escape(words[0])}</a> {escape(' '.join(words[1:]))}"

    return [text.file("page.html", (f"<p>{p}</p>" for p in paragraphs(text, spell)))]


def markdown(text):
    def spell(words):
        return f"[{words[0]}](/a) {' '.join(words[1:])}"

    return [text.file("page.md", (f"{p}\n" for p in paragraphs(text, spell)))]


def entries(text):
    """Write a line a token, so that the common entries repeat."""
    pairs = zip(flatten(text.X), flatten(text.y), strict=True)
    return [text.file("words.dic", map("\t".join, pairs))]


def gazetteer(text):
    """Write the first two words of each sentence as a phrase."""
    phrases = (" ".join(filter(str.isalpha, words[:2])) for words in text.X)
    return [text.file("names.tsv", (f"{phrase}\tNAME" for phrase in phrases if phrase))]


def vectors(text):
    """Write a number a token."""
    table = np.random.default_rng(0).normal(
        size=(text.n_tokens // VECTOR_SIZE, VECTOR_SIZE)
    )
    rows = enumerate(table.round(5).tolist())
    return [text.file("words.vec", (f"w{i} {' '.join(map(str, r))}" for i, r in rows))]


def gaze(text):
    rows = [
        (index, *pair)
        for index, sentence in enumerate(text.timed("time"))
        for pair in zip(sentence, sentence.extras["time"], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["sentence_id", "word", "TRT"])
    table.round().to_csv(text.folder / "gaze.csv", index=False)
    return [text.folder / "gaze.csv"]


def annotators_files(text):
    paths = {who: text.folder / f"{who}.conll" for who in range(3)}
    for who, tags in annotations(text).items():
        io.write_conll(paths[who], text.words, tags)
    return [paths]


def parallel_files(text):
    return [text.file("lines.txt", map(" ".join, text.X))] * 2


def bibles(text):
    verses = (f"John\t1\t{n}\t{' '.join(words)}" for n, words in enumerate(text.X))
    return [text.file("bible.tsv", ["Book\tChapter\tVerse\tText", *verses])] * 2


def to_write(text):
    return text.folder / "written", text.words, text.y


def spans_to_write(text):
    documents = paragraphs(text)
    spans = [[(*m.span(), "NAME") for m in NAME.finditer(d)] for d in documents]
    return text.folder / "spans.jsonl", documents, spans


def span_file(text):
    arguments = spans_to_write(text)
    io.write_spans(*arguments)
    return arguments[:1]


def load_lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


for function, given, peer in [
    (io.read_conllu, lambda t: [t.conllu()], Peer("conllu", reading.conllu_parse)),
    (
        io.read_conll,
        partial(written, io.write_conll, "corpus.conll"),
        Peer("pandas", reading.pandas_read_csv),
    ),
    (
        io.read_jsonl,
        partial(written, io.write_jsonl, "corpus.jsonl"),
        Peer("pandas", reading.pandas_read_json),
    ),
    (io.write_conllu, to_write, Peer("conllu", reading.conllu_serialize)),
    (io.write_conll, to_write, Peer("pandas", reading.pandas_to_csv)),
    (io.write_jsonl, to_write, Peer("pandas", reading.pandas_to_json)),
    (io.read_spans, span_file, Peer("json", load_lines)),
    (io.write_spans, spans_to_write, None),
    (io.read_text, raw_text, None),
    (io.split_text, lambda text: ["\n\n".join(paragraphs(text))], None),
    (io.read_html, page, None),
    (io.read_markdown, markdown, None),
    (io.read_dictionary, entries, None),
    (io.read_gazetteer, gazetteer, None),
    (io.read_word_vectors, vectors, None),
    (io.read_parallel, parallel_files, None),
    (io.read_parallel_bible, bibles, None),
    (io.read_gaze, gaze, None),
    (io.read_keystrokes, lambda text: [text.key_table], None),
    (signals.read_annotations, annotators_files, None),
]:
    function_case(function, given, peer)


@case("open_corpus")
def open_corpus(text):
    def run():
        with io.open_corpus(path) as corpus:
            return sum(len(batch.X) for batch in corpus.batches())

    path = text.conllu()
    yield Job("", run, Peer("conllu", partial(reading.conllu_parse, path), FULL[1]))


@case("TagWriter")
def tag_writer(text):
    def run():
        writer = io.TagWriter()
        return sum(len(writer.render(batch, batch.y)) for batch in parts)

    with io.open_corpus(text.conllu()) as corpus:
        parts = list(corpus.batches(column="upos"))
    yield Job("", run)


@case("save")
def save(text):
    model, path = CRFTagger().fit(text.X, text.y), text.folder / "model.skops"
    peer = Peer("plain skops", partial(skops.io.dump, model, path))
    yield Job("a CRF", partial(skfort.save, model, path), peer)


@case("load")
def load(text):
    model, path = CRFTagger().fit(text.X, text.y), text.folder / "model.skops"
    skfort.save(model, path)
    skops.io.dump(model, plain := text.folder / "plain.skops")
    trusted = skops.io.get_untrusted_types(file=plain)
    peer = Peer("plain skops", partial(skops.io.load, plain, trusted))
    yield Job("a CRF", partial(skfort.load, path), peer)


# Metrics


def tags(text):
    return text.y, text.slipped(0)


def spans(text):
    return list(map(as_spans, tags(text)))


def entities(text):
    gold = spans_to_write(text)[2]
    return gold, [row[1:] for row in gold]


def heads(text):
    gold = [sentence.extras["head"] for sentence in text.X]
    return gold, contrastive.AdjacentParser().fit(text.y).predict(text.y)


def answers(text):
    return [[" ".join(sentence[start:]) for sentence in text.X] for start in (0, 1)]


def with_training_text(text):
    return *tags(text), Keywords(
        X=text.X, X_train=treebanks()[1].first(text.n_tokens).X
    )


def scoring_peer(name, task, up_to=FULL[-1]):
    return Peer(name, next(row[-1] for row in scoring.TASKS if row[0] == task), up_to)


seqeval = partial(Peer, "seqeval", up_to=FULL[1])
for function, given, peer in [
    (metrics.token_accuracy, tags, scoring_peer("sklearn-crfsuite", "token accuracy")),
    (metrics.tagging_score, tags, None),
    (metrics.span_f1, spans, scoring_peer("seqeval", "span F1")),
    (metrics.span_precision, spans, seqeval(scoring.seqeval.precision_score)),
    (metrics.span_recall, spans, seqeval(scoring.seqeval.recall_score)),
    (metrics.span_scores, spans, None),
    (metrics.entity_f1, entities, None),
    (metrics.tagging_report, spans, scoring_peer("seqeval", "report", FULL[1])),
    (metrics.bootstrap_interval, tags, scoring_peer("SciPy", "bootstrap interval")),
    (
        metrics.randomization_test,
        lambda text: [*tags(text), text.slipped(1)],
        scoring_peer("SciPy", "randomisation test", FULL[1]),
    ),
    (
        metrics.ambiguous_accuracy,
        lambda t: [*tags(t), Keywords(X=t.X, dictionary=t.dictionary)],
        None,
    ),
    (metrics.seen_accuracy, with_training_text, None),
    (metrics.unseen_accuracy, with_training_text, None),
    (
        metrics.unseen_word_rate,
        lambda t: [t.X, Keywords(X_train=treebanks()[1].first(t.n_tokens).X)],
        None,
    ),
    (
        metrics.column_scores,
        lambda t: [join_columns([y, y, t.X]) for y in tags(t)],
        None,
    ),
    (metrics.scores_by_pair, lambda t: [*tags(t), Keywords(X=t.X)], None),
    (
        metrics.align_predictions,
        lambda t: [*tags(t), Keywords(X_true=t.X, X_pred=t.X)],
        None,
    ),
    (metrics.directed_attachment, heads, None),
    (metrics.undirected_attachment, heads, None),
    (metrics.answer_f1, answers, None),
    (metrics.exact_match, answers, None),
    (signals.merge_annotations, lambda text: [annotations(text), text.words], None),
    (signals.agreement, lambda text: annotated(text).values(), None),
    (adaptation.effective_sample_size, lambda t: [np.ones(t.n_tokens)], None),
    (
        contrastive.contrastive_scorer,
        lambda text: [HMMTagger().fit(text.X, text.y), text.X],
        None,
    ),
]:
    function_case(function, given, peer)


# Analyses


def split(splitter, text):
    yield Job("", lambda: list(splitter.split(text.X)))


for splitter in (model_selection.LeaveOneDomainOut(), model_selection.DomainPairs()):
    case(type(splitter).__name__)(partial(split, splitter))


@case("LeavePairsOut")
def leave_pairs_out(text):
    X = [s.replace(task=task) for task in ("pos", "ner") for s in text.X[::2]]
    yield Job("", lambda: list(model_selection.LeavePairsOut().split(X)))


def comparison(text):
    groups, baselines = np.arange(len(text.X)) % 2, {"counts": MostFrequentTagger()}
    options = Keywords(groups=groups, baselines=baselines)
    return {"CRF": CRFTagger()}, text.words, text.y, options


function_case(benchmark, comparison)
function_case(benchmark_report, lambda t: [t.folder / "report.html", *comparison(t)])
function_case(
    contrastive.parser_input, lambda t: [t.X, t.y, Keywords(punctuation={"PUNCT"})]
)
function_case(
    adaptation.shift_report, lambda t: [*t.halves[:2], Keywords(target=t.halves[2])]
)
function_case(adaptation.variety_space, lambda text: [text.X])
function_case(
    adaptation.check_transfer,
    lambda text: [adaptation.ImportanceWeightedAdapter(CRFTagger()), *text.halves],
    sizes=MEDIUM,
)


# Commands, in a process that has started. `command.py` times the start.


def command(*arguments):
    def run():
        with open(os.devnull, "w") as sink, redirect_stdout(sink):
            status = cli.main([*map(str, arguments), "--traceback"])
        if status:  # Any other failure raises by itself.
            raise KeyboardInterrupt

    return [Job("", run)]


def saved_crf(text):
    skfort.save(crf(), path := text.folder / "model.skops")
    return "--model", path, text.conllu()


@case("skfort-train")
def train(text):
    return command("train", text.conllu(), "-o", text.folder / "model.skops")


case("skfort-tag")(lambda text: command("tag", *saved_crf(text)))
case("skfort-evaluate")(lambda text: command("evaluate", *saved_crf(text)))
case("skfort-pauses")(lambda text: command("pauses", text.key_table))


@case("skfort-show")
def show_command(text):
    return command("show", *saved_crf(text), "--compare", "-o", text.folder / "a.html")


case("skfort-audit")(lambda text: command("audit", text.conllu()))


@case("skfort-select")
def select_command(text):
    (job,) = command(
        "select",
        *saved_crf(text),
        "--tokens=1000",
        "-o",
        path := text.folder / "next.conll",
    )
    yield Job("", lambda: (path.unlink(missing_ok=True), job.run()))


for _function, _arguments in {
    inspection.show: lambda t: [t.X, *tags(t)],
    inspection.error_table: lambda t: [t.X, *tags(t)],
    inspection.find_label_errors: lambda t: [t.X, t.y],
    inspection.select_for_labeling: lambda t: [crf(), t.X, 1000],
    inspection.signal_report: lambda t: [t.timed("pause"), t.y, "pause"],
}.items():
    case(_function.__name__)(
        lambda t, f=_function, given=_arguments: [Job("", partial(f, *given(t)))]
    )


@case("skfort-shift")
def shift(text):
    source, target = text[::2], text[1::2]
    yield from command("shift", source.conllu(), "--target", target.conllu())


@case("skfort-benchmark")
def benchmark_command(text):
    source, target = text[::2], text[1::2]
    files = source.conllu("source.conllu"), "--target", target.conllu("target.conllu")
    yield from command("benchmark", *files, "--method=crf", "--baseline=most-frequent")
