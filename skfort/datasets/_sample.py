"""The bundled sample."""

from typing import Literal

from skfort._utils import checked
from skfort.corpus import Sentence
from skfort.datasets._registry import DATA


@checked
def load_sample(
    task: Literal["pos", "chunk"] = "pos",
) -> tuple[list[Sentence], list[list[str]]]:
    """Load 200 short English sentences in four domains, without a network.

    There are 50 each of ``"news"``, ``"tweets"``, ``"speech"`` and ``"recipes"``, in
    that order. They were written for skfort and are model-labelled, so use them to
    try things out, and a public corpus to measure anything.

    Parameters
    ----------
    task : {"pos", "chunk"}, default="pos"
        Universal parts of speech, or IOB2 chunks in the style of CoNLL-2000.

    Returns
    -------
    X : list of Sentence
        The sentences, each with its domain, language and task.
    y : list of lists of str
        The tags of each sentence.

    Examples
    --------
    >>> X, y = load_sample()
    >>> X[-1]
    Sentence(['Store', 'the', 'biscuits', ...], domain='recipes', language='eng', ...)
    >>> y[-1][:3], load_sample("chunk")[1][-1][:3]
    (['VERB', 'DET', 'NOUN'], ['B-VP', 'B-NP', 'I-NP'])
    """
    _, *sections = (DATA / "sample.txt").read_text("utf-8").split("\n= ")
    X, y = [], []
    for domain, *lines in map(str.splitlines, sections):
        for line in lines:
            tokens, pos, chunks = zip(*_parse(line), strict=True)
            X.append(Sentence(tokens, domain=domain, language="eng", task=task))
            y.append(list(pos if task == "pos" else chunks))
    return X, y


def _parse(line: str) -> list[tuple[str, str, str]]:
    """Return the token, part of speech and chunk tag of each word in a line."""
    words, chunk = [], "O"
    for item in line.split():
        if item.startswith("["):
            chunk = f"B-{item[1:]}"
            continue
        token, _, pos = item.removesuffix("]").rpartition("/")
        words.append((token, pos, chunk))
        chunk = "O" if item.endswith("]") else chunk.replace("B-", "I-")
    return words
