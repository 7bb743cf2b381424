"""What ``skfort train --gazetteer`` and ``--regex`` add: sources, and their report."""

import re
import warnings
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import skfort
from skfort._utils import InputError
from skfort.cli._inputs import open_input, read_files, stem_of
from skfort.cli._outputs import show
from skfort.corpus import Labels, Sentence, find_spans, marks_spans
from skfort.io import read_gazetteer
from skfort.signals import GazetteerLabeler, LabelModel, RegexLabeler, SourceAnnotator

Sources = list[tuple[str, Any]]

_TYPED = re.compile(r"(\w[\w .-]*)=(.+)", re.DOTALL)


def gazetteer_files(args: Namespace) -> list[tuple[str | None, str]]:
    """Return the type that is given with each gazetteer, if any, and its path."""
    return [
        (typed[1], typed[2])
        if (typed := _TYPED.fullmatch(text)) and not Path(text).exists()
        else (None, text)
        for text in args.gazetteer
    ]


def make_sources(args: Namespace) -> Sources:
    """Read the gazetteers and check the patterns, and give each a name."""
    named: Sources = []
    for kind, path in gazetteer_files(args):
        entries = read_gazetteer(path, encoding=args.encoding or "utf-8")
        named.append((stem_of(path), GazetteerLabeler(entries, label=kind)))
    for text in args.regex:
        if not (typed := _TYPED.fullmatch(text)):
            raise ValueError(
                rf"--regex takes TYPE=PATTERN, such as 'SKU=[A-Z]\d+', not '{text}'."
            )
        named.append((typed[1], RegexLabeler({typed[2]: typed[1]})))
    options = [f"--gazetteer {text}" for text in args.gazetteer]
    options += ["--regex"] * len(args.regex)
    sources: dict[str, Any] = {}
    for option, (name, labeler) in zip(options, named, strict=True):
        try:
            labeler.fit()
        except InputError as error:
            raise InputError(f"{option}: ", *error.args) from None
        if isinstance(labeler, GazetteerLabeler):
            labeler.phrases = _compact(labeler.phrases)
        name = stem = re.sub(r"[\W_]+", "_", name).strip("_") or "list"
        number = 1
        while name in sources or name in (*skfort.WeakTagger().get_params(), "teacher"):
            name = f"{stem}_{(number := number + 1)}"
        sources[name] = labeler
    return list(sources.items())


def _compact(entries: Any) -> list[str] | dict[str, str]:
    """Return a plain list, or each phrase's first type. Pairs are slower to save."""
    types: dict[str, str] = {}
    for phrase, kind in entries:
        types.setdefault(phrase, kind)
    return types if any(types.values()) else list(types)


def agree_on_types(sources: Sources, gold_types: Iterable[Any]) -> None:
    """Give a plain list a type, and warn of a source whose types the gold tags lack."""
    gold = {str(kind).casefold(): str(kind) for kind in gold_types}
    for name, labeler in sources:
        is_plain = isinstance(labeler, GazetteerLabeler) and labeler.label is None
        if is_plain and isinstance(labeler.phrases, list):
            if len(gold) > 1 and name.casefold() not in gold:
                raise ValueError(
                    f"The gazetteer {name!r} gives no type, and your files have "
                    f"{', '.join(sorted(gold.values()))}. Name its type, as in "
                    f"--gazetteer {min(gold.values())}=FILE."
                )
            usual = min(gold.values(), default=name.upper())
            labeler.label = gold.get(name.casefold(), usual)
        elif gold and gold.keys().isdisjoint(map(str.casefold, labeler.types_)):
            warnings.warn(
                f"The source {name!r} marks {', '.join(labeler.types_[:6])}, but your "
                f"files have only {', '.join(sorted(gold.values()))}. If it means one "
                "of those, give that as its TYPE=.",
                stacklevel=2,
            )


def read_gold_or_raw(args: Namespace) -> tuple[list[Sentence], Any, list[str]]:
    """Return the files' sentences, any span tags that they have, and their types."""
    if args.column is not None:
        X, y = read_files(args, args.files, tagged=True)
        if not marks_spans(Labels.from_tags(y)):
            raise ValueError(
                f"Gazetteers and patterns mark spans, but --column {args.column} has "
                "no tags such as B-PER. Choose another column, or leave it out."
            )
    else:
        files = {path: _read_with_any_spans(args, path) for path in args.files}
        kinds = {tags is None: path for path, (_, tags) in files.items()}
        if len(kinds) > 1:
            raise ValueError(
                f"{kinds[False]} has span tags, but {kinds[True]} has none. Give raw "
                "text with --target."
            )
        X = [sentence for sentences, _ in files.values() for sentence in sentences]
        y = [row for _, tags in files.values() for row in tags or ()] or None
    return X, y, find_spans(y).type_names if y else []


def _read_with_any_spans(args: Namespace, path: str) -> tuple[list[Sentence], Any]:
    with open_input(args, path, tagged=False) as corpus:
        has_tags = len(corpus.columns) > 1
        if corpus.format == "jsonl":
            has_tags = bool(re.search("(?i)tag|label", str(corpus.columns)))
        X, y = corpus.read(-1 if has_tags else None)
    if not X:
        raise ValueError(f"{corpus.name} holds no sentence.")
    if y is None or marks_spans(labels := Labels.from_tags(y)):
        return X, y
    if labels.tags:
        warnings.warn(
            f"Column {corpus.tag_column!r} of {corpus.name} marks no span, so the file "
            "is read as raw text. If another column does, name it with --column.",
            stacklevel=2,
        )
    return X, None


def preview_sources(sources: Sources, sentences: list[Any]) -> None:
    """Report on the sources of a teacher, which is not kept after it has taught."""
    with warnings.catch_warnings(action="ignore"):  # The real fit sees all the text.
        annotated = SourceAnnotator(sources).fit_transform(sentences)
    if (label_model := LabelModel().fit(annotated)).scheme_:
        show_sources(label_model)
    else:
        show(f"No source marks a span in the first {len(sentences):,} sentences.")


def show_sources(label_model: Any) -> None:
    """Print how much each source covers, and how often it is thought to be right."""
    table = label_model.sources_
    shares = table[["coverage", "overlap", "conflicts", "precision"]]
    shares = shares.map("{:.1%}".format)
    shares = shares.where(table["n_spans"] > 0, "-", axis=0)
    shares.insert(0, "spans", table["n_spans"].map("{:,}".format))
    shares = shares.rename(columns={"precision": "estimated precision"})
    show(shares.rename_axis(index=None, columns="source").to_string())
    if (table["overlap"] == 0).any():
        show("Only gold tags can test the precision of a source that overlaps none.")
    for name in table.index[table["ignored"] & (table["n_spans"] > 0)]:
        show(f"The source {name!r} looks like noise, and is ignored.")
