"""Which variable a name in a formula stands for, and how it pairs with the rows."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from pylm import PylmError, coef, data, lm, update

CARS = data("mtcars")
FORMULA = "mpg ~ I(wt^k)"
k = 3
only_global = 2


def slope(fit):
    return coef(fit).iloc[1]


SQUARED = pytest.approx(slope(lm("mpg ~ I(wt^2)", CARS)))


def in_lambda(k):
    return (lambda: lm(FORMULA, CARS))()


def in_generator(k):
    return next(lm(FORMULA, CARS) for _ in "a")


def in_comprehension(k):
    return [lm(FORMULA, CARS) for _ in "ab"].pop()


def in_lambda_in_comprehension(power):
    return [CARS.pipe(lambda rows: lm(FORMULA, rows)) for k in [power]].pop()


def in_inner_function(k):
    def middle():
        def inner():
            return lm(FORMULA, CARS)

        return inner()

    return middle()


def in_class_body(k):
    class Study:
        fit = lm(FORMULA, CARS)

    return Study.fit


def in_method(k):
    class Study:
        k = 5

        def fit(self):
            return lm(FORMULA, CARS)

    return Study().fit()


def past_a_returned_function(k):
    def maker():
        return lambda: lm(FORMULA, CARS)

    return maker()()


def in_recursion(k, depth=1):
    return in_recursion(k, depth - 1) if depth else (lambda: lm(FORMULA, CARS))()


@pytest.mark.parametrize(
    "fit_with",
    [
        *(in_lambda, in_generator, in_comprehension, in_lambda_in_comprehension, in_inner_function),
        *(in_class_body, in_method, past_a_returned_function, in_recursion),
    ],
)
def test_enclosing_functions_come_before_globals(fit_with):
    assert slope(fit_with(2)) == SQUARED


def test_a_comprehension_in_a_script():
    script = {"CARS": CARS, "lm": lm, "k": 3}
    exec(f"fits = [CARS.pipe(lambda rows: lm({FORMULA!r}, rows)) for k in [2]]", script)
    assert slope(script["fits"][0]) == SQUARED


def with_the_global():
    return lm("mpg ~ I(wt^only_global)", CARS)


def test_a_function_does_not_see_its_caller():
    only_global = 5  # noqa: F841
    assert slope(with_the_global()) == SQUARED


def fitter(k, T=1):
    return lambda formula, **arguments: lm(formula, CARS, **arguments)


def in_a_thread(k):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: lm(FORMULA, CARS)).result()


def in_a_later_call(k, earlier=None):
    return earlier() if earlier else in_a_later_call(k + 1, lambda: lm(FORMULA, CARS))


@pytest.mark.parametrize(
    "call",
    [
        lambda: fitter(2)(FORMULA),
        lambda: fitter(2)("mpg ~ I(wt^T)"),
        lambda: in_a_thread(2),
        lambda: in_a_later_call(2),
    ],
)
def test_a_variable_that_is_out_of_reach_is_refused(call):
    with pytest.raises(PylmError, match="env="):
        call()


def test_other_names_pass_a_returned_function():
    assert slope(fitter(5)("mpg ~ I(wt^only_global * pi / pi)")) == SQUARED
    assert slope(fitter(5)(FORMULA, env={"k": 2})) == SQUARED


SHUFFLED = CARS.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("formula", "rows"),
    [
        ("y ~ wt", CARS),
        ("other$mpg ~ wt", CARS),
        ("y ~ x", None),
        ("mpg ~ x + y", {"mpg": CARS.mpg.tolist()}),
    ],
)
def test_the_same_labels_in_another_order_are_refused(formula, rows):
    with pytest.raises(PylmError, match="another order"):
        lm(formula, rows, env={"y": SHUFFLED.mpg, "x": CARS.wt, "other": SHUFFLED})


def test_the_series_of_a_dict_must_be_in_one_order():
    with pytest.raises(PylmError, match="another order"):
        lm("y ~ x", {"x": CARS.wt, "y": SHUFFLED.mpg})


def test_a_refit_on_reordered_data_is_refused():
    with pytest.raises(PylmError, match="another order"):
        update(lm("y ~ wt", CARS, env={"y": CARS.mpg}), data=SHUFFLED)


def test_other_labels_pair_by_position():
    y = SHUFFLED.mpg.to_numpy()
    wanted = pytest.approx(slope(lm("y ~ wt", CARS.assign(y=y))))
    backwards = pd.Series(y, range(31, -1, -1))
    assert slope(lm("y ~ wt", CARS, env={"y": backwards})) == wanted
    assert slope(lm("y ~ wt", {"wt": CARS.wt.tolist()}, env={"y": backwards})) == wanted
