"""The classical tests beside R's, on samples that are small, tied, incomplete or large."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import pylm
from pylm import PylmError, PylmWarning
from tests.basics.both import assert_same_print, assert_same_test, evaluated, in_r, seeded
from tests.support import assert_numbers, assert_prints, fit_both, r, r_frame, r_numbers

DATA = {"small": (1, 9), "plain": (2, 24), "tied": (3, 30, 0), "missing": (4, 21, 1, 3), "large": (5, 120)}
SIDES = ("two.sided", "less", "greater")
WITH_SIDES = [
    "t_test(x, mu=0.5, conf_level=0.9)",
    "t_test(x, y)",
    "t_test(x, y, paired=True, mu=-1)",
    't_test("x ~ g", d, var_equal=True)',
    't_test("log(y + 9) ~ h", data=d, subset="h != \'mid\'")',
    't_test("Pair(x, y) ~ 1", data=d)',
    "var_test(x, y, ratio=2, conf_level=0.99)",
    'var_test("x ~ g", data=d)',
    "wilcox_test(x, mu=1)",
    "wilcox_test(x, y, mu=0.3)",
    "wilcox_test(x, y, paired=True, exact=False, correct=False)",
    'wilcox_test("x ~ g", d, exact=True)',
    "wilcox_test(x, y, digits_rank=1)",
    "cor_test(x, y, conf_level=0.8)",
    'cor_test("~ x + k", data=d, method="kendall", continuity=True)',
    'cor_test(y, k, method="spearman", continuity=True)',
    'cor_test(x, y, method="kendall")',
    'ks_test(x, "pnorm", 1, sd=2)',
    'ks_test(y, "pexp", 0.5)',
    "ks_test(x, y)",
    'ks_test("y ~ g", data=d)',
]
WITHOUT_SIDES = [
    't_test("x ~ 1", d)',
    'kruskal_test("x ~ .", pair)',
    'kruskal_test("ordered(k) ~ h", d)',
    't_test(d["x"], d["y"])',
    'oneway_test("x ~ h", d)',
    'oneway_test("x ~ h", d, var_equal=True)',
    *(
        f"{name}_test({samples})"
        for name in ("kruskal", "bartlett", "fligner")
        for samples in ('"y ~ h", d', "x, g")
    ),
    "chisq_test(g, h)",
    "chisq_test(k, g)",
]


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("key", DATA)
def test_tests_with_a_side(key, side):
    variables = seeded(*DATA[key])
    for code in WITH_SIDES:
        assert_same_test(f'{code[:-1]}, alternative="{side}")', variables)


@pytest.mark.parametrize("key", DATA)
def test_other_tests(key):
    variables = seeded(*DATA[key])
    variables["pair"] = r_frame("pair <- d[c('x', 'h')]")
    for code in WITHOUT_SIDES:
        assert_same_test(code, variables)


@pytest.mark.parametrize("n", [3, 5, 9, 10, 17, 200, 1290, 1291])
def test_spearman(n):
    variables = seeded(n, n)
    variables["y"] = r_numbers("y <- rnorm(n) + x / n")
    for side in SIDES:
        assert_same_test(f'cor_test(x, y, "{side}", "spearman")', variables)


def test_crossed_groups():
    assert_same_test('oneway_test("x ~ h * g", d)', seeded(1, 60, 1, 3))


def test_spearmans_p_value_is_never_zero():
    """R's series gives 0 for these."""
    assert pylm.cor_test(range(10), range(10), "greater", "spearman").p_value == 1 / math.factorial(10)
    assert 0 < pylm.cor_test(range(30), [1, 0, *range(2, 30)], method="spearman").p_value < 1e-20


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("key", DATA)
def test_wilcoxons_intervals(key, side):
    variables = seeded(*DATA[key])
    for samples in ("x, mu=1", "x, y", "x, y, paired=True, correct=False"):
        code = f'wilcox_test({samples}, alternative="{side}", conf_int=True, conf_level=0.9, tol_root=1e-12)'
        result = evaluated(code, variables)
        if "exact" in result.method:
            assert_same_test(code, variables)
            continue
        r(f"result <- {in_r(code)}")
        assert_numbers(result.conf_int, "result$conf.int", zero=1e-10)
        x, y = (variables[name].to_numpy() for name in "xy")
        if samples == "x, y":
            assert result.estimate.iloc[0] == pytest.approx(np.nanmedian(np.subtract.outer(x, y)), abs=1e-12)


def test_an_interval_states_the_level_that_it_reaches():
    variables = seeded(1, 6)
    assert_same_test("wilcox_test(x, conf_int=True, conf_level=0.99)", variables)
    assert_same_test("wilcox_test([1, 4], [2, 7], conf_int=True)")
    with pytest.warns(PylmWarning, match="not achievable"):
        assert pylm.wilcox_test([1, 2, 4, 8, 16], conf_int=True).conf_level == pytest.approx(0.938)


