"""Why a token got its tag."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from skfort._utils import final_estimator, is_pipeline
from skfort.corpus import (
    Sentence,
    check_documents,
    check_sentences,
    name_some_columns,
    sentence_of,
)
from skfort.entities import EntityRecognizer
from skfort.inference import NoValidTagging, decode, tag_masks
from skfort.inference.chain import START
from skfort.inspection._held_out import tag_probabilities
from skfort.taggers import CRFTagger, ScoredChains, scored_chains

_PLACEHOLDER = "\ufffd"  # A token that no tagger knows.
_REACH = 10  # Words further away are not hidden in turn.
_FLOOR = 1e-7

Reason = tuple[str, int, float]  # Its name, its token and its contribution.


def explain(
    tagger: BaseEstimator, sentence: Sequence[Any] | str, i: int
) -> pd.DataFrame:
    """Return what made a token's tag beat the runner-up.

    For a CRF, the runner-up is the best tagging that gives the token another tag, and
    the *margin* is how much higher the predicted tagging scores. Its contributions sum
    to that margin. They are the token's features, the transitions from and to its
    neighbours' tags, and each other token that the runner-up tags differently.

    For any other tagger, each nearby word is hidden in turn. Its contribution is how
    much that lowers the log odds between the two likeliest tags. These need not sum to
    the margin.

    Parameters
    ----------
    tagger : fitted tagger, Pipeline or EntityRecognizer
        It needs ``predict_proba``.
    sentence : list of str, or str
        One sentence, or one raw document for an `EntityRecognizer`.
    i : int
        The token's position or, in a document, that of one of its characters.

    Returns
    -------
    DataFrame
        Each ``reason``, the ``word`` that it is about and its ``contribution``, largest
        first. A negative one speaks for the runner-up. ``attrs`` has the ``"word"``,
        its ``"tag"``, the ``"runner_up"`` and the ``"margin"``.

    Examples
    --------
    >>> from skfort import CRFTagger
    >>> from skfort.datasets import load_sample
    >>> reasons = explain(CRFTagger().fit(*load_sample()), ["Stir", "it", "slowly"], 2)
    >>> reasons.attrs["tag"], "suffix2=ly" in reasons["reason"][:3].tolist()
    ('ADV', True)
    """
    if isinstance(last := final_estimator(tagger), EntityRecognizer):
        tagger, sentence, i = _in_document(last, sentence, i)
    (tokens,) = check_sentences([sentence])
    if not isinstance(i, int | np.integer) or not -len(tokens) <= i < len(tokens):
        raise ValueError(
            f"i must be the position of one of the {len(tokens)} tokens, but is {i!r}."
        )
    i %= len(tokens)
    crf, X = _inner_crf(tagger, [tokens])
    tags, margin, reasons = (
        _by_weights(crf, X, i) if crf else _by_hiding(tagger, tokens, i)
    )
    rows = [(name, tokens[at], share) for name, at, share in reasons]
    rows.sort(key=lambda row: -abs(row[2]))
    table = pd.DataFrame(rows, columns=["reason", "word", "contribution"])
    table.attrs = {
        "word": tokens[i],
        "tag": tags[0],
        "runner_up": tags[1],
        "margin": margin,
    }
    return table


def _in_document(
    recognizer: EntityRecognizer, text: Any, at: int
) -> tuple[Any, Any, int]:
    """Return the layer that marks a character, with its sentence and its token."""
    split = recognizer._tokenize(check_documents([text]))
    token = int(split.ends.searchsorted(at, "right"))
    if token == len(split.ends) or split.starts[token] > at:
        raise ValueError(f"There is no word at character {at} of the document.")
    index = sentence_of(split.sentence_offsets, token)
    sentence, i = split.sentences[index], int(token - split.sentence_offsets[index])
    marking = [
        own for own in recognizer.layers_ if own.predict([sentence])[0][i] != "O"
    ]
    return (marking or recognizer.layers_)[0], sentence, i


def _inner_crf(tagger: Any, X: Any) -> tuple[CRFTagger | None, Any]:
    """Return the CRF that alone decides a tagger's tags, if any, and its input."""
    if is_pipeline(tagger):
        return _inner_crf(
            tagger[-1], tagger[:-1].transform(X) if len(tagger) > 1 else X
        )
    if hasattr(tagger, "best_estimator_"):
        return _inner_crf(tagger.best_estimator_, X)
    if hasattr(tagger, "_inputs") and hasattr(tagger, "estimator_"):
        return _inner_crf(tagger.estimator_, next(tagger._inputs(X)))
    return tagger if isinstance(tagger, CRFTagger) else None, X


