"""The seven rules that keep results right by default, each tried on seeded models and on every result."""

import contextlib
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import linalg

import pylm
from pylm import PylmError, car, coef, lm, lmtest, predict, sandwich, update
from pylm.emmeans import emmeans, pairs
from tests.parity.generator import make_model
from tests.paths import as_large, choose_sizes, routed
from tests.results import KINDS, LIMIT, P_VALUE, TESTS, VALUES, answers, differences, numbers, study

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")

FORMULA = "y ~ x + g + z"
EVERYTHING = TESTS | VALUES


@cache
def expected(kind):
    """Every result of one weighted model, from a frame that nothing touches."""
    return answers(KINDS[kind](FORMULA, study(0), weights="w"), EVERYTHING)


def test_every_result_is_tried():
    assert all(isinstance(found, np.ndarray) and found.size for found in expected("lm").values())


# 1. A fitted row, predicted alone, gets its fitted value, or the call is refused.


def generated(kind, seed):
    """The fit and its data, or None if the model is refused or has several responses."""
    formula, arguments = make_model(seed)
    arguments["data"] = data = arguments["data"].reset_index(drop=True)
    arguments["env"] |= {"d": data}
    if kind == "glm":
        formula = "pos ~" + formula.partition("~")[2]
        arguments.pop("tol", None)
    elif kind != "lm":
        arguments = {name: arguments.get(name) for name in ("data", "weights", "subset", "env")}
    with contextlib.suppress(PylmError):
        return None if formula.startswith("cbind") else (KINDS[kind](formula, **arguments), data)


@pytest.mark.parametrize(
    ("kind", "seeds"), [("lm", range(120)), ("glm", range(120, 150)), ("HC2", range(150, 180))]
)
def test_a_row_alone_gets_its_fitted_value(kind, seeds):
    n_predicted = 0
    for seed in seeds:
        if not (found := generated(kind, seed)):
            continue
        fit, data = found
        for label in pylm.case_names(fit).intersection(fit.fitted_values.index)[[0, -1]]:
            with contextlib.suppress(PylmError):
                alone = predict(fit, data.loc[[label]], type="response").item()
                assert alone == pytest.approx(fit.fitted_values[[label]].iloc[0], 1e-6, 1e-9), seed
                n_predicted += 1
    assert n_predicted > len(seeds)


@pytest.mark.parametrize(
    "term",
    [
        *("I(z/max(z))", "I(z > median(z))", "cut(z, 3)", "as.numeric(factor(g))", "scale(z):g", "cumsum(z)"),
        *("ave(z, g)", "rank(z)", "rev(z)", "sort(z)", "I(z/length(z))", "I(z - z[1])", "seq_along(z)"),
        *("I(z * sum(g == 'a'))", "duplicated(firm)", "I(z %in% range(z))", "cummax(z)", "centred(z)"),
        *(
            "offset(z - mean(z))",
            "offset(rank(z))",
            "I(g == g[2])",
            "as.integer(cut(z, quantile(z, 0:2/2) + -1:1))",
        ),
        *("reorder(g, z)", "I(z * nlevels(factor(g)))", "match(g, unique(g))", "I(z * any(z > 1))"),
    ],
)
def test_a_term_that_looks_at_other_rows(term):
    data = study(1)
    with contextlib.suppress(PylmError):
        fit = lm(f"y ~ o + {term}", data, env={"centred": lambda values: values - values.mean()})
        for rows in ([7], [30, 2], list(range(47, -1, -1))):
            np.testing.assert_allclose(predict(fit, data.iloc[rows]), fit.fitted_values.iloc[rows])


# 2. What the data cannot determine gets NaN or an error, never a number.


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("kind", ["lm", "glm", "HC2"])
def test_cells_without_rows_get_no_number(kind, is_large, monkeypatch):
    if is_large:
        as_large(monkeypatch)
    for seed, formula in enumerate(["y ~ g * h", "y ~ z + g:h", "y ~ g + h + I(z * (g == 'a')):h + z"]):
        data = study(seed).assign(h=np.resize(list("uvw"), 48))
        data.loc[(data.g == "a") & (data.h == "v"), "w"] = 0
        seen = data[(data.g != "c") | (data.h != "w")]
        fit, matrix = KINDS[kind](formula, seen, weights="w"), pylm.model_matrix(formula, data)
        null = linalg.null_space(matrix.loc[seen.index[seen.w > 0]])
        is_known = np.abs(matrix.to_numpy() @ null).max(axis=1) < 1e-8
        assert is_known.any() and not is_known.all()
        band = predict(fit, data, interval="confidence", se_fit=True)
        assert (np.isfinite(np.column_stack([band.fit, band.se_fit])) == is_known[:, None]).all()
        if seed < 2:
            means = emmeans(fit, "~ g * h").table.set_index(["g", "h"])["emmean"]
            assert set(means.index[means.isna()]) == {("a", "v"), ("c", "w")}
            assert pairs(emmeans(fit, "g")).table["p.value"].count() == 1