def test_lists_of_samples_and_of_fits():
    variables = seeded(1, 12, 1, 2)
    variables["both"] = [variables["x"], variables["y"]]
    r("both <- list(x, y)")
    for name in ("kruskal", "bartlett", "fligner"):
        assert_same_test(f"{name}_test(both)", variables)
    small, big = fit_both("mpg ~ wt", "mtcars", "small"), fit_both("mpg ~ wt + hp", "mtcars[1:20, ]", "big")
    r("fits <- list(small, big)")
    for code in ("var_test(small, big)", "bartlett_test(fits)"):
        assert_same_test(code, {"small": small, "big": big, "fits": [small, big]})


def test_data_is_named_as_in_r():
    cars, seven = pylm.data("mtcars"), 7
    results = {
        "with(list(cars = mtcars), cor.test(cars$mpg, cars$wt))": pylm.cor_test(cars["mpg"], cars["wt"]),
        "with(list(cars = mtcars), t.test(cars$mpg))": pylm.t_test(cars["mpg"]),
        "binom.test(7, 20)": pylm.binom_test(7, 20),
        "with(list(seven = 7), binom.test(seven, 20))": pylm.binom_test(seven, 20),
        "prop.test(c(15, 25), c(50, 50))": pylm.prop_test([15, 25], [50, 50]),
    }
    for code, result in results.items():
        assert_prints(result, code)


@pytest.mark.parametrize("seed", range(6))
def test_tables_of_counts(seed):
    r(f"""set.seed({seed}); draw <- function(a, b, mean) matrix(rpois(a * b, mean), a) + diag(1, a, b)
          two <- draw(2, 2, 1 + {seed}^2) + 1:0; square <- draw(3, 3, 4) + 1; tall <- draw(4, 2, 9)""")
    variables = {name: r_numbers(name) for name in ("two", "square", "tall")}
    for code in [
        *(f"chisq_test({name})" for name in variables),
        *(f"{name}_test(two, correct=False)" for name in ("chisq", "mcnemar", "prop")),
        *("mcnemar_test(two)", "mcnemar_test(square)", "prop_test(tall)", "fisher_test(square)"),
        *("fisher_test(tall)", "prop_test(two, p=[0.3, 0.6])"),
        *(f'prop_test(two, alternative="{side}", conf_level=0.9)' for side in SIDES),
    ]:
        assert_same_test(code, variables)
    for side in SIDES:
        code = f'fisher_test(two, or_=2, alternative="{side}")'
        assert_numbers(evaluated(code, variables).p_value, f"{in_r(code)}$p.value")


@pytest.mark.parametrize(("x", "n"), [(0, 5), (3, 10), (5, 10), (9, 9), (410, 1000)])
def test_one_proportion(x, n):
    for name, side, p in itertools.product(("prop", "binom"), SIDES, (0.5, 0.27)):
        assert_same_test(f'{name}_test({x}, {n}, {p}, "{side}")')


def test_other_forms_of_counts():
    variables = seeded(1, 40)
    for name, code in {"one": "table(g)", "two": "table(g, h)"}.items():
        variables[name] = evaluated(code, variables)
        r(f"{name} <- {code}")
    variables["b"] = r_numbers("b <- as.numeric(k > 1)")
    for code in ("prop_test(one)", "binom_test([3, 9])", "fisher_test(h, k)", "mcnemar_test(g, b)"):
        assert_same_test(code, variables)
    for code in ("two", "g, k", "one", "[3, 9, 4], p=[1, 2, 1], rescale_p=True"):
        result = assert_same_print(f"chisq_test({code})", variables)
        for field in ("observed", "expected", "residuals", "stdres"):
            assert_prints(getattr(result, field), f"result${field}")
    by_label = pylm.chisq_test({"a": 30, "b": 10}, p={"b": 0.25, "a": 0.75})
    assert by_label.statistic == 0


@pytest.mark.parametrize("shape", [(2, 9, 6), (3, 5, 3), (4, 4, 4), (5, 5, 1), (2, 3, 300), (6, 3, 0.7)])
def test_fishers_test_of_larger_tables(shape):
    rows, columns, mean = shape
    counts = r_numbers(f"set.seed(2); m <- matrix(rpois({rows * columns}, {mean} * c(1, 0.5, 1.2)), {rows})")
    assert_numbers(pylm.fisher_test(counts).p_value, "fisher.test(m, workspace = 2e6)$p.value", 1e-8)


