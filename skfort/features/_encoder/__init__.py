"""Contextual word vectors from a pretrained Hugging Face encoder."""
