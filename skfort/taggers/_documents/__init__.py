"""Classifiers of whole documents, and the tf-idf features that they use."""
