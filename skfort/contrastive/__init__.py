"""Learning without labels, by contrasting text with damaged copies of it."""

from skfort.contrastive._parser import ContrastiveParser
from skfort.contrastive._parser_baseline import AdjacentParser
from skfort.contrastive._parser_corpus import parser_input

__all__ = ["AdjacentParser", "ContrastiveParser", "parser_input"]
