"""Tag n-gram models in which a lexicon limits the tags that each word may take.

`Chains` sums over the taggings of sentences, and `Neighborhoods` over those of their
edited copies as well. Both run the forward-backward pass of `_sums` on a word lattice.
"""

from skfort.inference.lattice._chains import Chains, posteriors, viterbi
from skfort.inference.lattice._neighborhoods import NEIGHBORHOODS, Neighborhoods
from skfort.inference.lattice._sums import Expectations, Lexicon
