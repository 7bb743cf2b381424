"""Text that was annotated more than once."""

from pathlib import Path

from skfort.corpus import Sentence
from skfort.datasets import _registry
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
    skfort.signals.agreement, skfort.signals.DawidSkene
    """
    files = _registry.registry("disagreement")[_CORPUS]["files"]
    paths = {who: _fetch(**file) for who, file in files.items()}
    return read_annotations(paths, domain="Danish-DDT", language="dan", task="ner")


def _fetch(name: str, folder: str, sha256: str) -> Path:
    entry, local = _registry.registry("disagreement")[_CORPUS], f"{_CORPUS}/{name}"
    url = f"{_registry.ORIGIN}/{entry['repository']}/{entry['commit']}/{folder}/{name}"
    return _registry.find_local(local, sha256) or _registry._download(
        url, "", local, sha256
    )
