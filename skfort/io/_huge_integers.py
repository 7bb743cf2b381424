"""Finding the JSON in which orjson would round an integer."""

_DIGITS_AS_ZEROS = bytes.maketrans(b"-123456789", b"0" * 10)


def may_hold_huge_integer(data: bytes) -> bool:
    """Tell whether JSON has so many digits in a row that orjson may round them."""
    return b"0" * 20 in data.translate(_DIGITS_AS_ZEROS)