@pytest.mark.parametrize("kind", ["lm", "glm", "HC2"])
def test_an_aliased_coefficient_is_not_tested(kind):
    data = study(2)
    fit = KINDS[kind]("y ~ x + z + both", data.assign(both=data.x + data.z))
    for table in (pylm.confint(fit), pylm.vcov(fit), lmtest.coeftest(fit).table):
        assert table.loc["both"].isna().all()
    for question in (
        lambda: car.linearHypothesis(fit, "both = 0", singular_ok=True),
        lambda: car.deltaMethod(fit, "both / x", singular_ok=True),
        lambda: lmtest.waldtest(fit, "both"),
        lambda: pylm.drop1(fit, test="F"),
    ):
        with contextlib.suppress(PylmError):
            assert not (numbers(question(), f"{P_VALUE}|{LIMIT}") != 1).any()


@pytest.mark.parametrize("kind", ["lm", "glm", "HC2", "CR2"])
def test_no_test_without_residual_degrees_of_freedom(kind):
    data = study(3).dropna()
    fit = KINDS[kind](FORMULA, pd.concat([data.groupby("g").head(1), data.tail(2)]))
    assert fit.df_residual == 0
    questions = TESTS | {"Chisq": lambda fit: lmtest.waldtest(fit, "x", vcov=sandwich.sandwich, test="Chisq")}
    questions["anova"] = lambda fit: pylm.anova(fit).table.filter(like="Pr")
    questions["glance"] = lambda fit: pylm.broom.glance(fit).filter(["statistic", "p.value"])
    found = answers(fit, questions, f"{P_VALUE}|{LIMIT}")
    numbered = {name for name, own in found.items() if isinstance(own, np.ndarray) and np.isfinite(own).any()}
    assert numbered <= {"step", "stepAIC", "influence_measures"}  # terms kept, and hat values


@pytest.mark.parametrize("kind", ["lm", "glm"])
def test_a_row_with_a_coefficient_to_itself_has_no_diagnostics(kind):
    fit = KINDS[kind]("y ~ x + g + I(z == max(z))", data := study(4))
    for measure in (pylm.rstandard, pylm.rstudent, pylm.cooks_distance, pylm.dffits, pylm.covratio):
        assert measure(fit).index[~np.isfinite(measure(fit))].tolist() == [data.z.idxmax()]


def test_a_coefficient_without_a_finite_estimate_has_no_robust_error():
    data = study(4)
    fit = pylm.glm("y * (g != 'c') ~ x + g", "poisson", data)
    assert fit.separated == ["gc"]
    for covariance in (
        sandwich.vcovHC,
        sandwich.sandwich,
        sandwich.NeweyWest,
        sandwich.vcovCL(fit, "~ firm"),
    ):
        p_values = lmtest.coeftest(fit, covariance)["Pr(>|z|)"]
        assert p_values.index[p_values.isna()].tolist() == ["gc"]
        with pytest.raises(PylmError, match="separated"):
            lmtest.waldtest(fit, "g", vcov=covariance)


# 3. In least squares, the unit of the weights, an aliased column, and whether an offset is taken off the
# response beforehand change no test and no interval.

SAME_MODELS = {
    "large weights": (FORMULA, {"weights": "1e9 * w"}),
    "small weights": (FORMULA, {"weights": "w / 1e9"}),
    "aliased last": ("y ~ x + g + z + I(x - 2 * z)", {}),
    "aliased early": ("y ~ x + I(2 * x) + g + z", {}),
    "aliased first": ("y ~ I(0 * x) + x + g + z", {}),
    "offset": ("I(y + 3 * o) ~ x + g + z + offset(3 * o)", {}),
}
# These ask whether something changes with the fitted mean, of which an offset is a part.
AGAINST_FITTED_VALUES = ["ncvTest", "residualPlots"]


