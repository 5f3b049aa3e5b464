"""Refuse to read columns in memory that have been changed since a model first read them."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from pylm.errors import PylmValueError
from pylm.sources.fingerprints import Fingerprint, fingerprint
from pylm.sources.frames import Table
from pylm.threads import mapped

_READ_AT_ONCE = 2_000_000  # values; fewer are not worth handing to a thread


def _fingerprints(arrays: list[np.ndarray]) -> list[Fingerprint]:
    return list(map(fingerprint, arrays))


def _changed(name: str) -> PylmValueError:
    return PylmValueError(
        f"The array behind the column '{name}' has been changed since the model was fitted. "
        "Fit it again. To keep a fit while you change its arrays, give it a copy of the data."
    )


def require_unchanged(table: Table | None, names: Iterable[str] | None = None) -> list[np.ndarray]:
    """Check the table's shared columns, or those named, and return the ones that are surely finite."""
    if table is not None and (outdated := table.outdated_copy()):
        raise _changed(outdated)
    if table is None or not table.shared:
        return []
    chosen = [name for name in (table.shared if names is None else names) if name in table.shared]
    arrays, size = [table.shared[name] for name in chosen], 1 + _READ_AT_ONCE // max(1, table.n_rows)
    batches = [arrays[start : start + size] for start in range(0, len(arrays), size)]
    found = list(chain.from_iterable(mapped(_fingerprints, batches, list)))
    for name, own in zip(chosen, found, strict=True):
        if table.fingerprints.setdefault(name, own) != own:
            raise _changed(name)
    return [array for array, own in zip(arrays, found, strict=True) if own.is_finite]
