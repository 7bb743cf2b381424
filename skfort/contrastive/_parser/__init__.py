"""The dependency parser that learns from part-of-speech tags, and its baseline."""
