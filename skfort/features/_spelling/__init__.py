"""`SpellingNormalizer`, and what it knows about online writing."""
