"""Variables pair with rows by position, unless their labels say that this may be a mistake."""

from typing import Any

import pandas as pd

from pylm.errors import PylmValueError


def check_row_order(variable: Any, labels: pd.Index | None, name: str) -> None:
    """Refuse a Series or frame that has the same labels in another order.

    Pairing by label would undo a deliberate shuffle, and pairing by position would mix up sorted rows.
    """
    if isinstance(variable, pd.Series | pd.DataFrame):
        check_label_order(variable.index, labels, name)


def check_label_order(own: pd.Index, labels: pd.Index | None, name: str) -> None:
    """`check_row_order`, for a variable of which only the labels are left."""
    if labels is None or len(own) != len(labels) or own.nlevels != labels.nlevels or own.equals(labels):
        return
    if own.isin(labels).all() and labels.isin(own).all():
        raise PylmValueError(
            f"'{name}' has the row labels of the other variables in another order, so its values could be "
            f"paired with rows in two ways. To pair them by position, as R does, use {name}.to_numpy(). "
            f"To pair them by label, use {name}.loc[data.index]."
        )