@pytest.mark.parametrize("counts", [[[3, 2], [1, 6]], [[30, 12], [25, 60]]])
def test_the_odds_ratio_solves_its_equations(counts):
    """R stops its search early, and is right to between two and five digits."""
    result = pylm.fisher_test(counts)
    r(f"m <- matrix(c{tuple(np.ravel(counts).tolist())}, 2, byrow = TRUE)")
    assert_numbers(result.estimate, "fisher.test(m)$estimate", 1e-3)
    for limit, side in zip(result.conf_int, ("greater", "less"), strict=True):
        assert_numbers(0.025, f"fisher.test(m, or = {limit!r}, alternative = '{side}')$p.value")


def test_the_odds_ratio_with_an_empty_cell():
    result = pylm.fisher_test([[5, 0], [1, 4]])
    assert (result.estimate.iloc[0], result.conf_int[1]) == (np.inf, np.inf)


def test_simulated_p_values_repeat_and_are_near_the_exact_ones():
    variables = seeded(1, 30, 0)
    variables["m"] = r_numbers("m <- matrix(c(3, 1, 2, 6, 4, 4), 2)")
    for code in ("chisq_test(m", "chisq_test([3, 9, 4]", "fisher_test(m", "ks_test(x, y, exact=False"):
        code += ", simulate_p_value=True, B=4000)"
        first, second = (evaluated(f"set_seed(1) or {code}", variables) for _ in range(2))
        assert first.p_value == second.p_value
        assert first.p_value == pytest.approx(r_numbers(f"(result <- {in_r(code)})$p.value")[0], abs=0.04)
        assert str(first).split("p-value =")[0] == str(r("result")).split("p-value =")[0]


@pytest.mark.parametrize("method", ["holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"])
def test_p_adjust(method):
    for size in (1, 2, 3, 30):
        p = r_numbers(f"set.seed(1); p <- c(round(runif({size})^4, 3), NA); names(p) <- seq(p); p")
        assert_numbers(pylm.p_adjust(p, method), f"p.adjust(p, '{method}')")
        assert_numbers(pylm.p_adjust(p.tolist(), method, 40), f"unname(p.adjust(p, '{method}', 40))")


@pytest.mark.parametrize("key", DATA)
def test_pairwise(key):
    variables = seeded(*DATA[key])
    for code in [
        "pairwise_t_test(x, h)",
        'pairwise_t_test(x, g, "none", alternative="less")',
        'pairwise_t_test(x, h, "BH", pool_sd=False, var_equal=True)',
        'pairwise_t_test(x, h, "bonf", paired=True)',
        "pairwise_wilcox_test(x, h)",
        'pairwise_wilcox_test(y, h, "none", paired=True, exact=False, alternative="greater")',
    ]:
        assert_numbers(assert_same_print(code, variables).p_value, "result$p.value")


def test_a_pair_of_opposite_infinities_is_not_missing():
    values = "[1 / 4, 2, 3, Inf, 1, 5, 7, -Inf]"
    code = f"pairwise_wilcox_test({values}, [1, 1, 1, 1, 2, 2, 2, 2], paired=True)"
    assert_numbers(evaluated(code, {"Inf": float("inf")}).p_value, f"{in_r(code)}$p.value")


def test_a_pair_that_cannot_be_tested_leaves_the_others():
    code = "pairwise_wilcox_test([0, 0, 0, 0, 0, 0, 1, 2, 3], [1, 1, 1, 2, 2, 2, 3, 3, 3], exact=False)"
    assert_same_print(code)
    with pytest.warns(PylmWarning, match="2 of the pairs have no p-value. For 3 and 1: Not enough"):
        found = pylm.pairwise_t_test([1, 2, 3, 5, None], [1, 1, 2, 2, 3])
    assert_numbers([found.p_value.iloc[0, 0]], "c(pairwise.t.test(c(1, 2, 3, 5), c(1, 1, 2, 2))$p.value)")
    with pytest.raises(PylmError, match="No pair of groups"):
        pylm.pairwise_wilcox_test([1, 1, 1, 1], [1, 1, 2, 2])


@pytest.mark.parametrize("shift", [0.05, 0.08, 0.1, 0.13, 0.3])
def test_the_limit_of_kolmogorovs_distribution(shift):
    x = r_frame(f"data.frame(x = x <- qnorm(ppoints(400), {shift}))")["x"]
    assert_same_test('ks_test(x, "pnorm")', {"x": x}, rtol=1e-11)


def test_distributions_by_name():
    variables = {"x": r_frame("data.frame(x = x <- ppoints(12)^2)")["x"]}
    laws = ('"pgamma", 2, 5', '"pgamma", 2, scale=0.3', '"pweibull", 1.5, 0.5', '"plnorm", -1, 2')
    for law in (*laws, '"pbeta", 1, 2', '"pcauchy", 0.3, 0.2', '"punif", -0.2, 1.1'):
        assert_same_test(f"ks_test(x, {law})", variables)


