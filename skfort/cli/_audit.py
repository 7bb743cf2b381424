"""``skfort audit``."""

from argparse import Namespace

from skfort.cli._documents import read_labelled
from skfort.cli._estimators import make_tagger
from skfort.cli._outputs import check_output, save_table, show
from skfort.inspection import find_label_errors


def run(args: Namespace) -> None:
    """Print the labels that are likeliest to be wrong, and save them all."""
    check_output(args.output, args.files, "list of doubts")
    X, y = read_labelled(args)
    table = find_label_errors(X, y, args.method and make_tagger(args.method))
    for side in ("present", "suggested"):
        table[side] = [" ".join(map(_spelt, row)) or "nothing" for row in table[side]]
    if args.output:
        save_table(args.output, table.set_index("sentence"))
    if len(table):
        show(table.head(args.top).to_string(index=False, float_format="{:.3f}".format))
    n_likely = (table["score"] > 0.5).sum()
    show(f"\nAnother label is likelier in {n_likely:,} of {len(table):,} places.")


def _spelt(label: object) -> str:
    return "{2}[{0}:{1}]".format(*label) if isinstance(label, tuple) else str(label)
