"""R's order of strings (ICU, English), which decides a factor's reference level."""

from collections.abc import Iterable
from functools import cache
from typing import Any

_ASCII_ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz"
# Letters of either case share a weight, and other control characters have none.
_WEIGHTS: dict[int, int | None] = dict.fromkeys(range(128)) | {
    ord(letter): weight for weight, sign in enumerate(_ASCII_ORDER) for letter in (sign, sign.upper())
}
# ICU takes curly quotes as variants of the straight ones; pyuca's older table does not.
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


@cache
def _unicode_collator() -> Any:
    import pyuca  # takes half a second, so ASCII labels go without it

    return pyuca.Collator()


def r_sorted(labels: Iterable[str]) -> list[str]:
    """The labels in the order of R's `sort`."""
    labels = list(labels)
    if all(map(str.isascii, labels)):
        return sorted(labels, key=lambda label: (label.translate(_WEIGHTS), label.swapcase()))
    sort_key = _unicode_collator().sort_key
    return sorted(labels, key=lambda label: (sort_key(label.translate(_STRAIGHT_QUOTES)), label))