def test_fishers_table_keeps_unused_levels():
    d = r_frame("d <- data.frame(a = factor(c(1, 1, 3, 3, 3), 1:3), b = c(1, 2, 2, 1, 1))")
    assert_same_test('fisher_test(d["a"], d["b"])', {"d": d})
    one_sided = pylm.fisher_test(d["a"], d["b"], alternative="less")
    assert_numbers([one_sided.p_value], "fisher.test(factor(d$a), d$b, alternative = 'less')$p.value")


def test_an_interval_prints_its_level():
    assert_prints(
        pylm.t_test([1, 2, 4], conf_level=0.9).conf_int, "t.test(c(1, 2, 4), conf.level = 0.9)$conf.int"
    )


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("t_test([1])", "x has 1"),
        ("t_test([0.1, 0.1, 0.1])", "constant"),
        ("t_test(x + 0.1, x, paired=True)", "constant"),
        ('t_test("x ~ h", d)', "exactly 2 groups, and 'h' has 3"),
        ('t_test("x ~ g", d, paired=True)', r"Pair\(before"),
        ('t_test("x ~ g + h", d)', "must be"),
        ('t_test("z ~ g", d)', "not a column"),
        ('t_test("g ~ x", d)', "must hold numbers"),
        ('t_test("x ~ g", d, na_action="na.fail")', "na.fail"),
        ("t_test(x, data=d)", "only with a formula"),
        ("t_test(x, y[:5], paired=True)", "same length"),
        ("t_test([1, 2, np.inf])", "infinite"),
        ('t_test(x, y, paired="FALSE")', "True or False"),
        ("t_test(x, conf_level=95)", "between 0 and 1"),
        ("t_test(d)", "several columns"),
        ("cor_test(x, y[::-1])", "different orders"),
        ("cor_test(x, 0 * y)", "constant"),
        ("cor_test(x)", "both x and y"),
        ('cor_test("y ~ x", d)', "one side"),
        ("wilcox_test([1, 1], [1, 1])", "tied"),
        ("wilcox_test(x, x, paired=True)", "zero"),
        ("wilcox_test(range(1, 5000), exact=True)", "too large"),
        ("var_test([1, 1], y)", "constant"),
        ("kruskal_test(x)", "list of samples"),
        ("kruskal_test(x, [1] * 12)", "2 or more groups"),
        ("bartlett_test([[1], [2, 3]])", "only one observation"),
        ("ks_test(x)", "second sample or a distribution"),
        ('ks_test(x, "ppois", 1)', "must be a sample"),
        ('ks_test(x, "pnorm", spread=1)', "cannot take"),
        ("ks_test(x, dnorm)", "rise from 0 to 1"),
        ("chisq_test([[1, 0], [2, 0]])", "no counts"),
        ("chisq_test([1, -2])", "0 or more"),
        ("chisq_test(g)", r"table\(values\)"),
        ("chisq_test([1, 2], p=[0.5, 0.6])", "sum to 1"),
        ("chisq_test(table(g), p=pd.Series({'a': 0.5, 'u': 0.5}))", "labels of the counts"),
        ("chisq_test([[1, 2], [3]])", "same length"),
        ("chisq_test(pd.crosstab(g, h, margins=True))", "totals"),
        ("fisher_test([[1.5, 2], [3, 4]])", "whole numbers"),
        ("fisher_test(np.full((6, 6), 500))", "simulate_p_value"),
        ("mcnemar_test(g, h)", "square"),
        ("prop_test(5, 3)", "more successes"),
        ("prop_test([0, 0], [4, 5])", "same outcome"),
        ("binom_test(3)", "trials as n"),
        ("p_adjust([0.1, 2])", "between 0 and 1"),
        ("pairwise_t_test(x, h, pool_sd=True, paired=True)", "cannot pool"),
    ],
)
def test_refusals(code, message):
    with pytest.raises(PylmError, match=message):
        evaluated(code, {**seeded(1, 12, 1, 1), "pd": pd})


def test_warnings():
    for message, call in {
        "with ties": lambda: pylm.wilcox_test([1, 2, 2], [2, 3]),
        "with zeroes": lambda: pylm.wilcox_test([0, 1, 2]),
        "may be incorrect": lambda: pylm.chisq_test([[1, 2], [3, 4]]),
    }.items():
        with pytest.warns(PylmWarning, match=message):
            call()


def test_a_difference_of_dates_is_tested_in_days():
    cars = pylm.data("mtcars")
    days = pylm.t_test("as.Date(hp) - as.Date(cyl) ~ am", cars)
    assert days.statistic == pylm.t_test("hp - cyl ~ am", cars).statistic
