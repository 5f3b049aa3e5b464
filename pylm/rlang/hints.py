"""What to write in place of a name that formulas lack. No hint may lead to another model."""

import re

from pylm.rlang.registry import FUNCTIONS

NAME_HINTS = {
    "True": "R writes TRUE.",
    "False": "R writes FALSE.",
    "None": "R writes NULL, or NA for a missing value.",
}
PATSY_CONTRAST_HINTS = {
    "Treatment": 'For another reference level, R writes relevel(factor(x), ref = "a").',
    "Sum": "For contrasts that sum to zero, R writes C(factor(x), contr.sum).",
}
_FUNCTION_HINTS = {
    **PATSY_CONTRAST_HINTS,
    "Q": "Write a name with spaces in backticks: `a b`.",
    "i": "For an indicator of each level, write factor(x).",
    "center": "R writes scale(x, scale = FALSE).",
    "standardize": "R writes scale(x), whose standard deviation divides by n - 1.",
    "std": "R writes sd(x), which divides by n - 1.",
    "var": "R writes var(x), which divides by n - 1.",
    "ln": "R writes log(x).",
    "power": "R writes the power p of x as I(x^p).",
    "square": "R writes I(x^2).",
    "where": "R writes ifelse(test, yes, no).",
    "maximum": "R writes pmax(x, y).",
    "minimum": "R writes pmin(x, y).",
    "logit": "R writes log(p / (1 - p)) as qlogis(p).",
    "probit": "R writes qnorm(p).",
    **dict.fromkeys(("expit", "inv.logit", "invlogit", "ilogit"), "R writes 1 / (1 + exp(-x)) as plogis(x)."),
    **dict.fromkeys(
        ("cr", "rcs"), "R's natural spline is ns(). Its default knots differ, so give yours as knots =."
    ),
    **dict.fromkeys(("s", "te", "ti", "lo"), "pylm fits no penalised or local smooths."),
    **dict.fromkeys(
        ("sample", "rnorm", "runif", "rbinom", "jitter"),
        "A formula draws no random numbers. Draw them first, and store them as a column.",
    ),
    **{
        name: f"Compute it first, as in v = {name}(fit), and write v."
        for name in ("fitted", "resid", "residuals", "predict", "rstandard", "hatvalues")
    },
    **dict.fromkeys(
        ("lag", "Lag", "L", "lead", "shift"),
        'Store the shifted values as a column: d["x"].shift(1) for one series in time order, or '
        'd.groupby("id")["x"].shift(1) for a panel, so that no value crosses from one group to the next.',
    ),
    **dict.fromkeys(("rownames", "row.names"), 'Pass subset an array, such as d.index != "a".'),
    "with": "Write the columns as d$x.",
    "Error": "Error() strata are for aov(). Leaving the term out would give other tests.",
}


def _typed_keys(name: str) -> list[str]:
    """What stays of a name under slips of case, punctuation, doubled letters and their order."""
    return sorted(re.sub(r"([a-z])\1+", r"\1", re.sub(r"[._]", "", name.lower())))


def function_hint(name: str) -> str:
    """A sentence for a function that the table lacks."""
    bare = re.sub(r"^(np|numpy|math|pd|patsy)\.", "", name)
    if bare in _FUNCTION_HINTS:
        return _FUNCTION_HINTS[bare]
    if bare in FUNCTIONS:
        return f"R writes {bare}()."
    # A name that is merely similar, as rnorm is to pnorm, is most often another function.
    meant = [known for known in FUNCTIONS if _typed_keys(known) == _typed_keys(bare)]
    return "Pass your own function in env." + (f" Did you mean '{meant[0]}'?" if meant else "")
