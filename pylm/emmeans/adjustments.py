"""P-values and critical values for one family of t statistics, adjusted for its size."""

import math
from dataclasses import dataclass
from typing import Any, Literal, cast, get_args

import numpy as np
from scipy import special

from pylm.basics.pairwise import p_adjust
from pylm.core.distributions import f_upper, t_quantile, t_two_sided
from pylm.core.studentised_range import ptukey_upper, qtukey
from pylm.emmeans.largest_t import LargestT
from pylm.printing.numbers import NA, number_label

Stepwise = Literal["holm", "hochberg", "hommel", "BH", "BY", "fdr"]
Adjustment = Literal["tukey", "scheffe", "sidak", "bonferroni", "dunnettx", "mvt", Stepwise, "none"]
STEPWISE, METHODS = get_args(Stepwise), get_args(Adjustment)


@dataclass(frozen=True)
class Multiplicity:
    """`count` is of the estimates that exist. `side` is 0 for two tails, or the sign of the one."""

    count: int
    side: int
    rank: int = 1  # for Scheffé's method
    largest: LargestT | None = None  # for "mvt"

    @property
    def size(self) -> int:
        return max(1, self.count)

    @property
    def n_means(self) -> float:
        """How many means have this many pairs. It is a fraction if some pairs cannot be estimated."""
        return (1 + math.sqrt(1 + 8 * self.size)) / 2

    def _tail(self, method: str, t: np.ndarray, df: float) -> np.ndarray:
        """The adjusted chance of passing t, which counts in the direction tested."""
        plain = t_two_sided(t, df)
        plain = np.where(t > 0, plain / 2, 1 - plain / 2) if self.side else plain
        match method if self.size > 1 else "none":
            case "tukey":
                return ptukey_upper(math.sqrt(2) * t, self.n_means, df)
            case "scheffe":
                return f_upper(t**2 / self.rank, self.rank, df)
            case "sidak":
                return -np.expm1(self.size * np.log1p(-plain))
            case "bonferroni":
                return np.minimum(self.size * plain, 1)
            case "dunnettx":
                # R does not publish its approximation. Regressing its p-values on those of the other
                # methods finds these weights, with no residual.
                return (self._tail("sidak", t, df) + (self.size - 1) * self._tail("tukey", t, df)) / self.size
            case "mvt" if self.largest:
                return self.largest.tail(t, df, plain)
        return plain

    def p_values(self, method: str, t: np.ndarray, df: np.ndarray) -> np.ndarray:
        t, tails = self.side * t if self.side else np.abs(t), np.full(len(t), NA)
        for own in np.unique(df[df > 0]).tolist():
            tails[df == own] = self._tail(method, t[df == own], own)
        return np.asarray(p_adjust(tails, cast(Any, method))) if method in STEPWISE else tails

    def critical_value(self, method: str, level: float, df: float) -> float:
        from scipy.optimize import brentq

        if not df > 0:
            return np.nan
        if method == "tukey" and self.size > 1:
            return float(qtukey(level, self.n_means, df)) / math.sqrt(2)
        if method == "scheffe" and df == np.inf:
            return math.sqrt(special.chdtri(self.rank, 1 - level))
        if method == "scheffe":
            return math.sqrt(self.rank * special.fdtri(self.rank, df, level))
        if method in ("dunnettx", "mvt") and self.size > 1:
            least, most = (self.critical_value(bound, level, df) for bound in ("none", "bonferroni"))
            least, most = least - 1e-3 * abs(least) - 1e-9, most + 0.1 * abs(most) + 1e-9
            return brentq(lambda t: self._tail(method, np.array([t]), df)[0] - (1 - level), least, most)
        alpha = 1 - level ** (1 / self.size) if method == "sidak" else 1 - level
        alpha /= self.size if method == "bonferroni" else 1
        return -float(t_quantile(alpha if self.side else alpha / 2, df))


def description(method: str, families: list[Multiplicity], members: str) -> str:
    """emmeans' words for an adjustment."""
    first = families[0]
    if method == "scheffe":
        varies = any(family != first for family in families)
        return f"scheffe method with {'varying rank' if varies else f'rank {first.rank}'}"
    if any(family.count != first.count for family in families):
        return (
            f"{method} method for varying {'family sizes' if method == 'tukey' else f'numbers of {members}'}"
        )
    if method == "tukey":
        return f"tukey method for comparing a family of {number_label(first.n_means)} estimates"
    return f"{method} method for {first.size} {members}"
