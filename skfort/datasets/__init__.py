"""Corpora: ``fetch_*`` downloads public ones, and ``load_sample`` needs no network.

A fetcher looks in the folder ``$SKFORT_DATA`` first. Otherwise it downloads the file
once, at a pinned commit, to ``$SKFORT_CACHE`` or the user's cache folder. Either way
it checks the file's SHA-256 sum.
"""

from skfort.datasets._amazon import fetch_amazon
from skfort.datasets._bible import fetch_bible, fetch_parallel_bible, list_bibles
from skfort.datasets._disagreement import fetch_danish_disagreement
from skfort.datasets._entities import (
    fetch_fashion,
    fetch_fashion_gazetteer,
    fetch_litbank,
)
from skfort.datasets._grid import fetch_grid
from skfort.datasets._rules import fetch_bc5cdr, fetch_ncbi
from skfort.datasets._sample import load_sample
from skfort.datasets._signals import fetch_gaze, fetch_keystrokes
from skfort.datasets._simulated import load_keystrokes
from skfort.datasets._tagged import (
    fetch_ark_twpos,
    fetch_conll2000,
    fetch_ewt,
    fetch_masakhapos,
    fetch_pmb_ccg,
    fetch_ptb_sample,
    fetch_ritter,
    fetch_tweebank,
    fetch_ud,
    fetch_wnut17,
    list_treebanks,
)
from skfort.datasets._uriel import fetch_uriel, language_distances
from skfort.datasets._wikipedia import fetch_wikipedia_html
from skfort.datasets._wiktionary import fetch_wiktionary
from skfort.datasets._xcopa import fetch_xcopa
from skfort.datasets._xquad import fetch_xquad

__all__ = [
    "fetch_amazon",
    "fetch_ark_twpos",
    "fetch_bc5cdr",
    "fetch_bible",
    "fetch_conll2000",
    "fetch_danish_disagreement",
    "fetch_ewt",
    "fetch_fashion",
    "fetch_fashion_gazetteer",
    "fetch_gaze",
    "fetch_grid",
    "fetch_keystrokes",
    "fetch_litbank",
    "fetch_masakhapos",
    "fetch_ncbi",
    "fetch_parallel_bible",
    "fetch_pmb_ccg",
    "fetch_ptb_sample",
    "fetch_ritter",
    "fetch_tweebank",
    "fetch_ud",
    "fetch_uriel",
    "fetch_wikipedia_html",
    "fetch_wiktionary",
    "fetch_wnut17",
    "fetch_xcopa",
    "fetch_xquad",
    "language_distances",
    "list_bibles",
    "list_treebanks",
    "load_keystrokes",
    "load_sample",
]
