"""Learning without labels, by contrasting text with damaged copies of it."""

from skfort.contrastive._parser._baseline import AdjacentParser
from skfort.contrastive._parser._estimator import ContrastiveParser
from skfort.contrastive._parser._input import parser_input
from skfort.contrastive._tagger._estimator import ContrastiveTagger, contrastive_scorer

__all__ = [
    "AdjacentParser",
    "ContrastiveParser",
    "ContrastiveTagger",
    "contrastive_scorer",
    "parser_input",
]
