"""Tag dictionaries from Wiktionary."""

from typing import Literal

from skfort._utils import checked
from skfort.datasets._registry import fetch_file
from skfort.io import read_dictionary


@checked
def fetch_wiktionary(language: Literal["dan", "ell", "swe"]) -> dict[str, set[str]]:
    """Fetch the parts of speech that Wiktionary gave each word in March 2012.

    Words keep their case. The tags are the 12 universal ones of Petrov et al.
    (2012), not the 17 of Universal Dependencies.

    Credit: Li, Graça and Taskar (2012), and Wiktionary's contributors. Licence:
    CC BY-SA.

    Parameters
    ----------
    language : {"dan", "ell", "swe"}
        Danish, Greek or Swedish.

    Returns
    -------
    dict of str to set of str
        The possible tags of each word.
    """
    return read_dictionary(fetch_file("wiktionary-dicts", language))
