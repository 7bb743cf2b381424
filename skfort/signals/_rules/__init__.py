"""Gazetteers, patterns and other sources of span tags."""
