"""What R would fit from a saved frame, pylm fits, by whichever way the frame comes."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from rpy2 import robjects

from pylm import PylmError, PylmWarning, lm, load, predict, read, readRDS
from pylm.r import crosscheck, from_r, to_r
from tests.support import assert_numbers, r, r_frame, r_strings

pytestmark = pytest.mark.filterwarnings("error")

THREE = 'factor(rep(c("b", "c", "a"), 4), c("b", "c", "a"))'
HOUR = 'as.numeric(format(v, "%H"))'
COLUMNS = {
    "named contrasts": (f"C({THREE}, sum)", "v * x"),
    "contrast matrix": (f"C({THREE}, contr.helmert)", "v"),
    "another base": (f"C({THREE}, contr.treatment, base = 2)", "v"),
    "fewer contrasts": (f"C({THREE}, cbind(slope = c(-1, 0, 2)), 1)", "v"),
    "ordered": (f"C(as.ordered({THREE}), treatment)", "v"),
    "contrasts kept": (f"C({THREE}, sum)", "as.factor(v)"),
    "contrasts lost to factor": (f"C({THREE}, sum)", "factor(v)"),
    "contrasts lost to relevel": (f"C({THREE}, contr.sum)", 'relevel(v, "a")'),
    "contrasts lost to droplevels": (f"C({THREE}, sum)", "droplevels(v)"),
    "NA level": ('addNA(factor(rep(c("a", NA, "z"), 4)))', "v + I(x * is.na(v))"),
    "deferred strings": ("as.character(rep(c(100000L, 150000L), 6))", "v"),
    "fractional dates": ('as.Date("2024-01-01") + c(NA, 2:12 * 0.6)', "v"),
    "infinite dates": ('as.Date("2024-01-01") + c(Inf, -Inf, NA, 4:12)', "ifelse(is.finite(v), v, 19700)"),
    "infinite times": ('.POSIXct(c(Inf, -Inf, NA, 4:12), "UTC")', "ifelse(is.finite(v), v, 0)"),
    "POSIX zone": ('as.POSIXct("2024-03-04 20:00", tz = "GMT+2") + 1:12 * 3600', HOUR),
    "POSIX zone with minutes": ('as.POSIXct("2024-03-04 20:00", tz = "IST-5:30") + 1:12 * 2000', HOUR),
    "unknown zone": ('.POSIXct(1:12 * 9000, "Nowhere")', HOUR),
    "durations": ('as.difftime(c(1:11 / 4, NA), units = "weeks")', "v"),
    "SPSS codes": ("haven::labelled_spss(c(1:9, 91, 95, 99), na_values = 99, na_range = c(90, 95))", "v"),
}


@pytest.fixture
def routes(tmp_path):
    def frames(column):
        r(f"""set.seed(1); d <- data.frame(y = rnorm(12), x = rnorm(12)); d$v <- {column}
              saveRDS(d, "{tmp_path}/d.rds"); save(d, file = "{tmp_path}/d.RData")""")
        saved = tmp_path / "d.rds"
        return [readRDS(saved), read(saved), load(tmp_path / "d.RData")["d"], from_r(r("d")), saved]

    return frames


@pytest.mark.parametrize("case", COLUMNS)
def test_the_fit_is_that_of_r(routes, case):
    column, terms = COLUMNS[case]
    frames = routes(column)
    for d in [*frames, pickle.loads(pickle.dumps(frames[0])), from_r(to_r(frames[0]))]:
        fit = lm(f"y ~ {terms}", d)
        assert_numbers(fit.coefficients, f"coef(lm(y ~ {terms}, d))", rtol=1e-7)
        assert_numbers(fit.residuals, f"residuals(lm(y ~ {terms}, d))", rtol=1e-7)
    d = frames[0]
    fit = lm(f"y ~ {terms}", d[d.x > -1.5].iloc[::-1])
    assert_numbers(fit.coefficients, f"coef(lm(y ~ {terms}, d[d$x > -1.5, ]))", rtol=1e-7)
    np.testing.assert_allclose(predict(fit, d.loc[fit.fitted_values.index]), fit.fitted_values, atol=1e-9)


@pytest.mark.parametrize("case", ["named contrasts", "fewer contrasts", "fractional dates", "SPSS codes"])
def test_crosscheck_gives_r_the_meaning(routes, case):
    column, terms = COLUMNS[case]
    report = crosscheck(lm(f"y ~ {terms}", routes(column)[-1]))
    own = r(f"capture.output(print(summary(lm(y ~ {terms}, d))))")
    assert report.ok and report.r_printout.endswith("\n".join(own[list(own).index("Coefficients:") :]))


def test_contrasts_go_with_the_column(routes):
    d = routes(f"C({THREE}, sum)")[0]
    other = pd.DataFrame({"x": d.x, "z": 1})
    for changed in (d.merge(other), pd.concat([d, d]), d.query("x > -2"), {"y": d.y, "v": d.v}):
        assert list(lm("y ~ v", changed).coefficients.index) == ["(Intercept)", "v1", "v2"]
    assert list(lm("d$y ~ d$v").coefficients.index) == ["(Intercept)", "d$v1", "d$v2"]
    assert list(lm("y ~ w", d.rename(columns={"v": "w"})).coefficients.index) == ["(Intercept)", "w1", "w2"]
    assert "vb" in lm("y ~ v", d, contrasts={"v": "contr.SAS"}).coefficients
    assert "vb" in lm("y ~ v", d.assign(v=d.v.cat.reorder_categories(["a", "b", "c"]))).coefficients
    with pytest.warns(PylmWarning, match="contrasts dropped"):
        assert list(lm("y ~ v", d[d.v != "a"]).coefficients.index) == ["(Intercept)", "vc"]
    assert list(d.groupby("v", observed=True).size().index) == ["b", "c", "a"]


def test_a_level_that_is_na_beside_one_named_na(routes):
    d = routes('factor(rep(c("NA", NA, "a"), 4), exclude = NULL)')[0]
    assert list(d.v.cat.categories) == ["a", "NA", "<NA>"]
    robjects.globalenv["sent"] = to_r(d)
    assert r("identical(sent, d)")[0]


def test_missing_codes_among_text(routes):
    d = routes('haven::labelled_spss(rep(c("a", "b", "?"), 4), na_values = "?")')[0]
    assert d.v.isna().tolist() == [False, False, True] * 4


def test_new_durations_take_the_fitted_unit(routes):
    fit = lm("y ~ v", routes('as.difftime(1:12, units = "weeks")')[0])
    for new in (
        {"v": pd.to_timedelta([14], "D")},
        from_r(r("data.frame(v = as.difftime(14, units = 'days'))")),
    ):
        np.testing.assert_allclose(predict(fit, new), fit.fitted_values[2])


def test_odd_dates_are_still_dates(routes):
    d = routes('as.Date("2024-01-01") + c(Inf, 0.5, 1:10)')[0]
    assert d.v.tolist()[:2] == [datetime.date.max, datetime.date(2024, 1, 1)]
    assert (d.v > datetime.date(2024, 1, 10)).sum() == 2


@pytest.mark.parametrize("zone", ["Europe/Paris", "GMT+2", "UTC"])
def test_clock_times(routes, zone):
    times = f'.POSIXct(1729985400.5 + c(NA, 1:11) * 1800, "{zone}")'  # Paris repeats an hour in these
    for d in routes(f"{{v <- as.POSIXlt({times}); v$mon[12] <- 14L; v$isdst[12] <- -1L; v}}")[:4]:
        assert_numbers([np.nan, *(time.timestamp() for time in d.v[1:])], "as.numeric(d$v)", rtol=1e-15)
        assert [time.hour for time in d.v[1:]] == list(r("d$v$hour[-1]"))


def test_times_without_a_zone_are_local(routes, monkeypatch):
    path = routes('.POSIXct(1:12 * 3600, "")')[-1]
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert readRDS(path).v.dt.hour.tolist() == list(range(10, 22))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ('.POSIXct(1:12, "CET-1CEST,M3.5.0,M10.5.0/3")', "rules of its own"),
        ('.POSIXct(1:12 * 1e15, "UTC")', "too far off"),
        (f"`contrasts<-`({THREE}, value = contr.sum(3, sparse = TRUE))", "sparse matrix"),
        ("array(1:48, c(12, 2, 2))", "more than two dimensions"),
    ],
)
def test_what_cannot_be_held_is_refused(routes, tmp_path, column, message):
    with pytest.raises(PylmError, match=f"Column 'v'.*{message}"):
        routes(column)
    assert len(lm("y ~ x", tmp_path / "d.rds").residuals) == 12


def test_matrix_columns_are_bounded_in_total():
    with pytest.raises(PylmError, match="which is the limit"):
        from_r(r("local({d <- cars[0, ]; d$a <- d$b <- matrix(0, 0, 60000); d})"))


def test_contrasts_that_pylm_lacks_are_refused_when_used(routes):
    d = routes(f'`contrasts<-`({THREE}, value = "contr.Sum")')[0]
    with pytest.raises(PylmError, match=r"contr\.Sum"):
        lm("y ~ v", d)


def test_every_data_frame_of_three_packages(tmp_path):
    r("""frames <- Filter(is.data.frame, unlist(recursive = FALSE, lapply(c("datasets", "MASS", "carData"),
             function(package) as.list(if (package == "datasets") as.environment("package:datasets")
                                       else getNamespaceInfo(package, "lazydata")))))""")
    names = r_strings("names(frames)")
    assert len(names) > 170
    for number, name in enumerate(names, 1):
        r(f'saveRDS(d <- frames[[{number}]], "{tmp_path}/d.rds")')
        found = readRDS(tmp_path / "d.rds")
        r("columns <- lapply(d, function(x) if (is.object(x) && is.numeric(x)) as.vector(x) else x)")
        expected = r_frame("data.frame(columns, check.names = FALSE, row.names = rownames(d))")
        assert list(map(str, found.index)) == list(expected.index), name
        assert list(found.columns) == list(expected.columns), name
        for (label, column), (_, wanted) in zip(found.items(), expected.items(), strict=True):
            column = column.dt.tz_convert(None) if isinstance(column.dtype, pd.DatetimeTZDtype) else column
            both = [own.astype(object).where(own.notna(), None).tolist() for own in (column, wanted)]
            assert both[0] == both[1], (name, label)
            assert column.dtype.kind == wanted.dtype.kind or column.dtype == "date32[pyarrow]", (name, label)
            assert wanted.dtype != "category" or list(column.cat.categories) == list(wanted.cat.categories)
            assert wanted.dtype != "category" or column.cat.ordered == wanted.cat.ordered
