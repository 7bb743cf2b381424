"""Character language models, and a prior over them from many languages."""

from skfort.multilingual._language_model._model import UniversalPriorLM
from skfort.multilingual._language_model._ngram import KneserNeyLM
