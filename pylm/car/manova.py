"""`Anova` for several responses and for repeated measures (O'Brien and Kaiser, 1985)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pylm.basics.pairwise import p_adjust
from pylm.car.hypotheses import Type, hypotheses
from pylm.core.data import INTERCEPT
from pylm.core.distributions import f_test, f_upper
from pylm.core.results import AnovaTable
from pylm.core.working import LeastSquares
from pylm.errors import PylmValueError, match_arg, warn
from pylm.methods.multivariate import TESTS, mauchly_test, multivariate_test, residual_rank, sphericity
from pylm.printing.labelled import RMatrix, r_matrix
from pylm.printing.layout import Grid, Part, Printable, number_grid
from pylm.printing.numbers import NA, format_pvalues, round_half_even
from pylm.printing.objects import value_parts
from pylm.printing.tables import anova_table, table_parts

Test = Literal["Pillai", "Wilks", "Hotelling-Lawley", "Roy"]
_COLUMNS = ["Df", "test stat", "approx F", "num Df", "den Df", "Pr(>F)"]
_RULE = "\n------------------------------------------\n "


class TermProducts(NamedTuple):
    """A term's sums of squares and products, `SSP` and `SSPE`, of the responses times `P` if there is one."""

    df: int
    error_df: int
    SSP: RMatrix
    SSPE: RMatrix
    P: RMatrix | None

    @property
    def is_singular(self) -> bool:
        return residual_rank(self.SSPE.to_numpy()) < len(self.SSPE)

    def test(self, name: str) -> list[float]:
        if self.P is not None and self.is_singular:
            return [self.df, *[NA] * 5]
        found = multivariate_test(name, self.SSP.to_numpy(), self.SSPE.to_numpy(), self.df, self.error_df)
        return [self.df, *found]

    def orthonormal(self) -> list[np.ndarray]:
        """`SSP` and `SSPE` for contrasts that are orthonormal."""
        inverse = np.linalg.inv(np.linalg.qr(np.asarray(self.P), mode="r"))
        return [inverse.T @ own.to_numpy() @ inverse for own in (self.SSP, self.SSPE)]


def _title(type: str, repeated: bool) -> str:
    return f"\nType {type}{' Repeated Measures' * repeated} MANOVA Tests:"


