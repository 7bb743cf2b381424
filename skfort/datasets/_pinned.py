"""Single files at a pinned commit, which a corpus may have by the dozen."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from skfort.datasets import _registry


def fetch_pinned(entry: Mapping[str, Any], origin: str, name: str, sha256: str) -> Path:
    """Return the checked file `name`, which lies at `origin` in a repository."""
    url = f"{_registry.ORIGIN}/{entry['repository']}/{entry['commit']}/{quote(origin)}"
    local = _registry.find_local(name, sha256)
    return local or _registry._download(url, "", name, sha256)


def find_archive(corpus: str, entry: Mapping[str, Any]) -> Path | None:
    """Return the archive that stands for a corpus's files in ``$SKFORT_DATA``."""
    if archive := entry.get("archive"):
        return _registry.find_local(f"{corpus}/{archive['name']}", archive["sha256"])
    return None
