"""A finished table: how it prints, and the files that it is written to."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pylm.errors import PylmFileNotFoundError, PylmTypeError, PylmValueError
from pylm.regression_tables.contents import TableContents
from pylm.regression_tables.formats import WRITERS, as_html
from pylm.sources.storing import replace_files

_SUFFIXES = {".tex": "latex", ".txt": "text", ".html": "html", ".htm": "html", ".md": "markdown"}


@dataclass(frozen=True, eq=False, repr=False)
class ModelTable:
    """Prints in the format `type`, and shows as HTML in notebooks.

    `table` has the unrounded numbers: those of the coefficients shown under each model's number, or
    those of a frame.
    """

    table: pd.DataFrame
    contents: TableContents
    type: str

    def __repr__(self) -> str:
        return WRITERS[self.type](self.contents)

    def _repr_html_(self) -> str:
        return as_html(self.contents)


def _format_of(path: Path, type: str) -> str:
    suffix = path.suffix.lower()
    if not suffix or (suffix, type) == (".doc", "html"):  # Word opens HTML under that name
        return type
    if suffix not in _SUFFIXES:
        raise PylmValueError(
            f"stargazer() cannot write a {suffix} file. End the name in .tex, .txt, .md or .html, "
            "which Word and Excel can open."
        )
    return _SUFFIXES[suffix]


def save(result: ModelTable, paths: list[Any]) -> None:
    """Write all the files, or none."""
    files = {}
    for given in paths:
        if not isinstance(given, str | os.PathLike):
            raise PylmTypeError(f"out must be a path or a list of paths, not {given!r}.")
        path = Path(given).expanduser()
        kind = _format_of(path, result.type)
        if not path.parent.is_dir():
            raise PylmFileNotFoundError(f"There is no folder '{path.parent}' to write in. Create it first.")
        preamble = '<meta charset="utf-8">\n' if kind == "html" else ""
        files[path] = f"{preamble}{WRITERS[kind](result.contents)}\n".encode()
    replace_files(files)
