"""``skfort show``."""

from argparse import Namespace
from typing import Any

from skfort._utils import final_estimator
from skfort.cli._documents import read_for_model, read_labelled
from skfort.cli._models import finds_entities, load_single_tagger
from skfort.cli._outputs import check_output, check_plot, save_plot, save_table, show
from skfort.inspection import error_table
from skfort.inspection import show as display
from skfort.plot import plot_confusions


def run(args: Namespace) -> None:
    """Write a page of the files' labels or of a model's, with any differences."""
    kept = [*args.files, args.model]
    check_output(args.output, kept, "page of tags")
    check_output(args.table, [*kept, args.output], "table of errors")
    check_plot(args.plot, [*kept, args.output, args.table])
    compares = args.compare or args.errors or args.table or args.plot
    if compares and not args.model:
        raise ValueError("Errors are those of a model. Name one with -m.")
    if not args.model:
        display(*read_labelled(args)).save(args.output)
        return
    model = load_single_tagger(args)
    if not compares:
        X = read_for_model(args, model)
        tags, confidence = _predictions(model, X)
        display(X, tags, confidence=confidence).save(args.output)
        return
    X, gold = read_labelled(args)
    if isinstance(X[0], str) != finds_entities(model):
        kinds = "tokens with tags", "documents with spans"
        raise ValueError(
            f"To compare {args.model}, give {kinds[finds_entities(model)]}."
        )
    tags, confidence = _predictions(model, X)
    page, errors = (
        display(X, tags, gold, confidence=confidence),
        error_table(X, gold, tags),
    )
    (page[errors["sentence"].unique()] if args.errors else page).save(args.output)
    if args.table:
        save_table(args.table, errors.set_index("sentence"))
    if args.plot:
        save_plot(args.plot, plot_confusions(errors))
    show(errors["kind"].value_counts(sort=False).rename_axis(None).to_string())


def _predictions(model: Any, X: list[Any]) -> tuple[Any, Any]:
    """Return spans with their confidences, or else tags and any of theirs."""
    last = final_estimator(model)
    if last is model and getattr(model, "scheme_", None):
        return model.predict_spans(X), None
    if finds_entities(model) or not hasattr(model, "predict_proba"):
        return model.predict(X), None
    tags, places = model.predict(X), {tag: at for at, tag in enumerate(model.classes_)}
    pairs = zip(model.predict_proba(X), tags, strict=True)
    return tags, [
        [row[places[tag]] for row, tag in zip(*pair, strict=True)] for pair in pairs
    ]
