"""Linear equations in the coefficients, read from text and written as car prints them."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pylm.errors import PylmValueError, listed, nearest
from pylm.printing.numbers import number_label

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def _unspaced(text: str) -> str:
    return "".join(text.split())


class EquationReader:
    """Coefficient names may hold any sign, so they are matched whole, the longest first."""

    def __init__(self, names: Sequence[str], texts: Sequence[str]) -> None:
        self._names = names
        self._positions, typed = defaultdict(list), " ".join(map(_unspaced, texts))
        for position, name in enumerate(names):
            if _unspaced(name) in typed:
                self._positions[_unspaced(name)].append(position)
        known = "|".join(map(re.escape, sorted(self._positions, key=len, reverse=True))) or "(?!)"
        multiple = rf"(?:(?P<factor>{_NUMBER})\*?)??(?P<name>{known})"
        self._part = re.compile(rf"(?P<signs>[-+]*)(?:{multiple}|(?P<constant>{_NUMBER}))(?=[-+=]|$)")

    def _position(self, name: str, text: str) -> int:
        found = self._positions[name]
        if len(found) > 1:
            found = [position for position in found if self._names[position] in text]
        if len(found) != 1:
            raise PylmValueError(
                f"Several coefficients are called '{name}'. Give the hypothesis as a matrix."
            )
        return found[0]

    def _fault(self, text: str, rest: str) -> PylmValueError:
        word = re.sub(rf"^[-+]*({_NUMBER}\*?)?|[-+=].*", "", rest)
        close = nearest(word, self._names)
        hint = f"Did you mean '{close}'?" if close else f"The coefficients are {listed(self._names)}."
        place = f"'{rest}'" if rest else "its end"
        return PylmValueError(
            f'The hypothesis "{text}" is not well formed at {place}. Write sums of numbers and '
            f'coefficients, as in "2 * x - z = 1". {hint}'
        )

    def read(self, text: str) -> tuple[np.ndarray, float, bool]:
        """The multiple of each coefficient, the right-hand side, and whether there was an equals sign."""
        row, constant, side, at, source = np.zeros(len(self._names)), 0.0, 1, 0, _unspaced(text)
        while True:
            part = self._part.match(source, at)
            if part is None:
                raise self._fault(text, source[at:])
            value = side * (-1) ** part["signs"].count("-") * float(part["factor"] or part["constant"] or 1)
            if part["name"]:
                row[self._position(part["name"], text)] += value
            else:
                constant -= value
            at = part.end()
            if at == len(source):
                return row, constant, side < 0
            if source[at] == "=" and side > 0:
                side, at = -1, at + 1


def left_side(row: np.ndarray, names: Sequence[str]) -> str:
    parts = (
        (" - " if row[position] < 0 else "  + ")
        + ("" if abs(row[position]) == 1 else f"{number_label(abs(row[position]))} ")
        + re.sub(" +", " ", names[position])
        for position in np.flatnonzero(row).tolist()
    )
    return "".join(parts).removeprefix("  +").lstrip()


def written(row: np.ndarray, constant: float, names: Sequence[str], typed: str | None) -> str:
    """The equation with all coefficients on the left, or as typed if their names have arithmetic signs."""
    if typed and any(re.search(r"[-+*/]", names[position]) for position in np.flatnonzero(row).tolist()):
        return typed if "= " in typed else " = ".join(typed.rsplit("=", 1))
    return f"{left_side(row, names)} = {'- ' * (constant < 0)}{number_label(abs(constant))}"
