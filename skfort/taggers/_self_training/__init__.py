"""Taggers that train on their own predictions for unlabelled text."""
