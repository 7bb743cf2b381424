"""``skfort shift``."""

from argparse import Namespace

from skfort.adaptation import shift_report
from skfort.cli._inputs import read_files
from skfort.cli._outputs import check_plot, save_plot, show
from skfort.corpus import SideData
from skfort.plot import plot_variety_space


def run(args: Namespace) -> None:
    """Print how the target differs from the files."""
    if (args.column is None) != (args.target_column is None):
        raise ValueError("To compare tags, give both --column and --target-column.")
    check_plot(args.plot, args.files + args.target)
    X, y = read_files(args, args.files, tagged=False)
    text, tags = read_files(args, args.target, "target_", tagged=False)
    report = shift_report(X, y, target=SideData(text, tags))
    if args.plot:
        save_plot(args.plot, plot_variety_space(X + text))
    show(report)
