"""Seeded models on seeded data. For a long run: python -m tests.parity.generator FIRST LAST"""

import datetime
import random
import sys
import warnings

import numpy as np
import pandas as pd

from pylm import PylmError, PylmWarning, lm
from pylm.r import crosscheck

NUMBERS = ["x", "z", "pos", "count", "big", "`a b`", "x.2"]
FACTORS = ["g", "h", "ord", "flag", "`größe`"]
CONTRASTS = ["contr.treatment", "contr.sum", "contr.helmert", "contr.poly", "contr.SAS"]
LABELS = [
    ["a", "b", "c", "d"],
    ["low", "High", "mid", "Top"],
    ["<18", "18-34", "_x", "35+"],
    ["Évora", "Faro", "évora", "Zamora"],
    ["10", "9", "a b", 'say "x"'],
]
# {x} is any number, {p} a positive one, {g} and {h} are factors and {k} is 2 or 3.
NUMERIC_FORMS = [
    *("log({p})", "log({p}, 2)", "sqrt({p})", "log1p({p})", "exp(-{p}/4)", "abs({x})", "sin({x})"),
    *("I({x}^{k})", "I({x} * {p})", "I(1/{p})", "I(-{x} + 2 * {p})", "I({x} %% {k})", "I({x} %/% 0.5)"),
    *("round({x}, 1)", "floor({x})", "pmin({x}, 0.5)", "pmax({x}, {p})", "ifelse({x} > 0, {p}, 0)"),
    *("I({x} - mean({x}, na.rm = TRUE))", "I({x}/sd({x}, na.rm = TRUE))", "scale({x})", "rank(id %% 7)"),
    *(
        "scale({x}, scale = FALSE)",
        "poly(pos, {k})",
        "poly({x}, {k}, raw = TRUE)",
        "poly(pos, id, degree = 2)",
    ),
    *("ns({x}, {k})", "ns(pos, knots = 2)", "bs({x}, df = 4)", "bs({x}, degree = {k})", "cbind(x, {p})"),
    *("as.numeric(factor({g}))", "as.integer({x})", "as.numeric(day)", "day", "I(shift * {x})", "outside"),
    *("I(x + z)", "I(2 * x)", "I(0 * {x})", "I(count * count)", "d$z", "I(flag + 1)", "log(z + 1)"),
]
FACTOR_FORMS = [
    *("factor(count)", "as.factor({g})", "ordered(count %% 3)", "factor({g})", "I({x} > 0.2)"),
    *("cut({x}, {k})", "cut(pos, c(0, 1.5, 3, Inf))", "relevel(factor(count %% 3), ref = 2)", "addNA({g})"),
    *("interaction({g}, {h})", "C(h, sum)", "C(factor({g}), contr.helmert)", "C(ord, poly, 1)", "is.na({x})"),
    *("droplevels(h)", "as.character(count %% 2)", 'ifelse(z > 0, "up", "Down")', "I(count %in% c(1, 3))"),
    *("I({x} > 0 & flag)", "I(!flag | {p} > 2)", 'factor(flag, labels = c("no", "yes"))', "months(day)"),
    "cut(pos, quantile(pos), include.lowest = TRUE)",
]
RESPONSES = [
    *["y"] * 12,
    *("log(abs(y))", "I(y * 1e6)", "I(y/1e7)", "y - pos", "I(y > 0)", "scale(y)", "I(1 + 2 * x)"),
    *("cbind(y, y2)", "cbind(a = y, log(abs(y2)))", "cbind(y/2, y2 + 1)"),
]
SUBSETS = ["pos > 1.2", "x > -1", "-c(1, 3)", "id %% 4 != 0", "flag | z > 0", "c(2:12, 2, 5)", "count != 2"]
WEIGHTS = ["pos", "1/pos^2", "count", "abs(x)", "rep(2, length(y))", "as.numeric(id > 2)", "10^(id %% 9 - 4)"]