@pytest.mark.parametrize(
    ("seed", "kind", "is_large"), [(0, "lm", False), (1, "lm", True), (2, "HC2", False), (3, "CR2", True)]
)
def test_other_spellings_of_a_model_change_no_test(seed, kind, is_large, monkeypatch):
    if is_large:
        as_large(monkeypatch)
    data, columns = study(seed, 40 + 7 * seed), f"{P_VALUE}|{LIMIT}"
    plain = answers(KINDS[kind](FORMULA, data, weights="w"), TESTS, columns)
    for change, (formula, arguments) in SAME_MODELS.items():
        fit = KINDS[kind](formula, data, **{"weights": "w"} | arguments)
        wrong, refused = differences(answers(fit, TESTS, columns), plain)
        assert set(wrong) <= set(AGAINST_FITTED_VALUES if change == "offset" else []), change
        assert all("aliased" in change and "aliased" in why for why in refused.values()), change


# 4. Coefficients are found by position inside pylm. What a user labels is matched by label.


@pytest.mark.parametrize("kind", ["lm", "glm", "CR2"])
def test_coefficients_that_share_a_name(kind):
    fit = KINDS[kind]("y ~ x + g + gb", study(0).rename(columns={"z": "gb"}), weights="w")
    assert list(coef(fit).index).count("gb") == 2
    assert differences(answers(fit, EVERYTHING), expected(kind)) == ([], {})
    for question in (lambda: car.linearHypothesis(fit, "gb = 0"), lambda: car.deltaMethod(fit, "gb / x")):
        with pytest.raises(PylmError, match="gb"):
            question()


def test_a_part_of_a_covariance_serves_the_coefficients_that_it_names():
    fit = lm(FORMULA, study(0))
    whole = sandwich.vcovHC(fit)
    part = lmtest.coeftest(fit, whole.loc[["z", "x"], ["x", "z"]]).table
    np.testing.assert_allclose(part, lmtest.coeftest(fit, whole).table.loc[["x", "z"]])
    with pytest.raises(PylmError, match="another model"):
        lmtest.coeftest(fit, sandwich.vcovHC(update(fit, ". ~ . - g")))


def labelled_inputs(kind, arranged):
    """Results from everything that a user can label, after `arranged` has had each of those things."""
    data, fit = study(5), KINDS[kind]
    data.index = [f"row {number}" for number in range(len(data))]
    plain = fit(FORMULA, data)
    names = coef(plain).index
    covariance = arranged(arranged(pylm.vcov(plain) + np.diag(np.arange(6) / 50)).T)
    hypothesis = pd.DataFrame([[0, 1, 2, 0, -1, 0]], columns=names)
    coding = pd.DataFrame(np.vander([1.0, 2, 4, 7], 4)[:, :3], index=list("abcd"))
    shares = pd.Series([4, 3, 2, 1], list("abcd"))
    return {
        "weights": lambda _: coef(fit(FORMULA, data, weights=arranged(data.w))),
        "subset": lambda _: coef(fit(FORMULA, data, subset=arranged(data.o < 1))),
        "offset": lambda _: coef(update(plain, offset=arranged(data.o))),
        "contrasts": lambda _: coef(update(plain, contrasts={"g": arranged(coding)})),
        "clusters": lambda _: pylm.vcov(KINDS["HC2"](FORMULA, data, clusters=arranged(data.firm))),
        "newdata": lambda _: predict(plain, arranged(arranged(data).T).T.infer_objects()).sort_index(),
        "new weights": lambda _: predict(plain, data, interval="prediction", weights=arranged(data.w + 1)),
        "pred_var": lambda _: predict(plain, data, interval="prediction", pred_var=arranged(data.w)),
        "coeftest": lambda _: lmtest.coeftest(plain, covariance),
        "waldtest": lambda _: lmtest.waldtest(plain, "g", vcov=covariance),
        "Anova": lambda _: car.Anova(plain, vcov_=covariance),
        "linearHypothesis": lambda _: car.linearHypothesis(plain, arranged(hypothesis.T).T, vcov_=covariance),
        "named hypothesis": lambda _: car.linearHypothesis(plain, arranged(hypothesis.iloc[0])),
        "deltaMethod": lambda _: car.deltaMethod(arranged(coef(plain)), "x / gb", covariance),
        "vcovCL": lambda _: sandwich.vcovCL(plain, arranged(data[["firm", "g"]])),
        "NeweyWest": lambda _: sandwich.NeweyWest(plain, 2, order_by=arranged(data.o)),
        "omega": lambda _: sandwich.vcovHC(plain, omega=arranged(data.dropna().w)),
        "bread": lambda _: sandwich.sandwich(plain, arranged(arranged(sandwich.bread(plain)).T)),
        "meat": lambda _: sandwich.sandwich(plain, meat_=arranged(arranged(sandwich.meat(plain)).T)),
        "dwtest": lambda _: lmtest.dwtest(plain, order_by=arranged(data.o)),
        "bptest": lambda _: lmtest.bptest(plain, "~ o", data=arranged(data)),
        "outlier labels": lambda _: car.outlierTest(
            plain, labels=arranged(data.dropna().o)
        ).table.index.astype(float),
        "emmeans": lambda _: emmeans(fit("y ~ g + factor(firm)", data), "firm", weights=arranged(shares)),
        "augment": lambda _: pylm.broom.augment(plain, data=arranged(data)).sort_index(),
        "stargazer": lambda _: figures(pylm.stargazer(plain, type="text", se=[arranged(coef(plain).abs())])),
        "cv_glm": lambda _: pylm.boot.cv_glm(arranged(data.dropna()), plain).delta,
        "cost": lambda _: pylm.learn.cost(plain, arranged(coef(plain) + 1)),
        "start": lambda _: coef(update(plain, start=arranged(coef(plain) * 0.9), maxit=1)),
    }


