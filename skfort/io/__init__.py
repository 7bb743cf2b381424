"""Reading and writing tagged text: CoNLL-U, CoNLL columns and JSON Lines."""

from skfort.io._conll import read_conll
from skfort.io._conllu import read_conllu
from skfort.io._files import FormatError, open_bytes, open_text, write_atomically
from skfort.io._jsonl import read_jsonl
from skfort.io._writers import write_conll, write_conllu, write_jsonl

__all__ = [
    "FormatError",
    "open_bytes",
    "open_text",
    "read_conll",
    "read_conllu",
    "read_jsonl",
    "write_atomically",
    "write_conll",
    "write_conllu",
    "write_jsonl",
]
