"""Settings of the manual. CONTRIBUTING.md says how to build it."""

import os
import re
import sys
from pathlib import Path

import skfort

sys.path.insert(0, str(Path(__file__).parent))

project = "skfort"
release = skfort.__version__
extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
    "_markdown",
    "_pictures",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
smartquotes = False  # It would turn --option into a dash.
myst_heading_anchors = 4

autodoc_member_order = "groupwise"
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"
# Some file systems take "Agreement" and "agreement" for one name.
autosummary_filename_map = {
    "skfort.signals.Agreement": "skfort.signals.Agreement-class"
}
numpydoc_show_class_members = False

os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"  # They would show as output.
run_examples = "examples" in tags  # noqa: F821 (Sphinx defines it.)
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    # By default, only the example that needs no corpus and no extra is run.
    "filename_pattern": r"\.py$" if run_examples else r"domain_search\.py$",
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "download_all_examples": False,
    "inspect_global_variables": False,
    "min_reported_time": 1,
    "show_signature": False,
    "write_computation_times": False,
}

html_theme = "pydata_sphinx_theme"
html_title = f"skfort {release}"
html_static_path = ["_static"]
html_css_files = ["skfort.css"]
# The tables of results need the sidebar's room.
wide_pages = (Path(__file__).parent / "results").glob("*.md")
html_sidebars = {"**": ["contents"]} | {f"results/{p.stem}": [] for p in wide_pages}
html_show_copyright = False
html_show_sourcelink = False
html_theme_options = {
    "navbar_center": [],
    "footer_start": [],
    "footer_end": [],
    "secondary_sidebar_items": ["page-toc"],
    "show_toc_level": 2,
}


def skip_foreign_members(app, what, name, member, skip, options):
    """Leave out members inherited from scikit-learn, pandas and the built-in types."""
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    is_ours = str(getattr(function, "__module__", "")).startswith("skfort")
    return skip or not is_ours


def hide_fixtures(app, what, name, member, options, lines):
    """Show a plain path where an example asks pytest for a scratch folder."""
    scratch = re.compile(r'getfixture\("tmp_path"\)(?: / ("[^"]*"))?')
    lines[:] = [scratch.sub(r"pathlib.Path(\1)", line) for line in lines]


def setup(app):
    app.connect("autodoc-process-docstring", hide_fixtures)
    app.connect("autodoc-skip-member", skip_foreign_members)