def statistics_parts(table: pd.DataFrame, label: str) -> list[Part]:
    """Several statistics for one hypothesis."""
    if len(table) == 1:
        return [f"\nMultivariate Test: {label}", *anova_table(table.set_axis([label]), 7)]
    return [f"\nMultivariate Tests: {label}", *anova_table(table, 7)]


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateSummary(Printable):
    """The summary of `Anova` for several responses. What was not asked for, or does not apply, is None.

    Attributes
    ----------
    multivariate_tests : dict
        For each term, a table with a row for each statistic.
    univariate_tests : DataFrame
        For repeated measures, the F tests that assume sphericity. Otherwise those of each response alone,
        indexed by response and term.
    sphericity_tests : DataFrame
        Mauchly's tests, for the terms that have several contrasts within subjects.
    pval_adjustments : DataFrame
        For those terms, the corrections of Greenhouse and Geisser and of Huynh and Feldt.
    """

    anova: "MultivariateAnova"
    multivariate_tests: dict[str, pd.DataFrame] | None = None
    univariate_tests: pd.DataFrame | None = None
    sphericity_tests: pd.DataFrame | None = None
    pval_adjustments: pd.DataFrame | None = None
    p_adjust_method: str | None = None

    def _multivariate_parts(self, tests: Mapping[str, pd.DataFrame]) -> list[Part]:
        anova = self.anova
        parts: list[Part] = [_title(anova.type, anova.repeated)]
        for at, (label, own) in enumerate(anova.terms.items()):
            if own.P is None and at == 0:
                parts += ["\nSum of squares and products for error:", *value_parts(own.SSPE)]
            parts += [_RULE, f"Term: {label} "]
            if own.P is not None:
                parts += ["\n Response transformation matrix:", *value_parts(own.P)]
            parts += ["\nSum of squares and products for the hypothesis:", *value_parts(own.SSP)]
            parts += statistics_parts(tests[label], label)
        return parts

    def _repeated_parts(self, tests: pd.DataFrame) -> list[Part]:
        title = f"\nUnivariate Type {self.anova.type} Repeated-Measures ANOVA Assuming Sphericity\n"
        parts = [title, *anova_table(tests)]
        if self.sphericity_tests is not None and self.pval_adjustments is not None:
            parts += ["\n\nMauchly Tests for Sphericity\n", *anova_table(self.sphericity_tests)]
            parts += ["\n\nGreenhouse-Geisser and Huynh-Feldt Corrections\n for Departure from Sphericity\n"]
            parts += table_parts(self.pval_adjustments.iloc[:, :2], ("estimate", "p-value"))
            parts += ["", *value_parts(self.pval_adjustments.iloc[:, 2:])]
        return parts

    def _response_parts(self, tests: pd.DataFrame) -> list[Part]:
        terms = self.anova.terms
        labels, error = list(terms), next(iter(terms.values()))
        responses = list(error.SSPE.columns)

        def wide(column: str) -> np.ndarray:
            return tests[column].to_numpy().reshape(len(responses), -1).T

        def p_values(column: str) -> Grid:
            cells = np.reshape(format_pvalues(wide(column).ravel(), 5), (len(labels), -1))
            return Grid(labels, responses, cells.T.tolist(), right=False)

        squares = np.vstack([wide("Sum Sq"), np.diag(error.SSPE)])
        squares = np.column_stack([[*(own.df for own in terms.values()), error.error_df], squares])
        parts: list[Part] = [
            f"\n Type {self.anova.type} Sums of Squares",
            number_grid([*labels, "residuals"], ["df", *responses], squares, 5),
            *("\n F-tests", number_grid(labels, responses, round_half_even(wide("F value"), 2))),
            *("\n p-values", p_values("Pr(>F)")),
        ]
        if self.p_adjust_method:
            title = (
                f"\n p-values adjusted (by term) for simultaneous inference by {self.p_adjust_method} method"
            )
            parts += [title, p_values("adjusted p")]
        return parts

    def printout(self) -> list[Part]:
        parts = [] if self.multivariate_tests is None else self._multivariate_parts(self.multivariate_tests)
        if self.univariate_tests is not None:
            parts += (self._repeated_parts if self.anova.repeated else self._response_parts)(
                self.univariate_tests
            )
        return parts


def _by_response(terms: Mapping[str, TermProducts], adjustment: Any) -> pd.DataFrame:
    tables = {}
    for label, own in terms.items():
        ratios, p_values = f_test(np.diag(own.SSP), own.df, np.diag(own.SSPE), own.error_df)
        columns = {"Sum Sq": np.diag(own.SSP), "Df": own.df, "F value": ratios, "Pr(>F)": p_values}
        tables[label] = RMatrix(
            columns | ({"adjusted p": p_adjust(p_values, adjustment)} if adjustment else {}), own.SSP.columns
        )
    table = pd.concat(tables, names=["term", "response"]).swaplevel()
    return table.iloc[np.arange(len(table)).reshape(len(terms), -1).T.ravel()]


def _assuming_sphericity(terms: Mapping[str, TermProducts]) -> dict[str, pd.DataFrame]:
    tests, mauchly, corrected = {}, {}, {}
    for label, own in terms.items():
        hypothesis, error = own.orthonormal()
        df, df_error = own.df * len(error), own.error_df * len(error)
        ratio, p_value = f_test(hypothesis.trace(), df, error.trace(), df_error)
        tests[label] = hypothesis.trace(), df, error.trace(), df_error, ratio, p_value
        if len(error) > 1 and not own.is_singular:
            mauchly[label] = mauchly_test(error, own.error_df, len(np.asarray(own.P)))
            corrected[label] = [
                value
                for epsilon in sphericity(error, own.error_df)
                for value in (epsilon, f_upper(ratio, df * min(epsilon, 1), df_error * min(epsilon, 1)))
            ]
    if any(len(own.SSPE) > 1 and label not in mauchly for label, own in terms.items()):
        warn("Some terms have too few subjects for Mauchly's test and the corrections, which are left out.")
    if any(own[2] > 1 for own in corrected.values()):
        warn("HF eps > 1 treated as 1")
    tables: dict[str, Any] = {
        "univariate_tests": (tests, ["Sum Sq", "num Df", "Error SS", "den Df", "F value", "Pr(>F)"]),
        "sphericity_tests": (mauchly, ["Test statistic", "p-value"]),
        "pval_adjustments": (corrected, ["GG eps", "Pr(>F[GG])", "HF eps", "Pr(>F[HF])"]),
    }
    return {
        name: RMatrix(list(rows.values()), list(rows), columns, float)
        for name, (rows, columns) in tables.items()
        if rows
    }


