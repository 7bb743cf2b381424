"""Corpora with gold tags, and with the tags that people's rules gave them."""

from typing import Any, Literal

import orjson

from skfort._utils import checked, collector_paused
from skfort.corpus import Sentence
from skfort.datasets._registry import fetch_file
from skfort.io import open_bytes
from skfort.signals import write_iob2

Subset = Literal["train", "dev", "test"]


@checked
def fetch_ncbi(subset: Subset = "train") -> tuple[list[Sentence], list[list[str]]]:
    """Fetch medical abstracts with their diseases, and the outputs of 17 rules.

    Some of the rules find no entities. Those named ``link-...`` only join words, and
    others mark words, such as stop words, that are in no entity.

    Credit: Doğan, Leaman and Lu 2014, the NCBI Disease corpus. The rules are by
    Safranchik, Luo and Bach 2020, and Li et al. 2021 ran them. The gold tags are in the
    public domain, and the files are under Apache-2.0.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
        The subsets have 592, 99 and 99 abstracts.

    Returns
    -------
    X : list of Sentence
        One for each abstract, with each rule's tags in ``meta["annotations"]``.
    y : list of lists of str
        The gold tags, in IOB2.
    """
    return _read("ncbi", subset)


@checked
def fetch_bc5cdr(subset: Subset = "train") -> tuple[list[Sentence], list[list[str]]]:
    """Fetch medical abstracts with chemicals and diseases, and the outputs of 30 rules.

    Credit: Li et al. 2016, the BioCreative V CDR corpus. The rules and the licences are
    as for `fetch_ncbi`.

    Parameters
    ----------
    subset : {"train", "dev", "test"}, default="train"
        Each subset has 500 abstracts.

    Returns
    -------
    X : list of Sentence
        One for each abstract, with each rule's tags in ``meta["annotations"]``.
    y : list of lists of str
        The gold tags, in IOB2.
    """
    return _read("bc5cdr", subset)


@collector_paused()
def _read(corpus: str, subset: str) -> tuple[list[Sentence], list[list[str]]]:
    rules, X, y = _load(corpus, "meta")["lf"], [], []
    for record in _load(corpus, subset).values():
        tokens = record["data"]["text"]
        votes = (write_iob2(spans, len(tokens)) for spans in record["weak_labels"])
        meta = {"annotations": dict(zip(rules, votes, strict=True))}
        X.append(Sentence(tokens, domain=corpus, language="eng", task="ner", meta=meta))
        y.append(write_iob2(record["label"], len(tokens)))
    return X, y


def _load(corpus: str, key: str) -> Any:
    with open_bytes(fetch_file(f"weak/{corpus}", key, "rules")) as file:
        return orjson.loads(file.read())
