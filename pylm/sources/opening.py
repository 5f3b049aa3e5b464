"""Whatever a user passes as data, as a table or as parts."""

import os
from typing import Any

from pylm.errors import PylmFileNotFoundError
from pylm.sources.bundled import DATASETS
from pylm.sources.columns import library_of
from pylm.sources.dask_partitions import DaskFrame
from pylm.sources.file_partitions import scan
from pylm.sources.frames import Table
from pylm.sources.partitions import Partitions

Data = Table | Partitions


def open_data(data: Any) -> Data:
    if isinstance(data, Data):
        return data
    if isinstance(data, str) and data in DATASETS and not os.path.exists(data):
        raise PylmFileNotFoundError(
            f"There is no file '{data}'. For the bundled data, pass data(\"{data}\")."
        )
    if isinstance(data, str | os.PathLike):
        return scan(data)
    if library_of(data) in ("dask", "dask_expr") and hasattr(data, "columns"):
        return DaskFrame(data)
    return Table.of(data)
