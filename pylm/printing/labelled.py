"""Series, DataFrames and arrays that print as R's vectors and matrices do."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pylm.printing.layout import Part, Printable, as_text
from pylm.printing.objects import UNNAMED, is_printed, value_parts

Labels: TypeAlias = pd.Index | Sequence[Any] | None


class _Labelled(Printable):
    """As in R, a part of a result has none of the whole's printed `attrs`."""

    __getattr__ = pd.Series.__getattr__  # a label as an attribute, which frames look up in the same way

    def __finalize__(self, other: Any, *arguments: Any, **options: Any) -> Self:
        result = super().__finalize__(other, *arguments, **options)  # type: ignore[misc]
        if result.attrs and result.shape != getattr(other, "shape", result.shape):
            result.attrs = {name: own for name, own in result.attrs.items() if not is_printed(name)}
        return result


class RVector(_Labelled, pd.Series):
    """A Series that prints as R's named vector does. `pd.Series(x)` has pandas' layout."""

    @property
    def _constructor(self) -> type["RVector"]:
        return RVector

    @property
    def _constructor_expanddim(self) -> type["RMatrix"]:
        return RMatrix

    def printout(self) -> list[Part]:
        return value_parts(self)


class RMatrix(_Labelled, pd.DataFrame):
    """A DataFrame that prints as R's matrix does. `pd.DataFrame(x)` has pandas' layout."""

    @property
    def _constructor(self) -> type["RMatrix"]:
        return RMatrix

    @property
    def _constructor_sliced(self) -> type[RVector]:
        return RVector

    def printout(self) -> list[Part]:
        return value_parts(self)


class RArray(np.ndarray):
    """An array that prints as R's vector without names does. `np.asarray(x)` has NumPy's layout."""

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(RArray)  # a sum is a number

    def __repr__(self) -> str:
        plain = np.asarray(self)
        return as_text(value_parts(plain)) if plain.ndim == 1 and plain.dtype.kind in "fib" else repr(plain)

    __str__ = __repr__


@lru_cache(maxsize=256)
def _index_of_names(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def _index(labels: Labels, length: int) -> pd.Index:
    if labels is None:
        return pd.RangeIndex(length, name=UNNAMED)
    if isinstance(labels, pd.Index):
        return labels
    # Making an index of text takes most of the time that a small result costs.
    if length <= 100 and all(type(label) is str for label in labels):
        return _index_of_names(tuple(labels)).view()
    return pd.Index(labels)


def r_vector(values: ArrayLike, names: Labels = None, name: str | None = None) -> RVector:
    """An `RVector` that takes over the array, made quickly. Without names it prints as `[1] ...`."""
    array = np.asarray(values)
    return RVector(array, _index(names, len(array)), name=name, copy=False)


def r_matrix(values: ArrayLike, rows: Labels = None, columns: Labels = None) -> RMatrix:
    """An `RMatrix` that takes over the array, made quickly. Rows without labels print as `[1,]`."""
    array = np.asarray(values)
    return RMatrix(array, _index(rows, array.shape[0]), _index(columns, array.shape[1]), copy=False)
