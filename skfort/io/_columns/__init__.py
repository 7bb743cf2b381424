"""Files with a token a line: CoNLL columns, CoNLL-U and tag dictionaries."""
