"""`aov` in both languages."""

from pylm import aov
from tests.support import fit_both, r, r_frame

CARS = "transform(mtcars, cyl = factor(cyl), gear = factor(gear), am = factor(am), vs = c('v', 's')[vs + 1])"


def aov_both(formula, data, **arguments):
    """Like `fit_both`, and R's `fit` is from `aov`."""
    fit_both(formula, data, **arguments)
    r("fit$call[[1]] <- quote(aov); fit <- eval(fit$call)")
    d = r_frame("d")
    return aov(formula, d, **arguments)
