"""How far rounding may have moved R's own results.

R's QR gives the exact fit to data that is off by a few roundings. Each bound is the effect of
such a change (Higham, "Accuracy and Stability of Numerical Algorithms", chapter 20), worked out
from R's results alone, so that a wrong fit cannot widen it.
"""

import math

import numpy as np

Numbers = dict[str, np.ndarray]
"""Each has a last axis for the responses."""


def _length(values: np.ndarray) -> np.ndarray:
    """The length of each column, without overflow."""
    return np.hypot.reduce(values, axis=0, initial=0)


def _problem(r: Numbers) -> tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray]:
    """The columns that R kept, the size of a few roundings, and those columns' lengths. Then, as if the
    lengths were 1, the unscaled standard errors and the condition number.
    """
    kept = ~np.isnan(r["coefficients"][:, 0])
    rank = int(kept.sum())
    unit = np.finfo(float).eps * (32 + 4 * math.sqrt(r["counts"][0]) + rank)
    triangle = r["triangle"].reshape(rank, rank).T
    norms = _length(triangle)
    inverse = np.linalg.inv(triangle / norms)
    return kept, unit, norms, _length(inverse.T), _length(inverse.ravel())


def least_squares_rounding(r: Numbers) -> Numbers:
    """How far rounding may have moved each of R's numbers."""
    n_rows, _, df, intercept = r["counts"]
    kept, unit, norms, spreads, condition = _problem(r)
    rank, weights, offset = int(kept.sum()), r["weights"][:, None], r["offset"].reshape(-1, 1)
    roots, residual = np.sqrt(weights), np.sqrt(r["rss"])
    size = _length(roots * (abs(r["fitted"]) + abs(offset))) + residual + norms @ abs(r["coefficients"][kept])
    shift = unit * (size + condition * residual)  # of the weighted residuals, as a vector

    coefficients, errors = np.zeros((2, *r["coefficients"].shape))
    coefficients[kept] = np.outer(spreads / norms, shift)
    errors[kept] = coefficients[kept] / math.sqrt(df or 1) + unit * condition * r["errors"][kept]
    residuals = shift / roots
    if (unweighted := weights[:, 0] == 0).any():  # R predicts these rows from the coefficients
        rows = r["unweighted_rows"].reshape(len(kept), unweighted.sum()).T
        residuals[unweighted] = abs(rows) @ coefficients + unit * abs(r["fitted"][unweighted])

    centred = r["fitted"] - offset
    centred = centred - intercept * (weights * centred).sum(axis=0) / weights.sum()
    explained = _length(roots * centred)
    # The least and the greatest ratio of explained to residual squares.
    low = np.square(np.maximum(explained - shift, 0) / (residual + shift))
    high = np.square((explained + shift) / np.maximum(residual - shift, 0))
    share = np.nan_to_num(1 / (1 + low) - 1 / (1 + high), nan=np.inf)
    share = np.where(np.hypot(explained, residual) <= 2 * shift, np.inf, share + unit)
    return {
        "coefficients": coefficients,
        "errors": errors,
        "sigma": shift / math.sqrt(df or 1),
        "rss": shift * (2 * residual + shift),
        "r_squared": np.array([share, share * (n_rows - intercept) / (df or 1)])
        * (rank > intercept or np.nan),
        "f": np.where(np.isfinite(high), (high - low) * df / max(1, rank - intercept), np.inf),
        "residuals": residuals,
    }


def glm_rounding(r: Numbers) -> Numbers:
    """The bounds for the last step's least squares, whose response and weights come from rounded means.

    `leeway` is the change in the deviance that R's steps may have left, if it had another start than pylm.
    """
    kept, unit, norms, spreads, condition = _problem(r)
    df, weights, unscaled = r["counts"][2], r["weights"][:, None], (spreads / norms)[:, None]
    residual = _length(np.sqrt(weights) * np.where(weights > 0, r["residuals"], 0))
    size = _length(np.sqrt(weights[:, 0]) * r["sizes"]) + norms @ abs(r["coefficients"][kept])
    shift = unit * (size + (1 + condition) * residual) + np.sqrt(r["leeway"])
    predictors = shift * r["spreads"][:, None]
    # A row's weight bears on each variance by no more than its leverage.
    reweighing = np.nansum(weights * r["spreads"][:, None] ** 2 * r["weight_slopes"][:, None] * predictors)
    relative = reweighing + unit * condition + 2 * shift / residual
    coefficients, errors = np.zeros((2, *r["coefficients"].shape))
    coefficients[kept] = shift * unscaled
    errors[kept] = shift * unscaled / math.sqrt(df or 1) + (reweighing + unit * condition) * r["errors"][kept]
    deviance = shift * (2 * residual + shift) + unit * r["deviance_terms"]
    return {
        "coefficients": coefficients,
        "errors": errors,
        "dispersion": r["dispersion"] * relative,
        "deviance": deviance,
        "null_deviance": deviance + r["null_leeway"],
        "aic": deviance
        + np.where(deviance < r["deviance"], r["total_weight"] * deviance / r["deviance"], np.inf),
        "predictors": predictors + unit * r["sizes"][:, None].clip(max=1),
    }
