"""Seeded models of every family, fitted here and in R."""

import numpy as np

import pylm
from tests.support import r, r_frame

# The family as R writes it, and a response for it from the linear predictor e and the trials t.
FAMILIES = [
    ("binomial", "y", "rbinom(n, 1, plogis(e))"),
    ('binomial("probit")', "factor(y)", "rbinom(n, 1, pnorm(e))"),
    ('binomial(link = "cloglog")', "cbind(y, t - y)", "rbinom(n, t, plogis(e))"),
    ('binomial("cauchit")', "I(y > 0)", "rbinom(n, 1, pcauchy(e))"),
    ("quasibinomial", "cbind(y, t - y)", "rbinom(n, t, plogis(e))"),
    ('"poisson"', "y", "rpois(n, exp(1 + e))"),
    ('poisson("sqrt")', "y", "rpois(n, (4 + e)^2)"),
    ("quasipoisson()", "y", "rnbinom(n, 2, mu = exp(1 + e))"),
    ("Gamma", "y", "rgamma(n, 9) / (4 + e) / 40"),
    ('Gamma("log")', "y", "rgamma(n, 4) * exp(e)"),
    ("inverse.gaussian", "y", "rgamma(n, 90) / sqrt(6 + e) / 150"),
    ("gaussian", "y", "e + rnorm(n)"),
    ('gaussian("log")', "y", "exp(2 + e / 2) + rnorm(n)"),
    ('quasi(power(0.25), "mu^2")', "y", "rgamma(n, 9) * exp(e / 2)"),
]
TERMS = ["x", "log(z)", "g", "flag", "o", "poly(z, 2)", "g:x", "I(2 * x)", "offset(z/20)", "x * flag"]
OPTIONS = {"weights": "w", "subset": "x > -1.2", "na_action": "na.exclude", "offset": "z/30"}


def family_of(written):
    return eval(written.replace("inverse.", "inverse_"), dict(vars(pylm)))


def fit_both(formula, family, data, name="fit", **arguments):
    d = r_frame(f"d <- as.data.frame({{{data}}})")
    given = "".join(f", {key.replace('_', '.')} = {value}" for key, value in arguments.items())
    r(f"{name} <- suppressWarnings(glm({formula}, family = {family}, data = d{given}))")
    return pylm.glm(formula, family_of(family), d, **arguments)


def generated(seed):
    """The arguments of `fit_both`."""
    random = np.random.default_rng(seed)
    family, response, draw = FAMILIES[seed % len(FAMILIES)]
    data = f"""set.seed({seed}); n <- 130
        d <- data.frame(x = rnorm(n), z = runif(n, 1, 4), g = sample(c("b", "A", "c"), n, TRUE),
            flag = runif(n) < 0.5, o = ordered(sample(3, n, TRUE)), w = sample(3, n, TRUE),
            t = sample(9, n, TRUE))
        d$y <- with(d, {{e <- 0.4 * x + 0.3 * flag - 0.1 * z; {draw}}})
        d$x[sample(n, {seed % 3})] <- NA; d"""
    formula = f"{response} ~ x + " + " + ".join(random.choice(TERMS[1:], 3, replace=False))
    return (formula, family, data), {key: value for key, value in OPTIONS.items() if random.random() < 0.3}
