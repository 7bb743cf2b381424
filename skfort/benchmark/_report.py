"""A benchmark as one HTML page."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from skfort import __version__
from skfort._utils import require
from skfort.benchmark._benchmark import benchmark
from skfort.benchmark._report_plots import draw, plot_scores
from skfort.benchmark._table import BenchmarkTable
from skfort.corpus import (
    Documents,
    Sentences,
    SpanLists,
    TagLists,
    check_documents,
    check_sentences,
    check_spans,
    sentence_facts,
)
from skfort.inspection import error_table, show
from skfort.io import format_of, open_bytes, write_atomically
from skfort.metrics import are_entities
from skfort.plot import plot_confusions, plot_score_by_unseen_rate
from skfort.taggers import reusable

_N_CONFUSIONS, _N_WORDS, _N_SENTENCES, _MAX_TOKENS = 10, 6, 10, 40
_TOKEN_CHARACTERS = 20  # A document may be longer than a sentence.
_METRICS = {"f1": "span F1", "accuracy": "token accuracy"}
_HEAD = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>skfort benchmark</title>
<style>
body { max-width: 54rem; margin: 2.5rem auto; padding: 0 1rem; color: #1f2933;
  background: white; font: 16px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h1 { margin-bottom: 0 }
h2 { margin: 2.5rem 0 0.25rem; font-size: 1.25rem }
p, footer { color: #52606d }
p { margin-top: 0 }
b { color: #1f2933 }
footer { margin-top: 3rem; font-size: 0.85rem }
img { width: 100% }
.table { overflow-x: auto; margin-bottom: 1.5rem }
table { width: 100%; border-collapse: collapse; font-size: 0.9rem }
th, td { padding: 0.3rem 0.6rem; text-align: left }
th { border-bottom: 2px solid #9aa5b1; vertical-align: bottom }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
.first td { border-top: 1px solid #d9dee3 }
.best { background: #e8f3fa; font-weight: 600 }
</style>
<h1>Benchmark</h1>
"""


def benchmark_report(
    path: str | os.PathLike[str],
    estimators: Mapping[str, BaseEstimator],
    X: Sentences | Documents,
    y: TagLists | SpanLists,
    **options: Any,
) -> BenchmarkTable:
    """Run `benchmark` on taggers, and write the outcome as one HTML page.

    The page has the scores, their plots, and the mistakes that the best of
    `estimators` makes where it scores worst. It loads nothing and runs no script, but
    it quotes some sentences of X. This needs the ``[plot]`` extra.

    Parameters
    ----------
    path : str or path
        The page to write. An existing file is replaced only if it is a report or its
        name ends in ``.html``.
    estimators : mapping of name to tagger
        The taggers, or entity recognizers, to compare.
    X : sentences or documents
        The whole corpus.
    y : list of lists of tags or spans
        The tag of each token, or the spans of each document.
    **options
        Further arguments of `benchmark`.

    Returns
    -------
    BenchmarkTable
        What `benchmark` returns.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> from skfort.datasets import load_sample
    >>> path = getfixture("tmp_path") / "report.html"
    >>> table = benchmark_report(path, {"CRF": CRFTagger()}, *load_sample())
    >>> path.read_text(encoding="utf-8").count("<img")
    3
    """
    require("matplotlib", "plot")
    y = reusable(y)
    samples: list[Any]
    if are_entities(y):
        samples = check_documents(X)
        y = check_spans(y, samples)
    else:
        samples = check_sentences(X)
    _refuse_other_files(path)
    with write_atomically(path) as file:  # A bad path shows before the fits.
        table = benchmark(estimators, samples, y, **options)
        parts = [*_overview(table, samples), *_plots(table), *_all_scores(table)]
        if estimators:
            parts += _mistakes(table, estimators, samples, y)
        page = "\n".join([_HEAD, *parts, f"<footer>skfort {__version__}</footer>\n"])
        file.write(page.encode(errors="replace").decode())  # Lone surrogates.
    return table


def _refuse_other_files(path: Any) -> None:
    target = Path(path).expanduser()
    if target.is_file() and format_of(path) != "html":
        with open_bytes(path) as file:
            if not _HEAD.encode().startswith(file.read(len("<!DOCTYPE html>"))):
                raise FileExistsError(
                    f"{path} would be overwritten, and it is not a report. Choose "
                    "another name, such as report.html."
                )


def _text(value: Any) -> str:
    """Escape a user's text, and isolate its writing direction."""
    return f"<bdi>{escape(str(value))}</bdi>"


def _table(
    names: Sequence[Any],
    numbers: Sequence[str],
    rows: Iterable[tuple[str, Sequence[Any]]],
) -> str:
    """Return a table whose rows are each a CSS class and cells, with text first."""
    kinds = [""] * len(names) + [' class="number"'] * len(numbers)

    def cells(tag: str, values: Sequence[Any]) -> str:
        pairs = zip(kinds, values, strict=True)
        return "".join(f"<{tag}{kind}>{_text(value)}</{tag}>" for kind, value in pairs)

    body = "".join(
        f'<tr class="{kind}">{cells("td", row)}</tr>\n' for kind, row in rows
    )
    head = cells("th", [*names, *numbers])
    return f'<div class="table"><table>\n<tr>{head}</tr>\n{body}</table></div>'


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def _overview(table: BenchmarkTable, X: list[Any]) -> Iterator[str]:
    metric = table.attrs["metric"]
    scored = (
        ", ".join(f"{_METRICS[m]} for {_text(task)}" for task, m in metric.items())
        if isinstance(metric, dict)
        else _METRICS[metric]
    )
    n_domains = len(set(sentence_facts(X, "domain")))
    are_documents = isinstance(X[0], str)
    samples, units = (
        ("documents", "characters") if are_documents else ("sentences", "tokens")
    )
    yield (
        f"<p>{len(X):,} {samples} of {sum(map(len, X)):,} {units}"
        f"{f', in {n_domains} domains' * (n_domains > 1)}. Scores are in per cent: "
        f"{scored} on held-out text. Taggers that adapt read that text's words, and "
        "never its tags.</p>\n<h2>Summary</h2>\n"
        "<p>Every split counts equally, whatever its size.</p>"
    )
    summary = table.summary()
    numbers = ["mean score", "worst score", "fit, s", "predict, s"]
    yield _table(
        summary.index.names,
        numbers,
        _grouped(
            summary,
            lambda row: [
                *map(_percent, (row.score, row.worst)),
                f"{row.fit_time:.2f}",
                f"{row.predict_time:.3f}",
            ],
        ),
    )


