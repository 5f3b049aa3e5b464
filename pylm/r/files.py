"""`readRDS` and `load`, which need no R and run nothing that is in the file."""

from collections.abc import Mapping
from typing import Any

from pylm.errors import PylmError, PylmTypeError, warn
from pylm.rfiles.objects import Kind, RObject
from pylm.sources.files.source import PathOrFile, Source

Env = Mapping[str, Any] | None


def _converted(item: RObject, env: Env) -> Any:
    # These load Arrow, which `import pylm` does without.
    from pylm.r.saved import saved_fit
    from pylm.rfiles.decode import VECTOR_KINDS, written_out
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
            "pylm reads data frames, vectors, lm and aov fits, and lists of those."
        )
    return None


def from_parsed(item: RObject, env: Env, label: str) -> Any:
    """The Python counterpart of an R object. `label` names it in messages."""
    from pylm.sources.files.rfiles import reading

    with reading(label):
        return _converted(item, env)


def readRDS(file: PathOrFile, *, env: Env = None) -> Any:
    """The data frame or the `lm` or `aov` fit that R's `saveRDS` wrote.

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