def make_data(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([12, 16, 25, 40, 90, 300]))

    def labels():
        return LABELS[rng.integers(len(LABELS))][: rng.integers(2, 5)]

    declared = labels()
    d = pd.DataFrame(
        {
            "x": rng.normal(size=n),
            "z": rng.normal(size=n).round(2),
            "pos": 1 + rng.exponential(1.5, n),
            "count": rng.integers(0, 5, n),
            "big": rng.normal(2000, 30, n) * 10.0 ** rng.integers(-6, 5),
            "a b": rng.uniform(-3, 3, n),
            "x.2": rng.integers(-50, 50, n) / 4,
            "g": rng.choice(labels(), n),
            "h": pd.Categorical(rng.choice(declared, n), declared[::-1] + ["unused"] * (rng.random() < 0.2)),
            "ord": pd.Categorical(rng.choice(["S", "M", "L"], n), ["S", "M", "L"], ordered=True),
            "flag": pd.array(rng.random(n) < 0.5, dtype="boolean"),
            "größe": rng.choice(labels(), n),
            "day": [datetime.date(2021, 1, 1) + datetime.timedelta(int(k)) for k in rng.integers(0, 80, n)],
            "id": np.arange(1, n + 1),
        }
    )
    d["y"] = 1 + d.x * rng.normal() + d.pos * rng.normal() + rng.normal(size=n) * 10.0 ** rng.integers(-3, 2)
    d["y2"] = d.z + rng.normal(size=n)
    for name in ("x", "z", "g", "h", "flag", "y"):
        if rng.random() < 0.2:
            d.loc[rng.random(n) < 0.1, name] = None
    indexes = [d.index, d.index, [f"row {k}" for k in range(n)], rng.permutation(n) * 3, np.arange(n) // 2]
    return d.set_axis(indexes[rng.integers(len(indexes))]), rng.normal(size=n)


def _variable(pick):
    form = pick.choice(pick.choice([NUMBERS, FACTORS, NUMBERS, FACTORS, NUMERIC_FORMS, FACTOR_FORMS]))
    g, h = pick.sample(FACTORS, 2)
    return form.format(x=pick.choice(NUMBERS), p=pick.choice(["pos", "id"]), g=g, h=h, k=pick.choice([2, 3]))


def _terms(pick, size):
    if size == 1:
        return _variable(pick)
    left_size = pick.randint(1, size - 1)
    left, right = _terms(pick, left_size), _terms(pick, size - left_size)
    operator = pick.choice([" + "] * 7 + [" * ", " * ", ":", ":", "/", " %in% ", " - "])
    if operator != " + " and pick.random() < 0.6:
        left, right = (f"({side})" if " + " in side else side for side in (left, right))
    return f"({left}{operator}{right})^2" if pick.random() < 0.06 else f"{left}{operator}{right}"


def make_model(seed):
    """The formula and the other arguments of `lm`."""
    pick = random.Random(seed)
    d, outside = make_data(seed)
    arguments = {"data": d, "env": {"d": d, "shift": 2.5, "outside": outside}}
    right = _terms(pick, pick.choice([1, 2, 2, 3, 3, 4, 5]))
    if pick.random() < 0.04:
        right = pick.choice([". - day - id", "(. - g - `größe` - h - day) + x:z", "1", "0"])
    right = pick.choice(["{}"] * 10 + ["0 + {}", "{} - 1", "1 + {}", "{} + 0"]).format(right)
    response = pick.choice(RESPONSES)
    if pick.random() < 0.12:
        right += pick.choice([" + offset(x)", " + offset(log(pos))", " + offset(z) + offset(pos/2)"])
    optional = {
        "subset": (0.25, [*SUBSETS, d.pos.to_numpy() < 4, np.arange(1, len(d), 1)]),
        "weights": (0.3, [*WEIGHTS, d.pos.to_numpy() ** 2]),
        "offset": (0.08, ["z", "2 * pos", outside]),
        "na_action": (0.2, ["na.exclude", "na.exclude", "na.omit"]),
        "tol": (0.03, [1e-5, 1e-9]),
    }
    arguments |= {
        name: pick.choice(among) for name, (share, among) in optional.items() if pick.random() < share
    }
    if pick.random() < 0.3:
        choices = {name: pick.choice(CONTRASTS) for name in ("g", "h", "ord", "flag", "factor(count)")}
        if pick.random() < 0.3:
            choices["ord"] = np.array([[1, 0.5], [-2, 1], [0, 3]])[:, : pick.choice([1, 2])]
        words = right.replace(":", " ").split()
        arguments["contrasts"] = {name: own for name, own in choices.items() if name in words} or None
    return f"{response} ~ {right}", arguments


def fit_generated(seed):
    formula, arguments = make_model(seed)
    with warnings.catch_warnings(action="ignore", category=PylmWarning):
        return lm(formula, **arguments)


def describe(seed):
    formula, arguments = make_model(seed)
    shown = {name: value for name, value in arguments.items() if name not in ("data", "env")}
    shown = {name: "array" if isinstance(value, np.ndarray) else value for name, value in shown.items()}
    return f"seed {seed}, {len(arguments['data'])} rows: {formula} {shown}"


if __name__ == "__main__":
    counts = dict.fromkeys(["agree", "differ", "refused"], 0)
    for number in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            report = crosscheck(fit_generated(number))
            outcome = "agree" if report.ok else "differ"
        except PylmError as error:
            report, outcome = error, "refused"
        counts[outcome] += 1
        if outcome != "agree":
            print(f"{outcome}: {describe(number)}\n{report}\n")
    print(counts)
