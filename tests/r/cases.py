"""Fits with something that is hard to carry to R."""

import datetime

import numpy as np
import pandas as pd

from pylm import aov, data, lm, update
from pylm.r import check

HOSTILE = ['a"); stop("x', "b`); stop('y", "c\\", "d\ne", "Évora 東京"]


def failing_with_error_in(number, fit, monkeypatch):
    """The rows of a cross-check that fail when one of pylm's numbers is off in its seventh digit."""
    right = check._own_results

    def wrong(twin):
        numbers, printout = right(twin)
        return numbers | {number: numbers[number] * (1 + 1e-7)}, printout

    with monkeypatch.context() as patch:
        patch.setattr(check, "_own_results", wrong)
        report = check.crosscheck(fit)
    assert not report and "THE FITS DIFFER" in repr(report)
    return list(report.table.index[~report.table["ok"]])


def sample(n=30):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "y": rng.normal(size=n),
            "x": rng.normal(size=n),
            "w": rng.uniform(1, 2, n),
            "g": np.resize(["b", "A", "a", "_c"], n),
            "gap": np.where(np.arange(n) % 7 == 2, np.nan, rng.normal(size=n)),
            "n": rng.integers(60_000, 90_000, n),
        }
    )


def _from_scope():
    y, x, k = sample().y.to_numpy(), list(sample().x), 2  # noqa: F841  (the formula finds them)
    return lm("y ~ poly(x, k)", subset="1:7")


def _labelled_series():
    d = sample(6).set_axis(list("uvwxyz"))
    return lm("y ~ x", env={"y": d.y, "x": d.x}, weights=d.w)


def _members():
    d = sample(8).assign(unusable=[object()] * 8).set_axis(list("stuvwxyz"))  # noqa: F841
    return lm("d$y ~ d$x + d[, 3] + d[['gap']]")


def _clashing_names():
    d = sample()
    x = d.w.to_numpy()  # the weights have the name of a column, and the data that of a variable
    return lm("y ~ x + d$w", d, weights=x)


def _odd_text():
    d = sample(10).rename(columns={"x": HOSTILE[0], "w": HOSTILE[4], "gap": "if"})
    d = d.assign(g=np.resize(HOSTILE[:3], 10)).drop(columns="n")
    return lm("y ~ .", d.set_axis([f"{label}{k}" for label in HOSTILE for k in "12"]))


def _times():
    hours = pd.to_timedelta(np.random.default_rng(2).integers(0, 2000, 30), "h")
    when = pd.Timestamp("2021-03-01") + hours
    east = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    d = sample().assign(day=when.date, naive=when, span=hours[::-1])
    d = d.assign(tokyo=when.tz_localize("UTC").tz_convert("Asia/Tokyo"), east=when.tz_localize(east))
    text = 'as.numeric(format(tokyo, "%H")) + as.numeric(format(east, "%d"))'
    return lm(f'y ~ naive + months(day) + {text} + as.numeric(span, units = "days")', d)


def _gained_column():
    d = sample()[["y", "x"]]
    fit = lm("y ~ .", d)
    d["w"] = sample().w
    return update(fit, weights="w")


MATRIX = pd.DataFrame({"first": [3, -1, -1, -1], "second": [0, 2, -1, -1], "third": [0, 0, 1, -1]})
CASES = {
    "text arguments": lambda: lm("y ~ x", sample(), "x > -1", "1/w", offset="2 * gap"),
    "array arguments": lambda: lm("y ~ x", d := sample(), d.x > -1, d.w.to_numpy(), offset=d.gap),
    "positions": lambda: lm("y ~ x", sample(), subset=[0, 3, 3, 5, -1]),
    "labels as subset": lambda: lm("mpg ~ wt", data("mtcars"), 'c("Valiant", "Fiat 128", "Merc 230")'),
    "excluded": lambda: lm("y ~ gap + g", sample(), na_action="na.exclude", singular_ok=False),
    "contrast names": lambda: lm(
        "y ~ g + I(x > 0)", sample(), contrasts={"g": "contr.sum", "I(x > 0)": "contr.SAS"}
    ),
    "contrast matrix": lambda: lm("y ~ g", sample(), contrasts={"g": MATRIX}),
    "labelled contrasts": lambda: lm(
        "y ~ g", sample(), contrasts={"g": MATRIX.set_axis(["b", "_c", "A", "a"])}
    ),
    "no contrasts": lambda: lm("y ~ g", sample(), contrasts={}),
    "tol": lambda: lm("y ~ x + I(x + w/1e4)", sample(), tol=1e-3),
    "scope": _from_scope,
    "labelled series": _labelled_series,
    "members": _members,
    "clashing names": _clashing_names,
    "env": lambda: lm("y ~ I(g == level) + splines::ns(x, df)", sample(), env={"level": "A", "df": 2}),
    "dict": lambda: lm("y ~ I(x^k)", {"y": sample().y.tolist(), "x": sample().x.tolist(), "k": 2}),
    "matrix": lambda: lm("y ~ m", env={"y": sample().y.to_numpy(), "m": sample()[["x", "w"]].to_numpy()}),
    "responses": lambda: lm("cbind(y, log(w)) ~ x + g", sample(), weights="n"),
    "odd text": _odd_text,
    "duplicate labels": lambda: lm("y ~ gap", sample(7).set_axis(["a", "a", "b", "a.1", "b", "c", "c"])),
    "two-level labels": lambda: lm("y ~ x", sample(6).set_index(["g", "n"])),
    "times": _times,
    "integer overflow": lambda: lm("y ~ I(n * n) + big", sample().assign(big=lambda d: d.n**3)),
    "integer labels": lambda: lm("y ~ factor(k)", sample().assign(k=np.resize([100_000, 200_000], 30))),
    "long sum": lambda: lm(f"y ~ I({' + '.join(['x'] * 40)})", sample()),
    "gained column": _gained_column,
    "aov": lambda: aov("y ~ g + x", sample(), weights="w", subset="x < 1", contrasts={"g": "contr.helmert"}),
}
