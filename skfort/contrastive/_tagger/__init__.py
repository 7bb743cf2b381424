"""The tagger that learns from raw text and a dictionary."""
