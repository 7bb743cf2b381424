"""Choosing from side data, and keeping its labels out of scores."""
