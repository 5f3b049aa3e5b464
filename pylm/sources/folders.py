"""The files that a folder or a pattern stands for, and the columns that folders such as year=2024 add."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from pylm.errors import PylmFileNotFoundError, PylmValueError

# These keep deleted and replaced rows in their files, and only a log tells which.
_LOGGED_TABLES = {"_delta_log": "a Delta", "metadata/*.metadata.json": "an Iceberg", ".hoodie": "a Hudi"}


def find_files(given: str) -> tuple[list[Any], dict[str, pd.Series]]:
    """The files, with part-2 before part-10, and columns that have a value for each."""
    path = os.path.expanduser(given)
    if os.path.isdir(path):
        folder, found = path, _in_folder(path)
    elif os.path.exists(path) or not re.search(r"[*?]", path) or "://" in path:
        return [given], {}
    else:
        folder = os.path.dirname(re.split(r"[*?]", path)[0]) or "."
        found = list(filter(os.path.isfile, glob.glob(path.replace("[", "[[]"), recursive=True)))
        # As in a folder, what a writer keeps for itself is passed over, unless the pattern asks for it.
        if not any(part.startswith("_") for part in _parts_below(folder, path)):
            found = [name for name in found if not any(p.startswith("_") for p in _parts_below(folder, name))]
    if not found:
        raise PylmFileNotFoundError(f"No file matches '{given}'.")
    _refuse_logged_tables(found, folder)
    found.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return found, _partition_columns([_parts_below(folder, name) for name in found])


def _parts_below(folder: str, path: str) -> tuple[str, ...]:
    return Path(os.path.relpath(path, folder)).parts


def _in_folder(folder: str) -> list[str]:
    import pyarrow as pa
    from pyarrow import dataset

    # With a schema given, no file is opened, so the files may have any format.
    found = dataset.dataset(os.path.abspath(folder), pa.schema([]), "parquet").files
    return [os.path.join(folder, os.path.relpath(name, folder)) for name in found]


def _refuse_logged_tables(files: list[str], folder: str) -> None:
    """A table's log lies beside its files, or above their partitions and Iceberg's folder `data`."""
    for place in {Path(folder).absolute(), *(Path(name).absolute().parent for name in files)}:
        while place.name:
            for log, kind in _LOGGED_TABLES.items():
                if any(place.glob(log)):
                    raise PylmValueError(
                        f"'{place}' is {kind} table, whose files may hold deleted rows. "
                        "Load it with that format's own library, and pass the frame."
                    )
            place = place.parent if "=" in place.name or place.name == "data" else Path()


def _partition_columns(paths: list[tuple[str, ...]]) -> dict[str, pd.Series]:
    if not any("=" in part for parts in paths for part in parts[:-1]):
        return {}
    import pyarrow as pa
    from pyarrow import dataset

    from pylm.sources.chunks import to_series

    names = dict.fromkeys(
        unquote(part.partition("=")[0]) for parts in paths for part in parts[:-1] if "=" in part
    )
    hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
    keys = [dataset.get_partition_keys(hive.parse("/".join(parts))) for parts in paths]
    return {name: to_series(_typed(pa.array([own.get(name) for own in keys], pa.string()))) for name in names}


def _typed(values: Any) -> Any:
    """Numbers, logicals, dates or times, unless the spelling shows a code such as 007."""
    if not any(re.match(r"0[xX]|0\d{2,}$", value) for value in values.drop_null().to_pylist()):
        for kind in ("int64", "double", "bool", "date32", "timestamp[us]"):
            with suppress(ValueError):
                return values.cast(kind)
    return values
