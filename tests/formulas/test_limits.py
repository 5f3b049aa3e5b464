"""No formula runs Python, exhausts the machine, or raises anything but a PylmError."""

import contextlib
import random

import numpy as np
import pytest

from pylm import PylmError, lm
from pylm.formulas.terms import read_terms
from pylm.rlang import evaluate as evaluation
from pylm.rlang.registry import DOTS, FUNCTIONS
from tests.rlang.oracle import COLUMNS, cases, in_pylm

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


def names(count, operator):
    return operator.join(f"x{number}" for number in range(count))


TOO_LARGE = {
    "parentheses": ("(" * 5000 + "p" + ")" * 5000, "nested"),
    "calls": ("log(" * 5000 + "p" + ")" * 5000, "nested"),
    "signs": ("-" * 5000 + "p", "nested"),
    "powers": ("I(" + "p^" * 5000 + "2)", "nested"),
    "subscripts": ("p" + "[]" * 5000, "nested"),
    "pipes": ("p" + " |> log()" * 5000, "nested"),
    "text": ("p + " * 300_000 + "p", "longer than"),
    "crossed": (names(40, "*"), "too many terms"),
    "power": (f"({names(40, '+')})^40", "too many terms"),
    "sum": (names(13_000, "+"), "too many terms"),
    "nested sums": (":".join([f"({names(40, '+')})"] * 9), "too many terms"),
    "steps": ("p" + f" - ({names(13, '*')})" * 200, "too many steps"),
    "sequence": ("I(1:1e12)", "under 50,000,000"),
    "seq": ("seq(0, 1, 1e-12)", "under 50,000,000"),
    "rep": ("rep(p, 1e8)", "limited"),
    "matrix": ("matrix(0, 1e6, 1e6)", "between"),
    "cbind": ("cbind(1:1e6" + ", 1" * 1000 + ")", "cells"),
    "product": ("I(cbind(1:1e5) %*% matrix(1, 1, 1e4))", "cells"),
    "degree": ("poly(p, 1e6)", "between"),
    "basis": ("bs(1:1e6, 900)", "cells"),
    "breaks": ("cut(p, 1e9)", "between"),
    "contrasts": ("contr.helmert(1e6)", "between"),
    "interaction": ("interaction(1:2000, 1:2000)", "combinations"),
    "labels": ("as.character(1:3e6)", "distinct strings"),
    "growing text": ('gsub("", "' + "a" * 20_000 + '", "' + "b" * 20_000 + '")', "characters"),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_limits(case):
    side, message = TOO_LARGE[case]
    with pytest.raises(PylmError, match=message):
        lm(f"p ~ {side}", COLUMNS)


@pytest.mark.parametrize("side", ["c(" + "1:1e5, " * 20 + "1)", "I(1:1e5" + " + 1" * 20 + ")"])
def test_long_vectors_share_one_budget(side, monkeypatch):
    monkeypatch.setattr(evaluation, "MAX_GENERATED_CELLS", 1_000_000)
    with pytest.raises(PylmError, match="longer than its data"):
        lm(f"p ~ {side}", COLUMNS)
    assert lm("y ~ I(x" + " + 1" * 20 + ")", {"y": np.ones(10**5), "x": np.arange(10**5)}).rank == 2


@pytest.mark.parametrize(
    "side", ["factor(id)", "as.factor(id / 3)", "ordered(id)", "C(id)", "reorder(id, y)"]
)
def test_an_id_is_refused_before_it_is_labelled(side):
    with pytest.raises(PylmError, match="over 500,000 levels"):
        lm(f"y ~ {side}", {"y": np.zeros(10**6), "id": np.arange(10**6)})


def test_large_formulas_within_the_limits_are_read():
    assert len(read_terms(f"y ~ {names(3000, '+')}", None)[1].terms) == 3000
    assert len(read_terms(f"y ~ {names(10, '*')}", None)[1].terms) == 1023
    for side in ("(" * 95 + "p" + ")" * 95, "abs(" * 95 + "p" + ")" * 95, "I(" + "p + " * 3000 + "p)"):
        assert "Coefficients" in str(lm(f"x ~ {side}", COLUMNS))


def test_patterns_take_linear_time():
    assert in_pylm('grepl("(a+)+$", "' + "a" * 200 + '!")').values == [0]


@pytest.mark.parametrize(
    "side",
    cases(
        """__import__("os") ; eval("1") ; spy(p) ; I(secret) ; np.pi ; p$shape ; `spy`(p) ; base::spy(p)"""
    ),
)
def test_the_caller_s_functions_and_strings_are_out_of_reach(side):
    calls = []
    spy, secret = calls.append, "hidden"  # noqa: F841
    with pytest.raises(PylmError) as error:
        lm(f"p ~ {side}", COLUMNS)
    assert not calls
    assert "hidden" not in str(error.value)


ARGUMENTS = cases("""
    x ; p ; i ; k ; l ; s ; f ; o ; day ; time ; whole ; NULL ; NA ; NaN ; Inf ; -Inf ; -1 ; 0 ; 1 ; 2 ; 3
    0.5 ; 1e300 ; TRUE ; FALSE ; "" ; "a" ; "%Y" ; NA_character_ ; p[0] ; s[0] ; f[0] ; 1:2 ; cbind(p, k)
    cbind(p, k)[, 0] ; cbind(p, k)[0, ] ; scale(p) ; list() ; list(1, "a") ; addNA(f) ; day + 1e9 ; time / 1
    time + Inf ; time - time ; day - day ; whole[0] ; c(1, NA) ; cbind(1) ; factor(NA) ; cbind(l, b)
""")
OPERATORS = ["+", "-", "*", "/", "^", "%%", "%/%", "<", "==", "&", "||", "%in%", "%*%", ":", "~"]


def odd_call(rng):
    name = rng.choice(sorted(FUNCTIONS))
    parameters = FUNCTIONS[name].parameters
    needed = sum(parameter.default is parameter.empty for parameter in parameters.values())
    arguments = rng.choices(ARGUMENTS, k=needed + (DOTS in parameters) * rng.randint(-1, 2))
    optional = [key for key, parameter in parameters.items() if parameter.default is not parameter.empty]
    arguments += [f"{key} = {rng.choice(ARGUMENTS)}" for key in optional if rng.random() < 0.3]
    return f"{name}({', '.join(arguments)})"


def odd_expression(rng):
    a, b, c = (f"({text})" for text in rng.choices(ARGUMENTS, k=3))
    others = [f"{a} {rng.choice(OPERATORS)} {b}", f"{a}[{b}]", f"{a}[[{b}]]", f"{a}[{b}, {c}]", f"{a}[, {b}]"]
    return odd_call(rng) if rng.random() < 0.75 else rng.choice(others)


def odd_text(rng):
    pieces = [
        *"pkxfs.01~~++--**/:^()()[],=$!|'\"`\\#% \n",
        "%in%",
        "log(",
        "offset(",
        "é",
        "\0",
        "\ud800",
        "2L",
        "::",
    ]
    return rng.choice(["", "p ~ ", "p ~ ", "p ~ k"]) + "".join(rng.choices(pieces, k=rng.randint(0, 7)))


def test_odd_arguments_raise_only_pylm_errors():
    rng = random.Random(6)
    kinds = {in_pylm(odd_expression(rng)).kind for _ in range(3000)}
    assert {"refused", "double", "factor", "character"} <= kinds


def test_odd_formulas_raise_only_pylm_errors():
    rng, fits = random.Random(7), []
    for text in [odd_text(rng) for _ in range(1500)] + [f"p ~ I({odd_expression(rng)})" for _ in range(300)]:
        with contextlib.suppress(PylmError):
            fits.append(str(lm(text, COLUMNS)))
    assert len(fits) > 30
