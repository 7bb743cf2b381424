"""Translations, and the links between their words."""