def figures(text):
    return [float(found) for found in re.findall(r"\d+\.\d+", str(text))]


@pytest.mark.parametrize("kind", ["lm", "glm", "HC2"])
def test_labels_in_another_order(kind):
    in_order = answers(None, labelled_inputs(kind, lambda labelled: labelled))
    shuffled = answers(None, labelled_inputs(kind, lambda labelled: labelled.sample(frac=1, random_state=3)))
    wrong, refused = differences(shuffled, in_order)
    assert not wrong and refused.keys() <= {"start"}


# 5. Input that has two sensible readings with different results is refused.

TWO_READINGS = {
    "negative positions": lambda fit, d: fit(FORMULA, d, subset=[-3, -9]),
    "zeros and ones": lambda fit, d: fit(FORMULA, d, subset=(d.z > 0).to_numpy().astype(int)),
    "a random effect": lambda fit, d: fit("y ~ x + (1 | firm)", d),
    "fixed effects": lambda fit, d: fit("y ~ x | firm", d),
    "a shuffled variable": lambda fit, d: fit("y ~ s", d, env={"s": d.z.sample(frac=1, random_state=1)}),
    "shuffled groups": lambda fit, d: car.leveneTest(d.y, d.g.sample(frac=1, random_state=1)),
    "weights of other rows": lambda fit, d: fit(FORMULA, d, weights=d.w.set_axis(d.index + 1)),
    "two columns of one name": lambda fit, d: fit("y ~ x", d.rename(columns={"z": "x"})),
    "a short vector": lambda fit, d: fit("y ~ I(z * c(1, 2, 3, 4, 5))", d),
    "numbers for a factor": lambda fit, d: predict(fit(FORMULA, d), d.assign(g=1)),
    "text for numbers": lambda fit, d: predict(fit(FORMULA, d), d.assign(z="1")),
    "a variable left out": lambda fit, d: predict(fit("y ~ x + s", d, env={"s": d.z}), d[["x"]][::-1]),
    "other rows": lambda fit, d: lmtest.waldtest(fit(FORMULA, d[10:]), fit("y ~ x", d[9:-1])),
    "other weights": lambda fit, d: lmtest.waldtest(fit(FORMULA, d), fit("y ~ x", d, weights="w + 1")),
    "not nested": lambda fit, d: lmtest.waldtest(fit(FORMULA, d), fit("y ~ x + o", d)),
    "a smaller model's covariance": lambda fit, d: lmtest.coeftest(
        fit(FORMULA, d), pylm.vcov(fit("y ~ x", d))
    ),
    "another's covariance": lambda fit, d: lmtest.coeftest(fit("y ~ x", d), pylm.vcov(fit("y ~ z", d))),
}


@pytest.mark.parametrize("case", TWO_READINGS)
def test_two_readings_are_refused(case):
    for kind in ("lm", "glm", "HC2"):
        with pytest.raises(PylmError):
            TWO_READINGS[case](KINDS[kind], study(6))


# 6. The same rows give the same result from memory, one file, many files and Dask.

# On the slowest routes, one of each family of results.
FEW = ["summary", "confidence", "terms", "cooks_distance", "vcovCL", "NeweyWest", "Anova", "pairs", "add1"]


