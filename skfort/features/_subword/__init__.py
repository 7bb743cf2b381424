"""Static word vectors from the subword embeddings of a pretrained encoder."""
