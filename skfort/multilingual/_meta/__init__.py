"""Meta-learning: starting points from which a few examples teach a new language."""

from skfort.multilingual._meta._answerer import MetaLearningAnswerer
from skfort.multilingual._meta._tagger import MetaLearningTagger
