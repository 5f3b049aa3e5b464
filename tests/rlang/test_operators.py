"""Operators on every pair of types, and generated arithmetic, against R."""

import random

import pytest

from pylm import PylmError
from tests.rlang.oracle import agree, cases, differences, evaluate, in_pylm, in_r

OPERATORS = "+ - * / ^ %% %/% < > <= >= == != %in%"
ARITHMETIC = "+ - * / + - * / %% %/% & | ^"
OPERANDS = ["x", "k", "l", "s", "f", "o", "day", "time", "2", "0L", '"b"', '"M"', "NA"]


@pytest.mark.parametrize("operator", OPERATORS.split())
def test_each_pair_of_types(operator):
    for text in (f"{left} {operator} {right}" for left in OPERANDS for right in OPERANDS):
        got, expected = in_pylm(text), in_r(text)
        if text in ("time - time", "f == o", "o == f", "f != o", "o != f"):
            assert got.kind != "refused"  # R picks a unit from the data, and wants the same levels
        elif text in ("day %in% time", "time %in% day"):
            assert got.kind == "refused"  # R matches days with seconds
        elif got.kind == "refused" and expected.kind != "refused":
            # Where R warns and gives nonsense, as for the sum of two factors, pylm refuses.
            assert expected.warned, text
        else:
            assert agree(got, expected), (text, got, expected)


def test_edge_cases():
    texts = cases("""
        l & b ; l | b ; l & NA ; l | NA ; x & i ; x | 0 ; !x ; !l ; -l ; +l ; -i ; -s ; !s ; s & l
        TRUE && NA ; FALSE || TRUE ; l && b ; 5.5 %% 2 ; -5.5 %% 2 ; 5.5 %% -2 ; 1 %% 0.1 ; 1 %/% 0.1
        0.3 %/% 0.1 ; 5 %% 0 ; 5 %/% 0 ; 5L %% 0L ; 5L %/% 0L ; Inf %% 2 ; Inf %/% 2 ; -5.5 %% Inf
        5.5 %% Inf ; -1 %/% Inf ; 0 %/% 0 ; NA^0 ; 1^NA ; (-8)^(1/3) ; (-Inf)^0.5 ; (-Inf)^3 ; 0^-1
        (-2)^Inf ; -2^2 ; 2^-1 ; 1/0 ; 1:3 ; 3:1 ; 1.5:4 ; 0:0 ; -1:1 ; 1:NA ; 1:2.9999999999 ; TRUE:3
        p + 1:2 ; 1:2.99999999 ; p + NULL ; p == NULL ; NULL %in% p ; k == "2" ; x == "1e+05" ; l == "TRUE"
        s < "B" ; o >= "M" ; o < "XL" ; f == "none" ; f == "absent" ; k %in% c("1", "8")
        f %in% c(NA, "lo") ; cbind(p, k) + cbind(k, p) ; cbind(p, k) + cbind(p, k, p) ; !cbind(p, k)
        -cbind(p, k) ; scale(p) * cbind(p, k)[, 1]
    """)
    assert differences(texts) == []


def test_powers_and_logarithms_have_the_last_digit_of_r():
    for text in ("10^(-300:300)", "p^3", "p^-0.3", "poly(p, 5, raw = TRUE)", "log(9001:19000, 3)"):
        assert in_pylm(text).values == in_r(text).values, text


def generated(rng, depth):
    if not depth:
        return rng.choice(["x", "p", "k", "l", "2", "0.5", "3L", "NA", "TRUE"])
    left, right = generated(rng, depth - 1), generated(rng, rng.randrange(depth))
    text = f"{left} {rng.choice(ARITHMETIC.split())} {right}"
    forms = [
        "{}",
        "({})",
        "({})",
        "-({})",
        "(!{})",
        "(({}) > 1)",
        "abs({})",
        "pmax({}, p)",
        "ifelse(b, {}, x)",
    ]
    return rng.choice(forms).format(text)


def test_generated_arithmetic():
    rng = random.Random(5)
    assert differences(generated(rng, 2) for _ in range(400)) == []


def test_whole_numbers_do_not_overflow():
    assert evaluate("i * i").values[-1] == evaluate("as.integer(1e10)").values[0] == 1e10


def test_a_column_of_0_and_1_is_not_taken_for_positions():
    with pytest.raises(PylmError, match="== 1"):
        evaluate("p[as.numeric(b)]")
