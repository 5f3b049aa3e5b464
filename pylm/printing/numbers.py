"""Numbers as R rounds and writes them."""

import math
import struct
import sys
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

EPSILON = sys.float_info.epsilon

# R tells NA from NaN by the payload of the NaN. Using the same payload lets a table print both.
_NA_PAYLOAD = 1954
NA: float = struct.unpack("<d", struct.pack("<Q", 0x7FF8 << 48 | _NA_PAYLOAD))[0]


def is_na(value: float) -> bool:
    """Whether this is the NaN that prints as NA."""
    return math.isnan(value) and struct.unpack("<II", struct.pack("<d", value))[0] == _NA_PAYLOAD


def _special(value: float) -> str:
    if math.isnan(value):
        return "NA" if is_na(value) else "NaN"
    return "Inf" if value > 0 else "-Inf"


def _exponent_and_digits(value: float, digits: int) -> tuple[int, int]:
    """The power of ten, and the significant digits needed, once rounded to `digits` digits."""
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    return int(exponent), max(1, len(mantissa.replace(".", "").rstrip("0")))


def _common_layout(finite: list[float], digits: int, nsmall: int, fixed: bool) -> tuple[str, int]:
    """A format and a width that show every value to `digits` digits: fixed, unless that is wider."""
    shapes = [_exponent_and_digits(value, digits) for value in finite]
    decimals = max(0, *(needed - exponent - 1 for exponent, needed in shapes))
    whole = 0
    for value, (exponent, _) in zip(finite, shapes, strict=True):
        # 99996 rounds to 1e+05 at four digits, yet takes five places when written in full.
        fuzz = 0.5 / 10.0 ** min(22, max(0, digits - exponent))
        rounded_up = 0 < exponent <= 22 and abs(value) < 10.0**exponent - fuzz
        whole = max(whole, (value < 0) + max(1, exponent + 1 - rounded_up))
    mantissa_decimals = max(needed for _, needed in shapes) - 1
    exponent_width = 5 if any(abs(exponent) >= 100 for exponent, _ in shapes) else 4
    scientific_width = (min(finite) < 0) + 1 + (mantissa_decimals > 0) + mantissa_decimals + exponent_width
    if not fixed and whole + (decimals > 0) + decimals > scientific_width:
        return f".{mantissa_decimals}e", scientific_width
    decimals = max(decimals, nsmall)
    return f".{decimals}f", whole + (decimals > 0) + decimals


def format_numbers(values: ArrayLike, digits: int = 7, nsmall: int = 0, fixed: bool = False) -> list[str]:
    """R's `format` of a vector: one notation and one width for all. `fixed` rules out exponents."""
    numbers = np.asarray(values, dtype=float).ravel().tolist()
    finite = [value for value in numbers if math.isfinite(value)]
    layout, width = _common_layout(finite, digits, nsmall, fixed) if finite else ("", 0)
    # Adding zero turns -0.0 into 0.0.
    texts = [format(value + 0.0, layout) if math.isfinite(value) else _special(value) for value in numbers]
    width = max([width, *map(len, texts)])
    return [text.rjust(width) for text in texts]


def format_number(value: float, digits: int = 7, nsmall: int = 0) -> str:
    """R's `format` of one number."""
    return format_numbers([value], digits, nsmall)[0].strip()


def number_label(value: float) -> str:
    """R's `as.character` of a double, which is also how it is written in code."""
    return format_number(value, 15)


def format_c(value: float, digits: int, width: int | None = None) -> str:
    """R's `formatC` in its default, %g format."""
    if math.isfinite(value):
        return f"{value + 0.0:.{digits}g}".rjust(digits + 1 if width is None else width)
    return _special(value).rjust(digits + 1 if width is None else width)


def round_half_even(values: ArrayLike, digits: float = 0) -> np.ndarray:
    """R's `round`: the nearer of the two neighbouring decimals as doubles, the even one on a tie."""
    numbers = np.asarray(values, dtype=float)
    if digits > 308:
        return numbers.copy()
    places = math.floor(max(-308, digits) + 0.5)
    if places == 0:
        return np.rint(numbers)
    size, scale = np.abs(numbers), float(f"1e{places}")
    with np.errstate(all="ignore"):
        steps = np.floor(size * scale)
        below, above = steps / scale, np.ceil(size * scale) / scale
        up, down = above - size, size - below
        nearest = np.where((up < down) | ((up == down) & (steps % 2 == 1)), above, below)
        beyond_precision = places + (np.frexp(size)[1] - 0.5) * math.log10(2) > 15
    return np.where(beyond_precision | ~np.isfinite(numbers), numbers, np.copysign(nearest, numbers))


def signif(values: ArrayLike, digits: int = 6) -> np.ndarray:
    """R's `signif`."""
    numbers = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        places = max(1, digits) - 1 - np.floor(np.log10(np.abs(numbers)))
        scale = 10.0 ** np.abs(places)
        rounded = np.where(places > 0, np.rint(numbers * scale) / scale, np.rint(numbers / scale) * scale)
    return np.where(np.isfinite(rounded), rounded, numbers)


def zapsmall(values: ArrayLike, digits: int = 7) -> np.ndarray:
    """R's `zapsmall`: round away what is negligible beside the largest value."""
    numbers = np.asarray(values, dtype=float)
    largest = np.abs(numbers[~np.isnan(numbers)]).max(initial=0)
    return round_half_even(numbers, max(0, digits - math.log10(largest)) if largest > 0 else digits)


def format_pvalues(values: Iterable[float], digits: int = 5, eps: float = EPSILON) -> list[str]:
    """R's `format.pval`: small and ordinary values apart, and a bound for those under `eps`."""
    pvalues = np.array(list(values), dtype=float)
    texts = np.full(len(pvalues), "NA", dtype=object)
    shown = pvalues >= eps
    exponents = np.floor(np.log10(np.where(pvalues > 0, pvalues, 1e-50)))
    ordinary = exponents >= (-4 if digits > 1 else -3)
    for group in (shown & ordinary, shown & ~ordinary):
        texts[group] = format_numbers(pvalues[group], digits)
    bound_digits = max(1, digits - 2)
    width = max(map(len, texts[shown]), default=0)
    if width and bound_digits > 1 and bound_digits + 6 > width:
        bound_digits = max(1, width - 7)
    gap = "" if bound_digits == 1 and width <= 6 else " "
    texts[pvalues < eps] = f"<{gap}{format_number(eps, bound_digits)}"
    return texts.tolist()


def format_pvalue(value: float, digits: int = 5) -> str:
    """R's `format.pval` of one number."""
    return format_pvalues([value], digits)[0]
