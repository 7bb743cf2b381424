"""Text that was annotated more than once."""

from skfort.corpus import Sentence
from skfort.datasets._registry import fetch_file, registry
from skfort.signals import read_annotations

_CORPUS = "ner-disagreement-danish"


def fetch_danish_disagreement() -> list[Sentence]:
    """Fetch 565 Danish sentences whose named entities were annotated twice.

    Two teams of experts annotated the test set of UD Danish-DDT, independently and
    under their own guidelines. Neither annotation is the truth.

    Credit: Plank (2019) and Plank et al. (2020); Hvingelby et al. (2020); aligned by
    Peng, Sun, Loftus and Plank (2024). The text is CC BY-SA 4.0, and no licence is
    stated for the aligned files.

    Returns
    -------
    list of Sentence
        With the tags of ``"plank"`` and ``"hvingelby"`` in ``meta["annotations"]``.

    See Also
    --------
    skfort.signals.agreement : Measures how far the two annotations agree.
    skfort.signals.MajorityVote : Turns them into training tags.
    """
    annotators = registry("disagreement")[_CORPUS]["files"]
    paths = {name: fetch_file(_CORPUS, name, "disagreement") for name in annotators}
    return read_annotations(paths, domain="Danish-DDT", language="dan", task="ner")
