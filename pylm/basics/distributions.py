"""R's densities, tail areas and quantiles.

Each function takes numbers, arrays, Series or frames, and gives the same kind. `lower_tail=False`
gives the upper tail, P(X > q). With `log` or `log_p`, densities and probabilities are logarithms.
"""

from typing import Any

from pylm.basics.tails import Numbers, density, probability, quantile, studentised_range


def dnorm(x: Any, mean: Any = 0, sd: Any = 1, log: bool = False) -> Numbers:
    """The density of the normal distribution."""
    return density("norm", x, (mean, sd), log)


def pnorm(q: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """P(X <= q) under the normal distribution."""
    return probability("norm", q, (mean, sd), lower_tail, log_p)


def qnorm(p: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """The quantiles of the normal distribution."""
    return quantile("norm", p, (mean, sd), lower_tail, log_p)


def dt(x: Any, df: Any, ncp: Any = 0, log: bool = False) -> Numbers:
    """The density of the t distribution. `ncp` makes it non-central."""
    return density("t", x, (df, ncp), log)


def pt(q: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """P(X <= q) under the t distribution."""
    return probability("t", q, (df, ncp), lower_tail, log_p)


def qt(p: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """The quantiles of the t distribution."""
    return quantile("t", p, (df, ncp), lower_tail, log_p)


def df(x: Any, df1: Any, df2: Any, ncp: Any = 0, log: bool = False) -> Numbers:
    """The density of the F distribution. `ncp` makes it non-central."""
    return density("f", x, (df1, df2, ncp), log)


def pf(q: Any, df1: Any, df2: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """P(X <= q) under the F distribution."""
    return probability("f", q, (df1, df2, ncp), lower_tail, log_p)


def qf(p: Any, df1: Any, df2: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """The quantiles of the F distribution."""
    return quantile("f", p, (df1, df2, ncp), lower_tail, log_p)


def dchisq(x: Any, df: Any, ncp: Any = 0, log: bool = False) -> Numbers:
    """The density of the chi-squared distribution. `ncp` makes it non-central."""
    return density("chisq", x, (df, ncp), log)


def pchisq(q: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """P(X <= q) under the chi-squared distribution."""
    return probability("chisq", q, (df, ncp), lower_tail, log_p)


def qchisq(p: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """The quantiles of the chi-squared distribution."""
    return quantile("chisq", p, (df, ncp), lower_tail, log_p)


def dbinom(x: Any, size: Any, prob: Any, log: bool = False) -> Numbers:
    """The probability of each count under the binomial distribution."""
    return density("binom", x, (size, prob), log)


def pbinom(q: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """P(X <= q) under the binomial distribution."""
    return probability("binom", q, (size, prob), lower_tail, log_p)


def qbinom(p: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """The quantiles of the binomial distribution."""
    return quantile("binom", p, (size, prob), lower_tail, log_p)


def dpois(x: Any, lambda_: Any, log: bool = False) -> Numbers:
    """The probability of each count under the Poisson distribution."""
    return density("pois", x, (lambda_,), log)


def ppois(q: Any, lambda_: Any, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """P(X <= q) under the Poisson distribution."""
    return probability("pois", q, (lambda_,), lower_tail, log_p)


def qpois(p: Any, lambda_: Any, lower_tail: bool = True, log_p: bool = False) -> Numbers:
    """The quantiles of the Poisson distribution."""
    return quantile("pois", p, (lambda_,), lower_tail, log_p)


def dlogis(x: Any, location: Any = 0, scale: Any = 1, log: bool = False) -> Numbers:
    """The density of the logistic distribution."""
    return density("logis", x, (location, scale), log)


def plogis(
    q: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False
) -> Numbers:
    """P(X <= q) under the logistic distribution."""
    return probability("logis", q, (location, scale), lower_tail, log_p)


def qlogis(
    p: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False
) -> Numbers:
    """The quantiles of the logistic distribution."""
    return quantile("logis", p, (location, scale), lower_tail, log_p)


def ptukey(q: Any, nmeans: Any, df: Any, *, lower_tail: bool = True) -> Numbers:
    """P(X <= q) for the studentised range of `nmeans` means."""
    return studentised_range(q, (nmeans, df), lower_tail, inverse=False)


def qtukey(p: Any, nmeans: Any, df: Any, *, lower_tail: bool = True) -> Numbers:
    """The quantiles of the studentised range of `nmeans` means."""
    return studentised_range(p, (nmeans, df), lower_tail, inverse=True)
