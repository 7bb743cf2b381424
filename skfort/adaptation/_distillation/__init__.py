"""Teaching a fast tagger with the tags that a slow one gives raw text."""
