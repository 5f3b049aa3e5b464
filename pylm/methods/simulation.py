"""New responses drawn from a fitted model."""

import numpy as np

from pylm.core.model import (
    Model,
    least_squares_of,
)
from pylm.errors import PylmValueError, warn
from pylm.printing.labelled import RMatrix
from pylm.rlang.random import RStream


def simulate(object: Model, nsim: int = 1, seed: int | None = None) -> RMatrix:
    """The fitted values plus normal errors, in the columns sim_1, sim_2 and so on.

    Parameters
    ----------
    nsim : int
        The number of columns.
    seed : int
        Gives the draws that R gives for this seed. `.attrs["seed"]` has the one that was used.

    Examples
    --------
    >>> from pylm import data, lm
    >>> simulate(lm("dist ~ speed", data("cars")), seed=1)["sim_1"].iloc[:2].round(3).tolist()
    [-11.484, 0.975]
    """
    fit = least_squares_of(object, "simulate", one_response=True)
    if not (isinstance(nsim, int | np.integer) and nsim >= 1):
        raise PylmValueError(f"nsim must be a whole number of 1 or more, not {nsim!r}.")
    stream = RStream(seed)
    weights = fit.data.weights_or_ones
    with np.errstate(all="ignore"):
        spreads = fit.data.labelled(np.sqrt(fit.dispersion[0] / weights), fill=0).to_numpy()
    # As in R, the rows that na.exclude pads use up draws, and those of infinite variance do not.
    drawn = np.isfinite(spreads)
    if not drawn.all():
        warn(
            "NAs produced: rows of zero weight, and fits with no residual degrees of freedom, have no "
            "variance"
        )
    errors = np.full((nsim, len(spreads)), np.nan)
    errors[:, drawn] = spreads[drawn] * stream.rnorm(nsim * int(drawn.sum())).reshape(nsim, -1)
    means = fit.data.labelled(fit.fitted)
    table = RMatrix((means.to_numpy() + errors).T, means.index, [f"sim_{at + 1}" for at in range(nsim)])
    table.attrs["seed"] = stream.seed
    return table
