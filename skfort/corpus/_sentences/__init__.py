"""Sentences: their metadata, their languages, and the checks of X, y and weights."""
