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


# (formula, the formula that ends with the term, the term, data, arguments)
ADJUSTED = [
    ("mpg ~ wt + cyl + hp", "mpg ~ wt + cyl", "cyl", CARS, {}),
    ("mpg ~ 0 + am + cyl + offset(wt)", "mpg ~ 0 + am + cyl + offset(wt)", "cyl", CARS, {}),
    ("mpg ~ am + cyl * wt", "mpg ~ am + cyl", "cyl", CARS, {"weights": "carb - 1"}),
    ("mpg ~ poly(wt, 2) * am + am * vs", "mpg ~ poly(wt, 2) * am + am * vs", "am:vs", CARS, {}),
    ("yield ~ N * P * K", "yield ~ N * P + N * K", "N:K", "npk[-(1:2), ]", {"contrasts": {"P": "contr.sum"}}),
    (
        "Ozone ~ Wind + m + Solar.R",
        "Ozone ~ Wind + m + Solar.R - Solar.R",
        "m",
        "transform(airquality, m = factor(Month))",
        {},
    ),
]


def set_cell_rows(shorter, term):
    """R gets `shorter`, and in `L` its average model matrix with all rows put in each cell of the term."""
    r(f"""shorter <- fit$call; shorter$formula <- {shorter}; shorter <- eval(shorter)
        used <- d[names(residuals(shorter)), ]
        w <- if (is.null(weights(shorter))) rep(1, nrow(used)) else weights(shorter)
        cells <- expand.grid(shorter$xlevels[strsplit("{term}", ":")[[1]]])
        L <- t(sapply(seq_len(nrow(cells)), function(i) {{
            used[names(cells)] <- cells[rep(i, nrow(used)), ]
            X <- model.matrix(terms(shorter), used, xlev = shorter$xlevels, contrasts.arg = shorter$contrasts)
            colSums(X * w) / sum(w)
        }}))""")
