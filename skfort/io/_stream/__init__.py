"""Corpora of any format and size, read and tagged a batch at a time."""
