"""What every tagger shares."""

from collections.abc import Iterable
from typing import Any, TypeVar

from sklearn.utils import Tags
from tqdm import tqdm

from skfort.metrics import tagging_score

Step = TypeVar("Step")

# A fit that ends sooner than this shows no progress bar.
_QUIET_SECONDS = 2.0


class TaggerMixin:
    """The mixin of every estimator that gives each token of a sentence a tag.

    Taggers are not classifiers to scikit-learn, whose stratified splits fail on
    ragged labels.
    """

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return span F1 if the tags mark spans, and token accuracy if not.

        Parameters
        ----------
        X : sentences
        y : one list of tags a sentence
            Tokens whose tag is None or a set are skipped.
        sample_weight : one number, or one list of numbers, a sentence, default=None
        """
        predicted = self.predict(X)  # type: ignore[attr-defined]
        return tagging_score(y, predicted, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def progress(
    steps: Iterable[Step], total: int, name: str, verbose: bool | None
) -> Iterable[Step]:
    """Wrap the steps of a fit in a progress bar.

    With `verbose` None, the bar shows only on a terminal, once the fit proves long.
    """
    if verbose is None:
        return tqdm(steps, name, total, leave=False, disable=None, delay=_QUIET_SECONDS)
    return tqdm(steps, name, total) if verbose else steps
