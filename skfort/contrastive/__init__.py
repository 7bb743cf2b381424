"""Learning without labels, by contrasting text with damaged copies of it."""

from skfort.contrastive._parser import ContrastiveParser
from skfort.contrastive._parser_baseline import AdjacentParser
from skfort.contrastive._parser_corpus import parser_input
from skfort.contrastive._tagger import ContrastiveTagger, contrastive_scorer

__all__ = [
    "AdjacentParser",
    "ContrastiveParser",
    "ContrastiveTagger",
    "contrastive_scorer",
    "parser_input",
]
