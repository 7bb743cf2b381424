"""Transformers from sentences to token features."""
