"""Keystroke logs, as tables or as IDFX."""
