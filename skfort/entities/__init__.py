"""Entities in raw text, by character offset."""

from skfort.entities._recognizer import EntityRecognizer

__all__ = ["EntityRecognizer"]
