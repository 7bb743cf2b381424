"""Public data that is not tagged text: product reviews and tag dictionaries."""

from xml.etree import ElementTree

import numpy as np

from skfort._utils import check_option
from skfort.datasets._registry import fetch_file, registry
from skfort.io import open_text, read_dictionary


def fetch_amazon(domain: str) -> tuple[list[str], np.ndarray]:
    """Fetch 2,000 Amazon reviews of one kind of product, for sentiment analysis.

    The 1,000 negative reviews come first, so shuffle before splitting. A few reviews
    occur twice, as they do in the published benchmark.

    Credit: Blitzer, Dredze and Pereira (2007), in the text-only form of Ziser and
    Reichart (2018). No licence is stated: the authors published it for research.

    Parameters
    ----------
    domain : {"books", "dvd", "electronics", "kitchen"}

    Returns
    -------
    documents : list of str
        Raw text, for a vectoriser.
    y : ndarray of shape (2000,)
        0 for a negative review and 1 for a positive one.
    """
    check_option(domain, "domain", ("books", "dvd", "electronics", "kitchen"))
    documents: list[str] = []
    labels: list[int] = []
    for label, polarity in enumerate(("negative", "positive")):
        with open_text(fetch_file("amazon-blitzer", f"{domain}/{polarity}")) as file:
            reviews = ElementTree.parse(file).getroot()
        documents += ["".join(review.itertext()).strip() for review in reviews]
        labels += [label] * len(reviews)
    return documents, np.array(labels)


def fetch_wiktionary(language: str) -> dict[str, set[str]]:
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
    """
    check_option(language, "language", registry()["wiktionary-dicts"]["files"])
    return read_dictionary(fetch_file("wiktionary-dicts", language))
