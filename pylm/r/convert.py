"""Fits and frames to and from a live R session."""

from typing import Any

import numpy as np

from pylm.core.model import Model
from pylm.errors import PylmTypeError
from pylm.r.export import export
from pylm.r.files import Env, from_parsed
from pylm.r.session import interface, run, run_job
from pylm.rfiles.parse import parse
from pylm.sources.frames import is_frame


def to_r(value: Any) -> Any:
    """A fit as a real `lm`, `aov` or `glm` of R's, or a frame as a data frame, wrapped by rpy2.

    R fits the model itself. The columns that it uses are kept in the formula's environment.

    Examples
    --------
    >>> from pylm import data, lm
    >>> list(to_r(lm("Y ~ X", data("heights"))).rclass)
    ['lm']
    """
    from pylm.sources.rframes import frame_for_r

    if isinstance(value, Model):
        result = run_job("refit", export(value, "to_r"))
    elif is_frame(value):
        result = run("unserialize", frame_for_r(value), "R could not take the frame")
    else:
        raise PylmTypeError(f"to_r() takes a fit or a data frame, not {type(value).__name__}.")
    from rpy2.robjects import default_converter

    return default_converter.rpy2py(result)


def from_r(value: Any, *, env: Env = None) -> Any:
    """An rpy2 object as `readRDS` would give it: a model as a fit, a data frame as a frame.

    Examples
    --------
    >>> from pylm import data, lm
    >>> from_r(to_r(lm("Y ~ X", data("heights")))).call
    'lm(formula = Y ~ X, data = heights)'
    """
    if not isinstance(value, interface().Sexp):
        raise PylmTypeError(
            f"from_r() takes an rpy2 object such as robjects.r('fit'), not {type(value).__name__}."
        )
    content = np.asarray(run("send", value, "R could not hand over the object")).tobytes()
    # The object is in memory already, so only a compact vector could outgrow it by much.
    return from_parsed(parse(content, max(2**31, 100 * len(content)))[""], env, "the R object")
