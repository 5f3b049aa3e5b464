"""Numbers as R rounds and writes them."""

import math
import struct
import sys

import numpy as np
from numpy.typing import ArrayLike

EPSILON = sys.float_info.epsilon

# Read from text, since the last bit of a computed power or logarithm depends on the processor.
_LEAST_POWER = -323
_POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(_LEAST_POWER, 310)])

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


def _room_needed(value: float, digits: int) -> tuple[int, int, int]:
    """For `digits` significant digits and no trailing zero: the decimals with an exponent, and without
    one the characters before the point and the decimals.
    """
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    in_mantissa = len(mantissa[2:].rstrip("0"))
    decimals = max(0, in_mantissa - int(exponent))
    return in_mantissa, len(f"{value + 0.0:.{decimals}f}".partition(".")[0]), decimals


def format_numbers(values: ArrayLike, digits: int = 7, nsmall: int = 0, fixed: bool = False) -> list[str]:
    """R's `format` of a vector: written with exponents and without, and the narrower kept.

    `nsmall` is the least number of decimals, and `fixed` rules out exponents.
    """
    numbers = np.asarray(values, dtype=float).ravel().tolist()
    finite = [value for value in numbers if math.isfinite(value)]
    if not finite:
        finite, nsmall = [0.0], 0
    in_mantissa, whole, decimals = map(max, zip(*(_room_needed(x, digits) for x in finite), strict=True))
    # With exponents, every number has room for a sign if any has one.
    width = (min(finite) < 0) + max(len(f"{abs(value):.{in_mantissa}e}") for value in finite)
    layout = f".{in_mantissa}e"
    if fixed or whole + bool(decimals) + decimals <= width:
        decimals = max(decimals, nsmall)
        layout, width = f".{decimals}f", whole + bool(decimals) + decimals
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
    text = f"{value + 0.0:.{digits}g}" if math.isfinite(value) else _special(value)
    return text.rjust(digits + 1 if width is None else width)


def leading_power(values: ArrayLike) -> np.ndarray:
    """The power of ten of each number's first digit."""
    return np.searchsorted(_POWERS_OF_TEN, np.abs(values), side="right") - 1 + _LEAST_POWER


def _shifted(numbers: np.ndarray, places: ArrayLike) -> np.ndarray:
    """The decimal point moved right. Dividing by 10 is more exact than multiplying by 0.1."""
    scale = _POWERS_OF_TEN.take(np.abs(places) - _LEAST_POWER, mode="clip")
    return np.where(np.greater(places, 0), numbers * scale, numbers / scale)


def round_half_even(values: ArrayLike, digits: float = 0) -> np.ndarray:
    """R's `round`: the nearer neighbour with `digits` decimals, or the even one of two as near."""
    numbers = np.asarray(values, dtype=float)
    if math.isnan(digits):
        return numbers + digits
    places = math.floor(np.clip(digits, -308, 400) + 0.5)
    with np.errstate(all="ignore"):
        units = _shifted(numbers, places)
        whole = np.floor(units)
        below, above = _shifted(whole, -places), _shifted(np.ceil(units), -places)
        lean = (numbers - below) - (above - numbers)
        nearer = np.where(lean == 0, np.where(whole % 2 == 0, below, above), np.where(lean < 0, below, above))
        # A double holds 15 digits, so there is nothing to round beyond them. Trials show that R
        # judges all the numbers between two powers of two alike, by the middle of that range.
        size = np.ldexp(math.sqrt(0.5), np.frexp(numbers)[1])
        has_more_digits = (_shifted(size, places) <= 1e15) | (places == 0)
    return np.where(has_more_digits & np.isfinite(nearer), nearer, numbers)


def signif(values: ArrayLike, digits: float = 6) -> np.ndarray:
    """R's `signif`."""
    numbers = np.asarray(values, dtype=float)
    places = round(min(max(1, digits), 22)) - 1 - leading_power(numbers)
    with np.errstate(all="ignore"):
        rounded = _shifted(np.rint(_shifted(numbers, places)), -places)
    return np.where(np.isfinite(rounded), rounded, numbers)


def zapsmall(values: ArrayLike, digits: int = 7) -> np.ndarray:
    """R's `zapsmall`: round away what is negligible beside the largest value."""
    numbers = np.asarray(values, dtype=float)
    largest = np.abs(numbers[~np.isnan(numbers)]).max(initial=0)
    return round_half_even(numbers, max(0, digits - math.log10(largest)) if largest > 0 else digits)


def _bound(digits: int, room: int | None) -> str:
    """What stands for a p-value below `EPSILON`, beside others that are `room` characters wide.

    R's output shows the rule: the bound has two digits fewer than the others. If that would stick
    out by more than one character it is cut to fit, down to "<2e-16".
    """
    spellings = [f"< {format_number(EPSILON, count)}" for count in range(max(1, digits - 2), 0, -1)]
    if room is None:
        return spellings[0] if len(spellings) > 1 else "<2e-16"
    widths = range(len("< .e-16") + len(spellings), len("< .e-16"), -1)
    if len(spellings) > 1 and widths[0] <= room + 1:
        return spellings[0]
    fitting = (text for text, width in zip(spellings, widths, strict=True) if width <= room)
    return next(fitting, spellings[-1] if room >= len(spellings[-1]) else "<2e-16")


def format_pvalues(values: ArrayLike, digits: int = 5) -> list[str]:
    """R's `format.pval`: ordinary values share a format, small ones another, and tiny ones get a bound."""
    p_values = np.asarray(values, dtype=float).ravel()
    texts = np.full(p_values.size, "NA", dtype=object)
    # Below this an exponent saves room: 0.0001234 is as wide as 1.234e-04, but 0.0001 is wider than 1e-04.
    least_ordinary = 1e-4 if digits > 1 else 1e-3
    ordinary, tiny = p_values >= least_ordinary, p_values < EPSILON
    small = (p_values < least_ordinary) & ~tiny
    for group in (ordinary, small):
        texts[group] = format_numbers(p_values[group], digits)
    if tiny.any():
        texts[tiny] = _bound(digits, max(map(len, texts[ordinary | small]), default=None))
    return texts.tolist()


def format_pvalue(value: float, digits: int = 5) -> str:
    """R's `format.pval` of one number."""
    return format_pvalues([value], digits)[0]
