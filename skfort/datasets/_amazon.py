"""Product reviews, for adapting document classifiers."""

from typing import Literal
from xml.etree import ElementTree

import numpy as np

from skfort._utils import checked
from skfort.datasets._registry import fetch_file
from skfort.io import open_text


@checked
def fetch_amazon(
    domain: Literal["books", "dvd", "electronics", "kitchen"],
) -> tuple[list[str], np.ndarray]:
    """Fetch 2,000 Amazon reviews of one kind of product, for sentiment analysis.

    The 1,000 negative reviews come first, so shuffle before splitting. A few reviews
    occur twice, as they do in the published benchmark.

    Credit: Blitzer, Dredze and Pereira (2007), in the text-only form of Ziser and
    Reichart (2018). No licence is stated: the authors published it for research.

    Parameters
    ----------
    domain : {"books", "dvd", "electronics", "kitchen"}
        The kind of product.

    Returns
    -------
    documents : list of str
        Raw text, for a vectoriser.
    y : ndarray of shape (2000,)
        0 for a negative review and 1 for a positive one.
    """
    documents: list[str] = []
    labels: list[int] = []
    for label, polarity in enumerate(("negative", "positive")):
        with open_text(fetch_file("amazon-blitzer", f"{domain}/{polarity}")) as file:
            reviews = ElementTree.parse(file).getroot()
        documents += ["".join(review.itertext()).strip() for review in reviews]
        labels += [label] * len(reviews)
    return documents, np.array(labels)
