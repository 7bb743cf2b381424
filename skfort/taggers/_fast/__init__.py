"""The fast tagger, which adds word vectors and documents to a CRF."""
