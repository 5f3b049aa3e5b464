"""Refuse, before any work is done, a matrix that would not fit in memory."""

from pylm.errors import PylmValueError
from pylm.sizes import SIZES

_MOST_CELLS = 1_000_000_000


def require_dense(n_columns: int) -> None:
    """Refuse a matrix with a row and a column for each coefficient, if there are too many."""
    if n_columns > SIZES.most_dense_columns:
        raise PylmValueError(
            f"This needs a matrix with a row and a column for each of the {n_columns:,} coefficients, "
            f"and the limit is {SIZES.most_dense_columns:,}. summary(), anova(), confint(), predict(), "
            "hatvalues() and coeftest() need none. For anything else, merge levels or fit fewer of them."
        )


def require_room(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > _MOST_CELLS:
        raise PylmValueError(
            f"This needs a matrix of {n_rows:,} by {n_columns:,} numbers, which would take "
            f"{n_rows * n_columns * 8e-9:,.0f} GB. Use fewer rows, or a model with fewer columns."
        )
