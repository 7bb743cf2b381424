"""The label model: a hidden chain of tags, which each source sees with errors."""
