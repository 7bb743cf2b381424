"""Registers the component with spaCy.

spaCy imports this module whenever it makes a pipeline, whether or not that uses skfort.
So it imports nothing else until the component is asked for.
"""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc


@Language.factory(
    "skfort", default_config={"model": None, "language": None, "task": None}
)
def make_component(
    nlp: Language, name: str, model: str | None, language: str | None, task: str | None
) -> Callable[[Doc], Doc]:
    """Return a component that runs the model in the file `model`."""
    from skfort.spacy._component import ModelComponent

    return ModelComponent(name, model, language, task)
