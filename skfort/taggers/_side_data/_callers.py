"""Finding out from the call stack whether scikit-learn is scoring or cross-validating.

A scorer calls plain ``predict``, and a pipeline calls plain ``fit``. Only the call
stack tells these from a user's own calls. No other module reads it, and what is found
is used only to raise errors and to share work, never to change a result.
"""

from inspect import currentframe
from traceback import walk_stack
from typing import Any

from sklearn.metrics import make_scorer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import Pipeline

# Taken from public functions, so that the names stay right if scikit-learn moves them.
_SCORING_MODULES = (make_scorer.__module__, cross_validate.__module__)


def is_being_scored() -> bool:
    """Tell whether a scorer has asked for predictions, and no ``fit`` since."""
    for frame, _ in walk_stack(currentframe()):
        if frame.f_code.co_name == "fit":
            return False
        if frame.f_globals.get("__name__") in _SCORING_MODULES:
            return True
    return False


def is_cross_validating() -> bool:
    """Tell whether cross-validation or a search is under way."""
    return any(
        frame.f_globals.get("__name__", "").startswith("sklearn.model_selection.")
        for frame, _ in walk_stack(currentframe())
    )


def earlier_steps() -> list[Any]:
    """Return the transformers of each pipeline whose last step is being fitted."""
    fitting = [
        frame.f_locals.get("self")
        for frame, _ in walk_stack(currentframe())
        if frame.f_code.co_name == "fit"
    ]
    return [
        step
        for outer in fitting
        if isinstance(outer, Pipeline) and any(outer[-1] is one for one in fitting)
        for _, step in outer.steps[:-1]
        if hasattr(step, "transform")
    ]
