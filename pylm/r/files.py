"""`readRDS`, `load` and `saveRDS`, which need no R and run nothing that is in a file."""

import gzip
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pylm.core.model import Model
from pylm.errors import PylmError, PylmTypeError, warn
from pylm.rfiles import encode
from pylm.rfiles.decode import VECTOR_KINDS, written_out
from pylm.rfiles.objects import Kind, RObject
from pylm.sources.files.source import ALWAYS_ALLOWED_BYTES, MOST_EXPANSION, PathOrFile, Source
from pylm.sources.frames import is_frame
from pylm.sources.storing import replace_files

Env = Mapping[str, Any] | None


def _converted(item: RObject, env: Env) -> Any:
    # These load Arrow, which `import pylm` does without.
    from pylm.r.saved import saved_fit
    from pylm.sources.rframes import to_pandas

    inherits = written_out(item).classes
    if "lm" in inherits:
        return saved_fit(item, env)
    if item.kind in (*VECTOR_KINDS, Kind.COMPLEX) or {"data.frame", "POSIXlt"} & set(inherits):
        return to_pandas(item)
    if item.kind == Kind.LIST and not inherits:
        if len(item.members) == len(item.value):
            return {name: _converted(member, env) for name, member in item.members.items()}
        return [_converted(member, env) for member in item.value]
    if item:
        raise PylmTypeError(
            f"it holds {item.description}. "
            "pylm reads data frames, vectors, lm, aov and glm fits, and lists of those."
        )
    return None


def from_parsed(item: RObject, env: Env, label: str) -> Any:
    """The Python counterpart of an R object. `label` names it in messages."""
    from pylm.sources.files.rfiles import reading

    with reading(label):
        return _converted(item, env)


def readRDS(file: PathOrFile, *, env: Env = None) -> Any:
    """The data frame or the `lm`, `aov` or `glm` fit that `saveRDS` wrote, in R or in pylm.

    A vector comes back as a Series, a matrix as a DataFrame and a list as a dict or a list.

    Parameters
    ----------
    file : path or binary file
    env : dict
        Constants and functions that a fit needs for new data. R does not save global ones.
    """
    from pylm.sources.files.rfiles import objects_in

    source = Source(file)
    parsed = objects_in(source)
    if list(parsed) != [""]:
        raise source.error("it is a workspace written by save(). Use load().")
    return from_parsed(parsed[""], env, source.label)


def load(file: PathOrFile, *, env: Env = None) -> dict[str, Any]:
    """The objects that R's `save` wrote, by name, each as `readRDS` would give it.

    One that cannot be read, such as a function, is left out with a warning.
    """
    from pylm.sources.files.rfiles import objects_in

    source = Source(file)
    parsed = objects_in(source)
    if list(parsed) == [""]:
        raise source.error("it holds one object written by saveRDS(). Use readRDS().")
    objects = {}
    for name, item in parsed.items():
        try:
            objects[name] = from_parsed(item, env, f"'{name}'")
        except PylmError as error:
            warn(f"{error} It is left out.")
    return objects


def _encoded(value: Any) -> bytes:
    from pylm.r.components import fit_for_r
    from pylm.sources.rframes import frame_for_r

    if isinstance(value, Model):
        return fit_for_r(value)
    if is_frame(value):
        return frame_for_r(value)
    if isinstance(value, list | tuple):
        return encode.sequence(list(map(_encoded, value)))
    if isinstance(value, dict) and all(isinstance(name, str) and name for name in value):
        return encode.named({name: _encoded(member) for name, member in value.items()})
    raise PylmTypeError(
        "saveRDS(object, file) takes a fit, a data frame, or a list or a dict of those with text as keys, "
        f"not {type(value).__name__}."
    )


def rds_content(item: bytes, compress: bool = True) -> bytes:
    """The bytes of an .rds file. They are not compressed further than pylm's own reader allows."""
    content = encode.serialized(item)
    packed = gzip.compress(content, 3, mtime=0) if compress else content  # more effort gains little
    return packed if len(content) <= max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * len(packed)) else content


def saveRDS(object: Any, file: PathOrFile, *, compress: bool = True) -> None:
    """Save a fit or a data frame for R's `readRDS` or pylm's. It needs no R.

    This is the way to keep a fit: every later release opens the file. R gets a real `lm`, `aov` or
    `glm`. Like R's own, the file holds the rows that were fitted. If writing fails, an earlier file
    of that name stays whole.

    Parameters
    ----------
    object : fit, frame, list or dict
        A fit from `lm`, `aov` or `glm`, a pandas, polars or Arrow frame, or a list or dict of those.
    file : path or binary file
    compress : bool
        Whether to use gzip.

    Examples
    --------
    >>> import io
    >>> from pylm import data, lm
    >>> saveRDS(lm("Y ~ X", data("heights")), file := io.BytesIO())
    >>> readRDS(io.BytesIO(file.getvalue())).call
    'lm(formula = Y ~ X, data = heights)'
    """
    content = rds_content(_encoded(object), compress)
    if isinstance(file, str | os.PathLike):
        replace_files({Path(file): content})
    elif hasattr(file, "write") and not isinstance(file, io.TextIOBase):
        file.write(content)
    else:
        raise PylmTypeError(f"Give a path or a file opened in binary mode, not {type(file).__name__}.")
