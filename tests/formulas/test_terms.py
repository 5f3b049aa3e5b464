"""Formulas expanded and updated, against R's `terms` and `update.formula`."""

import random
import re

import pytest

from pylm.errors import FormulaError
from pylm.formulas.terms import parse_formula, read_terms, updated
from tests.rlang.oracle import cases
from tests.support import r

COLUMNS = ["y", "a", "b", "c", "d e"]
r_terms = r("""function(text) tryCatch({
    columns <- data.frame(y = 1, a = 1, b = 1, c = 1, `d e` = 1, check.names = FALSE)
    found <- terms(as.formula(text), data = columns)
    variables <- vapply(as.list(attr(found, "variables"))[-1], deparse1, "", backtick = TRUE)
    labels <- setdiff(attr(found, "term.labels"), variables[attr(found, "response")])  # as model.matrix does
    c(labels, attr(found, "intercept"), variables[attr(found, "offset")])
}, error = function(e) "refused")""")
r_update = r("""function(old, new) tryCatch(
    deparse1(update(as.formula(old), as.formula(new))), error = function(e) "refused")""")

RIGHT_SIDES = cases("""
    1 ; 0 ; -1 ; +1 ; -0 ; a - 1 ; 0 + a + 1 ; a + (b - 1) ; a + -1 ; a - (b - 1) ; a - 0 ; a + 2 ; a + "b"
    a + TRUE ; a + NULL ; 1L + a ; a*b*c ; a:b + b:a ; b:a + a + b ; a/b/c ; a/(b + c) ; (a + b)/c
    a %in% b ; (a + b) %in% c ; a %in% (b + c) ; a*b %in% c ; (a + b + c)^2 ; (a + b + c)^3 - a:b ; a^2
    (a + b)^1 ; (a + b)^0 ; (a + b + c)^2.5 ; (a + b)^c ; (a + b)^(2) ; (a + b + c)^2L ; a^2^2 ; . ; .^2
    . - a ; . + log(a) ; .*a ; .:a ; a + . ; (. - a)^2 ; a/. ; . - 1 ; log(.) ; . - y ; . + y ; a + y:b ; y
    -. ; . %in% a ; . + x*log(a) ; offset(a) ; a + offset(b) + offset(c) ; a - offset(b) ; a:offset(b)
    a*offset(b) ; offset(a) - 1 ; stats::offset(a) ; a:1 ; a*1 ; a:0 ; a/1 ; a*0 ; a - a ; -a ; -a + b
    a + (b > 1) ; a > 1 ; a + b | c ; !a ; a %% 2 ; a + b %/% 2 ; a[1] + d$b ; I(a^2L)
    poly(a, 2L) + poly(a, 2) ; I(a + 1.0) + I(a + 1) ; `a` + a ; I(a*1e-10)
    f(NA_real_, NA_integer_, NA_character_) ; factor(a, 1:3) ; I(a == 'x') ; cut(a, c(1L, 5L)) ; a + (b:c)^2
    (a*b)^2 ; (a + b:c)^2 ; I(0.1 + 0.1234567890123456789)
""")
VARIABLES = ["a", "b", "c", "`d e`", "log(a)", "I(b^2)", "x"]


def generated(rng, depth, extras):
    if not depth or rng.random() < 0.15:
        return rng.choice(extras if rng.random() < 0.12 else VARIABLES)
    left, right = generated(rng, depth - 1, extras), generated(rng, depth - 1, extras)
    text = f"{left} {rng.choice(['+', '+', '+', '+', '-', '*', '*', ':', ':', '/', '%in%'])} {right}"
    return rng.choice(["{}", "{}", "({})", "({})", "({})^2", "({})^3"]).format(text)


def with_constants(rng, text):
    return rng.choice(["{}", "{}", "0 + {}", "{} - 1", "1 + {}", "-1 + {}", "{} + offset(w)"]).format(text)


def described(text):
    try:
        terms = read_terms(text, COLUMNS)[1]
    except FormulaError:
        return ["refused"]
    return [*terms.term_labels, str(int(terms.intercept)), *(terms.variable_labels[i] for i in terms.offsets)]


def term_differences(texts):
    outcomes = ((text, described(text), list(r_terms(text))) for text in texts)
    return [outcome for outcome in outcomes if outcome[1] != outcome[2]]


def update_differences(pairs):
    for old, new in pairs:
        got = " ".join(str(updated(parse_formula(old), parse_formula(new)).formula).split())
        if got != (expected := " ".join(r_update(old, new)[0].split())):
            yield old, new, got, expected


def test_formulas_give_r_s_terms():
    texts = [f"y ~ {side}" for side in RIGHT_SIDES]
    texts += ["~ a + b", "~ .", "log(y) ~ .", "cbind(y, a) ~ .", "y/a ~ .", "log(y) ~ y", "y + a ~ b"]
    assert term_differences(texts) == []


@pytest.mark.parametrize(
    "side",
    cases(
        ". ; . + x ; x + . ; . - a ; . + x - a ; x + . - a ; .^2 ; (. + x)^2 ; . * x ; x:. ; x/. ; 0 + . "
        "; . - 1"
    ),
)
def test_the_dot_is_written_out_as_in_r(side):
    (expected,) = r(f"deparse1(formula(terms(y ~ {side}, data = data.frame(y = 1, a = 1, b = 1))))")
    assert str(read_terms(f"y ~ {side}", ["y", "a", "b"])[1].formula) == expected


def generated_formulas():
    rng = random.Random(3)
    extras = [".", ".", "offset(w)", "y"]
    return [f"y ~ {with_constants(rng, generated(rng, rng.randint(1, 3), extras))}" for _ in range(400)]


def test_generated_formulas_give_r_s_terms():
    # R loses the whole term after an empty left side, as in (a - a) / c. pylm keeps c.
    texts = [text for text in generated_formulas() if not re.search(r"\((\w) - \1\) [*/]", text)]
    assert term_differences(texts) == []


UPDATES = [
    ("y ~ a + b", new)
    for new in cases("""
        . ~ . ; ~ . + c ; log(.) ~ . ; . ~ . - a - b ; . ~ . - 1 ; . ~ 1 ; . ~ 0 ; . ~ .^2 ; . ~ c*.
        . ~ c/. ; z ~ . - x ; . ~ . + offset(w) ; . ~ I(.) ; .^2 ~ . ; . ~ c - . ; . - a ~ . - a
        . ~ offset(w) - 1 ; . ~ . + I(c^2L)
    """)
]
UPDATES += [("y ~ a - 1", ". ~ . + 1"), ("y ~ 0 + a", ". ~ . + b"), ("~ a", "y ~ ."), ("~ a", "~ . + b")]
UPDATES += [("y + z ~ a", "2 * . ~ ."), ("y ~ 1", ". ~ . + a"), ("y ~ a + offset(w)", ". ~ . - offset(w)")]


def generated_updates():
    rng = random.Random(4)
    for _ in range(200):
        old = with_constants(rng, f"z + {generated(rng, 2, VARIABLES)}")
        yield f"y ~ {old}", f". ~ . {rng.choice('++--*')} {with_constants(rng, generated(rng, 1, VARIABLES))}"


def test_updates_give_r_s_formulas():
    assert list(update_differences([*UPDATES, *generated_updates()])) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("y ~ a + (x > 1)", ". ~ . + b", "y ~ a + (x > 1) + b"), ("y ~ 1", ". ~ . * a", "y ~ a")],
)
def test_updates_keep_the_meaning_where_r_loses_it(old, new, expected):
    assert str(updated(parse_formula(old), parse_formula(new)).formula) == expected
