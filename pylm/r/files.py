"""`readRDS` and `load`, which need no R and run nothing that is in the file."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pylm.errors import PylmError, PylmTypeError, PylmValueError, warn
from pylm.sources.files.source import PathOrFile

if TYPE_CHECKING:
    from rdata.parser import RObject

Env = Mapping[str, Any] | None


def _converted(item: "RObject", encoding: str, env: Env) -> Any:
    # These load Arrow, which `import pylm` does without.
    from pylm.r.frames import frame_from_r
    from pylm.r.saved import saved_fit
    from pylm.sources.files.rfiles import classes, members, resolved, to_pandas

    inherits = classes(item)
    if "data.frame" in inherits:
        return frame_from_r(item, encoding)
    if "lm" in inherits:
        return saved_fit(item, encoding, env)
    if item.info.type.name == "NILVALUE":
        return None
    if item.info.type.name == "VEC" and not inherits:
        named = members(item, encoding)
        if len(named) == len(item.value) and "" not in named:
            return {name: _converted(member, encoding, env) for name, member in named.items()}
        return [_converted(resolved(member), encoding, env) for member in item.value]
    if item.info.type.name not in ("LGL", "INT", "REAL", "CPLX", "STR"):
        kind = {"CLO": "a function", "ENV": "an environment"}.get(item.info.type.name, "a piece of R code")
        raise PylmTypeError(
            f"it holds {f'an object of class {inherits[0]}' if inherits else kind}. "
            "pylm reads data frames, vectors, lm and aov fits, and lists of those."
        )
    return to_pandas(item, encoding)


def from_parsed(item: "RObject", encoding: str, env: Env, label: str) -> Any:
    """The Python counterpart of an R object. `label` names it in messages."""
    try:
        return _converted(item, encoding, env)
    except PylmError as error:
        raise type(error)(f"Cannot read {label}: {error}") from None
    except (LookupError, ValueError, TypeError, AttributeError, AssertionError, RecursionError) as error:
        raise PylmValueError(
            f"Cannot read {label}: parts that R gives such an object are missing or changed ({error!r:.100})."
        ) from error


def readRDS(file: PathOrFile, *, env: Env = None) -> Any:
    """The data frame or the `lm` or `aov` fit that R's `saveRDS` wrote.

    A vector comes back as a Series, a matrix as a DataFrame and a list as a dict or a list.

    Parameters
    ----------
    file : path or binary file
    env : dict
        Constants and functions that a fit needs for new data. R does not save global ones.
    """
    from pylm.sources.files.rfiles import parse_r_file
    from pylm.sources.files.source import Source

    source = Source(file)
    parsed = parse_r_file(source)
    if list(parsed.objects) != [""]:
        raise source.error("it is a workspace written by save(). Use load().")
    return from_parsed(parsed.objects[""], parsed.encoding, env, source.label)


def load(file: PathOrFile, *, env: Env = None) -> dict[str, Any]:
    """The objects that R's `save` wrote, by name, each as `readRDS` would give it.

    One that cannot be read, such as a function, is left out with a warning.
    """
    from pylm.sources.files.rfiles import parse_r_file
    from pylm.sources.files.source import Source

    source = Source(file)
    parsed = parse_r_file(source)
    if list(parsed.objects) == [""]:
        raise source.error("it holds one object written by saveRDS(). Use readRDS().")
    objects = {}
    for name, item in parsed.objects.items():
        try:
            objects[name] = from_parsed(item, parsed.encoding, env, f"'{name}'")
        except PylmError as error:
            warn(f"{error} It is left out.")
    return objects