def _by_weights(crf: CRFTagger, X: Any, i: int) -> tuple[Any, float, list[Reason]]:
    matrix, (chain,) = crf._features(X), scored_chains(crf, X)
    best = decode(*chain[:3])
    allowed = np.ones((len(best), len(chain.classes)), bool)
    allowed[i, best[i]] = False
    try:
        rival = decode(*chain[:3], tag_masks(allowed))
    except NoValidTagging:
        raise ValueError(
            f"Token {i} can have no other tag than {chain.classes[best[i]]!r}."
        ) from None
    reasons = list(_chain_reasons(chain, best, rival, i))
    row = sparse.csr_array(matrix.to_matrix())[[i]]
    weights = crf._model.tag_weights(row.indices).astype(float)
    shares = row.data * (weights[best[i]] - weights[rival[i]])
    names = name_some_columns(crf._names, row.indices.tolist())
    reasons += [
        (name, i, share) for name, share in zip(names, shares.tolist(), strict=True)
    ]
    own = float(chain.scores[i, best[i]]) - float(chain.scores[i, rival[i]])
    if abs(rest := own - shares.sum()) > 1e-4:  # Only a pruned model has any.
        reasons.append(("how common the tags are, and pruning", i, rest))
    return chain.classes[[best[i], rival[i]]], sum(r[2] for r in reasons), reasons


def _chain_reasons(
    chain: ScoredChains, best: Any, rival: Any, i: int
) -> Iterator[Reason]:
    """Yield the transitions and the other tokens in which two taggings differ."""
    tags, table = chain.classes, chain.transitions.astype(float)
    if start := table[START, best[0]] - table[START, rival[0]]:
        yield "at the start", 0, start
    for t in np.flatnonzero(best != rival).tolist():
        if t != i:
            share = float(chain.scores[t, best[t]]) - float(chain.scores[t, rival[t]])
            yield f"features for {tags[best[t]]}, not {tags[rival[t]]}", t, share
    for t in range(1, len(best)):
        (a, b), (c, d) = best[t - 1 : t + 1], rival[t - 1 : t + 1]
        if (a, b) != (c, d):
            name = f"{tags[a]} before {tags[b]}, not {tags[c]} before {tags[d]}"
            yield name, t if t > i else t - 1, table[a, b] - table[c, d]


def _by_hiding(tagger: Any, tokens: Any, i: int) -> tuple[Any, float, list[Reason]]:
    near = range(max(0, i - _REACH), min(len(tokens), i + _REACH + 1))
    hidden: Any = [[*tokens[:at], _PLACEHOLDER, *tokens[at + 1 :]] for at in near]
    if isinstance(tokens, Sentence):  # Each is by itself, and in no document.
        tokens, *hidden = (
            tokens.replace(tokens=own, meta={}) for own in (list(tokens), *hidden)
        )
    logs = np.log(
        tag_probabilities(tagger, [tokens, *hidden])[i :: len(tokens)] + _FLOOR
    )
    if logs.shape[1] < 2:
        raise ValueError(
            f"Token {i} can have no other tag than {tagger.classes_[0]!r}."
        )
    best = list(tagger.classes_).index(tagger.predict([tokens])[0][i])
    rival = next(tag for tag in np.argsort(-logs[0]) if tag != best)
    margin, *others = (logs[:, best] - logs[:, rival]).tolist()
    names = [f"word[{at - i:+}]" if at != i else "word" for at in near]
    reasons = [*zip(names, near, (margin - own for own in others), strict=True)]
    return [tagger.classes_[tag] for tag in (best, rival)], margin, reasons
