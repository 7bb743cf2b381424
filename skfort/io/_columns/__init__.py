"""What the formats with one token a row share: CoNLL-U, CoNLL, TSV and CSV."""
