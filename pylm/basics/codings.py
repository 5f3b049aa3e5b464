"""The matrices that code a factor's levels as columns."""

from typing import Any

import numpy as np

from pylm.basics.inputs import as_column, as_numbers
from pylm.errors import PylmTypeError, PylmValueError, whole_number
from pylm.printing.labelled import RMatrix, r_matrix
from pylm.rlang.contrasts import indicators, level_label, named_contrasts, polynomial
from pylm.rlang.values import Factor, Numeric, as_factor, as_text, check_cells


def _levels(n: Any) -> list[str]:
    if np.isscalar(n) and not isinstance(n, str):
        check_cells(size := whole_number(n, "The number of levels", 2), size)
        return [str(number) for number in range(1, size + 1)]
    levels = [level_label(level) for level in as_text(as_column(n, "n")).strings()]
    if len(set(levels)) < len(levels):
        raise PylmValueError("n repeats a level. Give the levels or their number, or use contrasts(x).")
    check_cells(len(levels), len(levels))
    return levels


def _coding(name: str, n: Any, contrasts: bool, base: int = 1) -> RMatrix:
    levels = _levels(n)
    coding = named_contrasts(name, levels, base) if contrasts else indicators(levels)
    return r_matrix(coding.matrix, levels, coding.column_names)


def contr_treatment(n: Any, base: int = 1, contrasts: bool = True) -> RMatrix:
    """Compare each level with the one at `base`, counted from 1.

    Parameters
    ----------
    n : int or sequence
        The number of levels, or the levels.
    contrasts : bool
        False gives a column for every level.

    Examples
    --------
    >>> contr_treatment(["a", "b", "c"], base=2)
      a c
    a 1 0
    b 0 0
    c 0 1
    """
    return _coding("contr.treatment", n, contrasts, whole_number(base, "base", 1))


def contr_SAS(n: Any, contrasts: bool = True) -> RMatrix:
    """Compare each level with the last. The arguments are those of `contr_treatment`."""
    return _coding("contr.SAS", n, contrasts)


def contr_sum(n: Any, contrasts: bool = True) -> RMatrix:
    """Compare each level but the last with the mean of all. The arguments are those of `contr_treatment`."""
    return _coding("contr.sum", n, contrasts)


def contr_helmert(n: Any, contrasts: bool = True) -> RMatrix:
    """Compare each level with the mean of those before it. The arguments are those of `contr_treatment`."""
    return _coding("contr.helmert", n, contrasts)


def contr_poly(n: Any, scores: Any = None, contrasts: bool = True) -> RMatrix:
    """Orthogonal polynomials in the levels' `scores`, which are evenly spaced unless given."""
    n_levels = len(_levels(n))
    coding = polynomial(n_levels, None if scores is None else as_numbers(scores, "scores"))
    if contrasts:
        return r_matrix(coding.matrix, None, coding.column_names)
    return r_matrix(np.insert(coding.matrix, 0, 1, axis=1), None, [f"^{power}" for power in range(n_levels)])


def contrasts(x: Any, contrasts: bool = True) -> RMatrix:
    """The coding that a model gives a column of categories, text or booleans.

    To choose another, pass `contrasts=` to the model.

    Examples
    --------
    >>> contrasts(["no", "yes", "no"])
        yes
    no    0
    yes   1
    """
    column = as_column(x, "x")
    if isinstance(column, Numeric):
        if column.kind != "logical":
            raise PylmTypeError('Contrasts apply only to factors. Make one with .astype("category").')
        return contr_treatment(["FALSE", "TRUE"], contrasts=contrasts)
    if isinstance(column, Factor) and column.ordered and contrasts:
        return contr_poly(column.levels)
    return contr_treatment(as_factor(column).levels, contrasts=contrasts)
