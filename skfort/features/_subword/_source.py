"""Reading the subword vocabulary and the embedding table of a pretrained encoder."""

import json
import os
import re
import unicodedata
from dataclasses import dataclass
from math import log
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from skfort.features._encoder._cache import load_encoder
from skfort.features._subword._cutting import (
    MAX_BYTES,
    N_CHARACTERS,
    Algorithm,
    PieceCutter,
)
from skfort.features._subword._table import compress

# Byte-level tokenizers write a printable byte as its Latin-1 character, and the other
# bytes as the characters from 256 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = dict(enumerate(sorted(set(range(256)) - set(_PRINTABLE)), 256))
_WORD_START = "▁"  # SentencePiece's mark.
_FALLBACK_BYTE = re.compile(r"<0x[0-9A-F]{2}>")
# By Zipf's law, a piece's probability is about _ZIPF_SHARE / (_ZIPF_SHIFT + its rank).
_ZIPF_SHARE, _ZIPF_SHIFT = 0.135, 256
_UNTYPED = ("Cn", "Cs")  # Unicode's unassigned code points and surrogates.


@dataclass(eq=False)
class Source:
    """An encoder's pieces, and the row of its embedding table that each one has."""

    cutter: PieceCutter
    rows: np.ndarray
    embeddings: np.ndarray
    _latest: tuple[Any, Any] = (None, None)

    def table(
        self, rows: np.ndarray, n_components: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compress some rows. The latest result is kept, since a search repeats it."""
        key, latest = (rows.tobytes(), n_components), self._latest
        if latest[0] != key:
            latest = self._latest = key, compress(self.embeddings[rows], n_components)
        return latest[1]


_sources: WeakKeyDictionary[Any, Source] = WeakKeyDictionary()


def read_source(model: str | os.PathLike[str]) -> Source:
    """Read an encoder, once for as long as it stays loaded."""
    encoder = load_encoder(model, "float32", "cpu").encoder
    if encoder not in _sources:
        cutter, rows = _read_tokenizer(encoder.splitter.tokenizer, os.fspath(model))
        embeddings = encoder.network.get_input_embeddings().weight.detach().numpy()
        _sources[encoder] = Source(cutter, rows, embeddings)
    return _sources[encoder]


def _read_tokenizer(tokenizer: Any, name: str) -> tuple[PieceCutter, np.ndarray]:
    backend: Any = getattr(tokenizer, "backend_tokenizer", None)
    description = json.loads(backend.to_str()) if backend else {"model": {}}
    model = description["model"]
    kind = model.get("type", "").upper()
    marks = model.get("end_of_word_suffix") or model.get("continuing_subword_prefix")
    if kind not in Algorithm.__members__ or (kind == "BPE" and marks):
        raise ValueError(
            f"The tokenizer of {name!r} cannot be stored as a table of pieces. Choose "
            "a model whose tokenizer marks the starts of words and uses WordPiece, "
            "byte-pair encoding or unigrams, as BERT, RoBERTa and XLM-R do."
        )
    algorithm = Algorithm[kind]
    byte_level = '"ByteLevel"' in json.dumps(description["pre_tokenizer"])
    scores, numbers = _scores(algorithm, model), backend.get_vocab(False)
    special = set(tokenizer.all_special_tokens)
    spellings = {
        numbers[token]: (_spelling(token, model, byte_level), score)
        for token, score in scores.items()
        if token not in special and not _FALLBACK_BYTE.fullmatch(token)
    }
    rows = [
        row
        for row, (piece, _) in sorted(spellings.items())
        if 0 < len(piece) <= MAX_BYTES and b" " not in piece[1:]
    ]
    pieces, kept_scores = zip(*map(spellings.__getitem__, rows), strict=True)
    respelling = _respelling(backend, algorithm)
    cutter = PieceCutter(algorithm, pieces, np.array(kept_scores), respelling)
    return cutter, np.array(rows)


def _scores(algorithm: Algorithm, model: dict[str, Any]) -> dict[str, float]:
    """Return each token's log probability, or an estimate of it from its rank."""
    if algorithm is Algorithm.UNIGRAM:
        return dict(model["vocab"])
    ranks = model["vocab"]
    if algorithm is Algorithm.BPE:
        # A longer token that no merge makes, such as a placeholder, is never used.
        ranks = {token: 0 for token in ranks if len(token) == 1}
        for rank, pair in enumerate(model["merges"], 1):
            ranks.setdefault("".join(pair), rank)
    return {token: log(_ZIPF_SHARE / (_ZIPF_SHIFT + n)) for token, n in ranks.items()}


def _spelling(token: str, model: dict[str, Any], byte_level: bool) -> bytes:
    """Return the text that a token stands for, after a space if it starts a word."""
    if byte_level:
        return token.translate(_BYTE_OF).encode("latin-1", errors="ignore")
    if prefix := model.get("continuing_subword_prefix"):
        is_inner = token.startswith(prefix)
        return (token.removeprefix(prefix) if is_inner else f" {token}").encode()
    return token.replace(_WORD_START, " ").encode()


def _respelling(backend: Any, algorithm: Algorithm) -> dict[int, str]:
    """Find what the tokenizer does to each character, by trying it within a word."""
    normalizer = backend.normalizer
    # Only WordPiece takes what follows punctuation for the start of a word.
    splitter = backend.pre_tokenizer if algorithm is Algorithm.WORDPIECE else None

    def prepare(text: str) -> str:
        text = normalizer.normalize_str(text) if normalizer else text
        if splitter:
            text = " ".join(part for part, _ in splitter.pre_tokenize_str(text))
        return text.replace(_WORD_START, " ").replace("\n", " ").strip(" ")

    respelling = {}
    for character in map(chr, range(N_CHARACTERS if normalizer or splitter else 0)):
        if character != "\n" and unicodedata.category(character) not in _UNTYPED:
            respelt = prepare(f"0{character}0")[1:-1]
            if respelt != character:
                respelling[ord(character)] = respelt
    return respelling
