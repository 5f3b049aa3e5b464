"""The embedded R session, which starts when it is first needed."""

import locale
import os
from functools import cache
from importlib.resources import files
from typing import Any

from pylm.errors import PylmImportError, PylmValueError
from pylm.r.export import Export
from pylm.rfiles import encode

_GET_R = "Install R 4.5, and put it on the PATH or set R_HOME."
_WITHOUT = "pylm.r.write_script(), readRDS() and load() need neither."


@cache
def interface() -> Any:
    """rpy2's low-level interface, with R running."""
    try:
        from rpy2 import situation
    except ImportError as error:
        raise PylmImportError(
            f"This needs R and rpy2, and rpy2 is not installed. {_GET_R} Then run: pip install rpy2. "
            f"{_WITHOUT}"
        ) from error
    # An R that cannot find its own files ends the whole process.
    if not os.path.isdir(os.path.join(situation.get_r_home() or "", "library", "base")):
        raise PylmImportError(f"This needs R and rpy2, and R was not found. {_GET_R} {_WITHOUT}")
    before = locale.setlocale(locale.LC_ALL)
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # rpy2 has no one error for an R that will not load
        raise PylmImportError(
            f"rpy2 could not start R ({error}). {_GET_R} Then reinstall rpy2, so that it is built for that R."
        ) from error
    finally:
        locale.setlocale(locale.LC_ALL, before)  # R takes the environment's, for the whole process
    return rinterface


@cache
def _attempt() -> Any:
    r = interface()
    home = r.baseenv["new.env"](parent=r.baseenv)
    r.baseenv["eval"](r.parse(files("pylm.r").joinpath("bridge.R").read_text("ascii")), home)
    return home["attempt"]


def run(task: str, given: Any, failure: str) -> Any:
    """Call a function of bridge.R on an R object, or on a value from `encode`."""
    r = interface()
    with r.openrlib.rlock:
        if isinstance(given, bytes):
            given = r.ByteSexpVector.from_memoryview(memoryview(encode.serialized(given)))
        result = _attempt()(task, given)
        if isinstance(result, r.StrSexpVector):
            raise PylmValueError(f"{failure}: {result[0]}")
        return result[0]


def run_job(task: str, exported: Export, **more: bytes) -> Any:
    """Have R fit the model, and do a task with it."""
    expressions = {"call": exported.call.call, **exported.saved}
    job = {name: encode.language(expr) for name, expr in expressions.items()}
    job["variables"] = encode.named(exported.variables)
    job["started"] = encode.integers([exported.started], logical=True)
    failure = "R could not fit the model"
    if exported.started:
        failure += ", even from pylm's estimates (saveRDS() gives it the fit as it is)"
    return run(task, encode.named(job | more), failure)
