"""Reading and writing tagged text: CoNLL-U, CoNLL columns and JSON Lines."""

from skfort.io._conll import read_conll
from skfort.io._conllu import read_conllu
from skfort.io._files import FormatError, open_bytes, open_text, write_atomically

__all__ = [
    "FormatError",
    "open_bytes",
    "open_text",
    "read_conll",
    "read_conllu",
    "write_atomically",
]
