"""Parameters that name one of a few options."""

from collections.abc import Collection
from typing import Any

from skfort._utils import check_option


def read_option(value: Any, name: str, options: Collection[str | None]) -> Any:
    """Return the option that `value` spells, in any letter case."""
    if isinstance(value, str):
        spellings = {option.lower(): option for option in options if option}
        value = spellings.get(value.lower(), value)
    check_option(value, name, options)
    return value
