"""New responses drawn from a fitted model."""

import numpy as np

from pylm.core.deviance import deviances_or_none
from pylm.core.model import Model, working_fit_of
from pylm.core.working import WorkingFit
from pylm.errors import warn, whole_number
from pylm.printing.labelled import RMatrix
from pylm.rlang.random import RStream, shared_stream


def _normal_draws(fit: WorkingFit, stream: RStream, nsim: int) -> np.ndarray:
    with np.errstate(all="ignore"):
        variance = np.square(fit.deviance_residuals).sum() / (fit.df_residual or np.nan)
        spreads = fit.data.labelled(np.sqrt(variance / fit.data.weights_or_ones), fill=0).to_numpy()
    # As in R, the rows that na.exclude pads use up draws, and those of infinite variance do not.
    drawn = np.isfinite(spreads)
    if not drawn.all():
        warn(
            "NAs produced: rows of zero weight, and fits with no residual degrees of freedom, have no "
            "variance"
        )
    errors = np.full((nsim, len(spreads)), np.nan)
    errors[:, drawn] = spreads[drawn] * stream.rnorm(nsim * int(drawn.sum())).reshape(nsim, -1)
    return (fit.data.labelled(fit.fitted).to_numpy() + errors).T


def simulate(object: Model, nsim: int = 1, seed: int | None = None) -> RMatrix:
    """New responses from the fitted distribution, in the columns sim_1, sim_2 and so on.

    Binomial draws are shares of each row's trials, as `fit.y` is.

    Parameters
    ----------
    nsim : int
        The number of columns.
    seed : int
        By default the draws continue from `set_seed`. With normal errors they are those that R gives.
        Other families have R's distribution but draws of their own.

    Examples
    --------
    >>> from pylm import data, lm
    >>> simulate(lm("dist ~ speed", data("cars")), seed=1)["sim_1"].iloc[:2].round(3).tolist()
    [-11.484, 0.975]
    """
    fit, deviances = working_fit_of(object, "simulate", one_response=True), deviances_or_none(object)
    nsim = whole_number(nsim, "nsim", 1)
    stream = shared_stream() if seed is None else RStream(seed)
    names = [f"sim_{at + 1}" for at in range(nsim)]
    if deviances and deviances.family.family != "gaussian":
        table = fit.data.labelled(deviances.draws(stream.generator(), nsim), names)
    else:
        table = RMatrix(_normal_draws(fit, stream, nsim), fit.data.labelled(fit.fitted).index, names)
    if seed is not None:
        table.attrs["seed"] = stream.seed
    return table
