"""Words: their normalisation, vocabularies of them, and phrases."""
