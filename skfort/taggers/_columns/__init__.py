"""One tagger for several columns, such as parts of speech, features and lemmas."""
