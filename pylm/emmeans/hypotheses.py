"""One Wald test of several linear functions, less what repeats in them or cannot be estimated."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pylm.core.distributions import f_upper
from pylm.emmeans.functions import LinearFunctions, combined
from pylm.emmeans.inference import Estimands, nulls_of
from pylm.emmeans.summaries import EmmSummary, groups_of
from pylm.errors import PylmValueError
from pylm.printing.numbers import NA

_NEGLIGIBLE = 1e-7  # a singular value, among rows of length 1
_MOST_NUMBERS = 10_000_000
_NOTES = {"d": "d: df1 reduced due to linear dependence", "e": "e: df1 reduced due to non-estimability"}


@dataclass(frozen=True)
class JointTest:
    """`rows` are independent and estimable, and `values` are how far they are from the hypothesis."""

    rows: np.ndarray
    values: np.ndarray
    chisq: float
    df1: int
    df2: float
    flags: str


def check_size(n_rows: int, n_columns: int) -> None:
    if n_rows * max(n_columns, n_rows) > _MOST_NUMBERS:
        raise PylmValueError(
            f"A joint test of {n_rows:,} estimates from {n_columns:,} coefficients needs too large a matrix. "
            "Pick fewer levels with at=, or use car.Anova."
        )


def joint_test(
    functions: LinearFunctions, rows: np.ndarray, values: np.ndarray, df: float | None
) -> JointTest:
    """Test that the `values` of some `rows` of coefficients are zero. A NaN value cannot be estimated."""
    fit, is_known = functions.covariance.estimates, ~np.isnan(values)
    scales = np.where(fit.column_norms > 0, fit.column_norms, 1)
    n_given, used = int(is_known.sum()), is_known & rows.any(axis=1)
    lengths = np.linalg.norm(rows[used] / scales, axis=1)
    rows, values = rows[used] / lengths[:, None], values[used] / lengths
    left, sizes, _ = np.linalg.svd(rows / scales, full_matrices=False)
    basis = left[:, sizes > _NEGLIGIBLE]
    rounding = _NEGLIGIBLE * np.linalg.norm(np.abs(values) + np.abs(rows) @ np.abs(fit.values[:, 0]))
    if np.linalg.norm(values - basis @ (basis.T @ values)) > rounding:
        raise PylmValueError(
            "These estimates depend on one another, and null or the offsets contradict that."
        )
    independent = (basis / sizes[sizes > _NEGLIGIBLE]).T
    flags = "d" * (len(independent) < n_given)
    if len(independent) and not fit.kept.all():
        null = np.equal.outer(np.arange(len(scales)), np.flatnonzero(~fit.kept)) - fit.dependencies()
        outside = (independent @ rows / scales) @ np.linalg.qr(null * scales[:, None])[0]
        left, sizes, _ = np.linalg.svd(outside)
        independent = left[:, np.count_nonzero(sizes > 10 * _NEGLIGIBLE) :].T @ independent
    flags += "e" * (len(independent) < basis.shape[1] or not is_known.all())
    rows, values = independent @ rows, independent @ values
    if not len(rows):
        return JointTest(rows, values, NA, 0, NA, flags)
    df2 = df or (np.inf if functions.is_asymptotic else functions.covariance.denominator_df(rows))
    return JointTest(rows, values, functions.covariance.statistic(rows, values), len(rows), df2, flags)


def difference(larger: JointTest, smaller: JointTest) -> JointTest:
    """The test of what one hypothesis adds to another."""
    chisq = larger.chisq - np.nan_to_num(smaller.chisq)
    return replace(larger, chisq=max(chisq, 0), df1=larger.df1 - smaller.df1, flags="")


def table_of_tests(labels: pd.DataFrame, tests: list[JointTest], by: tuple[str, ...]) -> EmmSummary:
    chisq, df1, df2 = np.array([(own.chisq, own.df1, own.df2) for own in tests], float).reshape(-1, 3).T
    with np.errstate(all="ignore"):
        numbers = pd.DataFrame({"df1": df1, "df2": df2, "F.ratio": chisq / df1})
        if np.isinf(df2).any():
            numbers["Chisq"] = chisq
        numbers["p.value"] = f_upper(chisq / df1, df1, df2)
    notes = tuple(note for flag, note in _NOTES.items() if any(flag in own.flags for own in tests))
    if notes:
        numbers["note"] = [
            "".join(f" {flag if flag in own.flags else ' '}" for flag in _NOTES) for own in tests
        ]
    return EmmSummary(pd.concat([labels.reset_index(drop=True), numbers], axis=1), labels.shape[1], by, notes)


def require_plain(result: Estimands) -> None:
    if result.functions.divisor_variance:
        raise PylmValueError("Effect sizes have no joint test of their own. Test the contrasts behind them.")


def joint_summary(result: Estimands) -> EmmSummary:
    """A test for each group of rows."""
    require_plain(result)
    own, groups, tests = result.functions, groups_of(result.grid, result.options.by), []
    nulls = nulls_of(result, groups)
    for members in groups:
        check_size(len(members), own.rows.shape[1])
        weights = own.combinations[members]
        values = weights @ own.means - nulls[members]
        tests.append(joint_test(own, combined(weights, own.rows), values, result.options.df))
    return table_of_tests(result.grid[list(result.options.by)].iloc[[rows[0] for rows in groups]], tests, ())
