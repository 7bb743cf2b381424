"""Taggers that learn from gazetteers, rules, crowds and half-finished annotation."""

__all__: list[str] = []
