"""P-values and critical values for one family of t statistics, adjusted for its size."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from pylm.basics.pairwise import p_adjust
from pylm.core.distributions import f_upper, t_quantile, t_two_sided
from pylm.core.studentised_range import ptukey_upper, qtukey
from pylm.printing.numbers import number_label

STEPWISE = ("holm", "hochberg", "hommel", "BH", "BY", "fdr")
METHODS = ("tukey", "scheffe", "sidak", "bonferroni", *STEPWISE, "none")


@dataclass(frozen=True)
class Family:
    """`count` is of the estimates that exist. `side` is 0 for two tails, or the sign of the one."""

    count: int
    rank: int
    df: float
    side: int

    @property
    def size(self) -> int:
        return max(1, self.count)

    @property
    def n_means(self) -> float:
        """How many means have this many pairs. It is a fraction if some pairs cannot be estimated."""
        return (1 + math.sqrt(1 + 8 * self.size)) / 2

    def p_values(self, method: str, t: np.ndarray) -> np.ndarray:
        plain = special.stdtr(self.df, -self.side * t) if self.side else t_two_sided(t, self.df)
        if method == "none" or self.size == 1 or not len(t):
            return plain
        if method == "tukey":
            return ptukey_upper(math.sqrt(2) * np.abs(t), self.n_means, self.df)
        if method == "scheffe":
            return f_upper(t**2 / self.rank, self.rank, self.df)
        if method == "sidak":
            return -np.expm1(self.size * np.log1p(-plain))
        if method == "bonferroni":
            return np.minimum(self.size * plain, 1)
        return np.asarray(p_adjust(plain, method))  # type: ignore[arg-type]

    def critical_value(self, method: str, level: float) -> float:
        if method == "tukey" and self.size > 1:
            return float(qtukey(level, self.n_means, self.df)) / math.sqrt(2)
        if method == "scheffe":
            return math.sqrt(self.rank * special.fdtri(self.rank, self.df, level))
        alpha = 1 - level ** (1 / self.size) if method == "sidak" else 1 - level
        alpha /= self.size if method == "bonferroni" else 1
        return -float(t_quantile(alpha if self.side else alpha / 2, self.df))


def description(method: str, families: list[Family], members: str) -> str:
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