def _grouped(table: pd.DataFrame, numbers: Any) -> Iterator[tuple[str, list[Any]]]:
    """Yield rows in which each group is named once, and its best score is marked."""
    levels, rows = table.index.names[:-1], table.reset_index()
    for _, group in rows.groupby(levels or (lambda _: 0), sort=False):
        for position, row in enumerate(group.itertuples(index=False)):
            is_best = bool(row.score == group["score"].max())
            kind = "first " * (not position) + "best" * is_best
            names = [""] * len(levels) if position else row[: len(levels)]
            yield kind, [*names, row.estimator, *numbers(row)]


def _plots(table: BenchmarkTable) -> Iterator[str]:
    level = f"{table.attrs['confidence']:.0%}"
    yield (
        f"<h2>Scores by split</h2>\n<p>Lines are {level} bootstrap intervals.</p>\n"
        f'<img alt="Each score with its interval" '
        f'src="{draw(plot_scores, table, max(2, 0.8 + 0.16 * len(table)))}">'
    )
    if table["unseen_rate"].nunique() > 1 and "task" not in table.index.names:
        yield (
            "<h2>The cost of unseen words</h2>\n<p>The flatter a line, the less that "
            "tagger depends on having seen a word.</p>\n"
            '<img alt="Scores against the share of unseen words" '
            f'src="{draw(plot_score_by_unseen_rate, table, 4.6)}">'
        )


def _all_scores(table: BenchmarkTable) -> Iterator[str]:
    yield (
        "<h2>All scores</h2>\n<p>A p-value is that of the gap to "
        f"<b>{_text(table.attrs['against'])}</b>, in either direction. It is not "
        "corrected for the number of rows.</p>"
    )
    yield _table(
        table.index.names,
        ["score", "interval", "p-value", "unseen, %", "fit, s"],
        _grouped(
            table,
            lambda row: [
                _percent(row.score),
                f"{100 * row.low:.1f} – {100 * row.high:.1f}",
                "" if pd.isna(row.p_value) else f"{row.p_value:.4f}",
                f"{100 * row.unseen_rate:.1f}",
                f"{row.fit_time:.2f}",
            ],
        ),
    )


def _mistakes(
    table: BenchmarkTable, names: Iterable[str], X: list[Any], y: Any
) -> Iterator[str]:
    means = table["score"].groupby("estimator").mean()
    name = max(names, key=lambda name: means.loc[name])
    row: Any = table["score"].xs(name, level="estimator", drop_level=False).idxmin()
    test, predicted = table.predictions[row].index.to_numpy(), [*table.predictions[row]]
    X, y = _safe_indexing(X, test), _safe_indexing(y, test)
    errors = error_table(X, y, predicted)
    wrong = errors["sentence"].unique()
    where = ", ".join(map(str, [*row[:-3], row[-2]]))  # Any task, and the target.
    unit = "documents" if isinstance(X[0], str) else "sentences"
    yield (
        f"<h2>Errors</h2>\n<p><b>{_text(name)}</b> gets a tag wrong in {len(wrong):,} "
        f"of the {len(X):,} {unit} of <b>{_text(where)}</b>, where it scores worst.</p>"
    )
    if not len(errors):
        return
    kinds = errors["kind"].value_counts()
    if kinds["type"] < len(errors):
        yield _table(
            ["kind of error"], ["spans"], (("first", own) for own in kinds.items())
        )
    yield _table(
        ["kind", "gold", "predicted", "commonest words"], ["errors"], _commonest(errors)
    )
    picture = draw(plot_confusions, errors, 5)
    yield f'<img alt="Which labels are taken for which" src="{picture}">'
    yield (
        f"<p>Some of those {unit}. A wrong label is struck through, with the gold one "
        "in blue.</p>"
    )
    most = _MAX_TOKENS * (_TOKEN_CHARACTERS if unit == "documents" else 1)
    short = [at for at in wrong if len(X[at]) <= most] or list(wrong)
    chosen = short[:: max(1, len(short) // _N_SENTENCES)][:_N_SENTENCES]
    yield show(
        *([part[at] for at in chosen] for part in (X, predicted, list(y)))
    )._repr_html_()


def _commonest(errors: pd.DataFrame) -> Iterator[tuple[str, list[Any]]]:
    """Yield a row for each of the commonest errors, with its commonest words."""
    words = errors["gold_text"].where(errors["gold"].notna(), errors["predicted_text"])
    groups: dict[Any, Counter[str]] = defaultdict(Counter)
    for *key, word in zip(
        errors["kind"], errors["gold"], errors["predicted"], words, strict=True
    ):
        groups[tuple("" if part is None else part for part in key)][word] += 1
    for key in sorted(groups, key=lambda key: -groups[key].total())[:_N_CONFUSIONS]:
        shown = "  ·  ".join(dict(groups[key].most_common(_N_WORDS)))
        yield "first", [*key, shown, groups[key].total()]