@pytest.mark.parametrize(
    ("kind", "path", "names"),
    [
        *((kind, "large", EVERYTHING) for kind in ("lm", "glm", "HC2", "CR2")),
        ("nb", "large", FEW),
        *((kind, path, EVERYTHING) for kind in ("lm", "CR2") for path in ("file", "files")),
        *((kind, "dask", FEW) for kind in ("lm", "CR2")),
        *(("glm", path, FEW[:5]) for path in ("file", "files", "dask")),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_the_route_changes_no_result(kind, path, names, tmp_path, monkeypatch):
    wanted = {name: expected(kind)[name] for name in names}
    if path == "file":
        study(0).to_csv(data := tmp_path / "study.csv", index=False, na_rep="NA")
        choose_sizes(monkeypatch, chunk_rows=20, most_cells_in_memory=-1)
    else:
        data = routed(path, study(0), tmp_path, monkeypatch)
    fit = KINDS[kind](FORMULA, data, weights="w")
    assert differences(answers(fit, {name: EVERYTHING[name] for name in names}), wanted) == ([], {})


# 7. A result never mixes two states of the data.


def overwrite(values):
    np.copyto(values, values[::-1].copy())


CHANGES = {
    "arrays": lambda frame, arrays: [overwrite(arrays[name]) for name in ("y", "x", "w")],
    "cells": lambda frame, arrays: frame.loc.__setitem__((slice(10, 30), ["y", "z", "spare", "firm"]), 2),
    "columns": lambda frame, arrays: frame.__setitem__(
        ["g", "firm", "w"], frame[["g", "firm", "w"]][::-1].to_numpy()
    ),
    "labels": lambda frame, arrays: setattr(frame, "index", frame.index[::-1]),
    "rows": lambda frame, arrays: frame.loc.__setitem__(99, frame.loc[0]),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", ["lm", "glm", "CR2"])
def test_changed_data_leaves_results_right_or_refused(kind, change, monkeypatch):
    wanted = expected(kind)
    choose_sizes(monkeypatch, most_copied_rows=0)
    arrays = {name: column.to_numpy().copy() for name, column in study(0).items()}
    fit = KINDS[kind](FORMULA, frame := pd.DataFrame(arrays, copy=False), weights="w")
    CHANGES[change](frame, arrays)
    wrong, refused = differences(answers(fit, EVERYTHING), wanted)
    assert not wrong and all("changed" in why for why in refused.values())


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_a_column_gained_after_sorting_is_not_paired_with_the_old_rows():
    fit = lm(FORMULA, data := study(0))
    data["early"] = data.spare
    np.testing.assert_allclose(coef(update(fit, ". ~ . + early")), coef(update(fit, ". ~ . + spare")))
    data.sort_values("z", inplace=True, ignore_index=True)
    data["late"] = data.spare
    for question in (lambda: update(fit, ". ~ . + late"), lambda: sandwich.vcovCL(fit, "~ late > 0")):
        with pytest.raises(PylmError, match="late"):
            question()


@pytest.mark.parametrize("kind", ["lm", "glm", "CR2"])
def test_changed_variables_leave_results_as_they_were(kind):
    data = study(0)
    variables = {name: data.pop(name).to_numpy().copy() for name in ("z", "w")}
    fit = KINDS[kind](FORMULA, data, weights=variables["w"], env=variables)
    for values in variables.values():
        overwrite(values)
    assert differences(answers(fit, EVERYTHING), expected(kind))[0] == []


@pytest.mark.parametrize("is_kept", [True, False])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_changed_file_leaves_results_right_or_refused(suffix, is_kept, tmp_path, monkeypatch):
    wanted, data, path = expected("lm"), study(0), tmp_path / f"study.{suffix}"
    choose_sizes(monkeypatch, most_cells_in_memory=10_000 if is_kept else -1)
    getattr(data, f"to_{suffix}")(path, index=False)
    fit = lm(FORMULA, path, weights="w")
    getattr(data[::-1], f"to_{suffix}")(path, index=False)
    wrong, refused = differences(answers(fit, EVERYTHING), wanted)
    assert not wrong and all("changed" in why for why in refused.values())


def spoil(result):
    """Write zeros over a result's numbers, if it lets us."""
    with contextlib.suppress(ValueError, TypeError):
        if isinstance(result, pd.Series | pd.DataFrame):
            result.iloc[:] = 0
        elif isinstance(result, np.ndarray):
            result[...] = 0


@pytest.mark.parametrize("kind", ["lm", "glm", "CR2"])
def test_changing_a_result_does_not_change_the_fit(kind):
    fit = KINDS[kind](FORMULA, study(0), weights="w")
    for thing in (fit, pylm.summary(fit)):
        for name in dir(thing):
            spoil(None if name.startswith("_") else getattr(thing, name))
    for question in [*EVERYTHING.values(), pylm.hatvalues, pylm.residuals, pylm.fitted, predict]:
        with contextlib.suppress(PylmError):
            spoil(question(fit))
    assert differences(answers(fit, EVERYTHING), expected(kind)) == ([], {})
