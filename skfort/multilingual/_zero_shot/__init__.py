"""Tagging a language for a task that it has no labels for."""