@dataclass(frozen=True, eq=False, repr=False)
class MultivariateAnova(AnovaTable):
    """A multivariate `test` of each term. `terms` has their sums of squares and products."""

    terms: dict[str, TermProducts] = field(kw_only=True)
    type: str = field(kw_only=True)
    test: str = field(kw_only=True)
    repeated: bool = field(kw_only=True)

    def summary(
        self,
        test_statistic: Test | Sequence[Test] | None = None,
        univariate: bool | None = None,
        multivariate: bool = True,
        p_adjust_method: str | bool = False,
    ) -> MultivariateSummary:
        """All four statistics for each term and, for repeated measures, the usual F tests with corrections.

        Parameters
        ----------
        univariate : bool
            By default, only for repeated measures. Otherwise these are the tests of each response alone.
        p_adjust_method : str or bool
            How `p_adjust` should adjust those over the responses. True is "holm".
        """
        univariate = self.repeated if univariate is None else univariate
        adjustment = "holm" if p_adjust_method is True else p_adjust_method or None
        if not (univariate or multivariate):
            raise PylmValueError("univariate and multivariate are both False, which leaves nothing to show.")
        if adjustment and (self.repeated or not univariate):
            raise PylmValueError("p_adjust_method needs univariate=True, and is not for repeated measures.")
        found: dict[str, Any] = {}
        if multivariate:
            chosen = [test_statistic] if isinstance(test_statistic, str) else test_statistic or TESTS[:4]
            names = sorted({match_arg("test_statistic", name, TESTS[:4]) for name in chosen}, key=TESTS.index)
            found["multivariate_tests"] = {
                label: RMatrix(list(map(own.test, names)), names, _COLUMNS)
                for label, own in self.terms.items()
            }
        if univariate and self.repeated:
            found |= _assuming_sphericity(self.terms)
        elif univariate:
            found["univariate_tests"] = _by_response(self.terms, adjustment)
        return MultivariateSummary(self, **found, p_adjust_method=adjustment)


def multivariate_anova(
    fit: LeastSquares, type: Type, test: str, within: Mapping[str, RMatrix] | None
) -> MultivariateAnova:
    between = [
        (own.label, len(own.own), own.products(fit))
        for own in hypotheses(fit.data, type, type == "III" or bool(within))
    ]
    terms = {}
    for inner, given in (within or {INTERCEPT: None}).items():  # type: ignore[dict-item]
        names = (fit.data.response_names or ()) if given is None else given.columns
        contrasts = np.eye(len(names)) if given is None else given.to_numpy()
        labels = None if given is None and not any(names) else names
        for outer, df, products in between:
            label = ":".join(name for name in (outer, inner) if name != INTERCEPT) or INTERCEPT
            both = (
                r_matrix(contrasts.T @ own @ contrasts, labels, labels)
                for own in (products, fit.residual_products)
            )
            terms[label] = TermProducts(df, fit.df_residual, next(both), next(both), given)
    table = RMatrix([own.test(test) for own in terms.values()], list(terms), _COLUMNS)
    if table["test stat"].isna().any():
        warn("Some terms have too few subjects for a multivariate test. summary() has univariate ones.")
    heading = [f"{_title(type, bool(within))} {test} test statistic"]
    return MultivariateAnova(table, heading, terms=terms, type=type, test=test, repeated=bool(within))
