import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rpy2.rinterface import evalr

from pylm import PylmError, PylmWarning, load, read, readRDS
from pylm.rfiles.objects import Kind
from pylm.rfiles.parse import parse
from tests.support import r, r_strings

LAYOUTS = ["version = 3", "version = 2", "xdr = FALSE", "ascii = TRUE", "ascii = NA"]
ROOM = 2**28


def serialized(code, layout="version = 3"):
    return np.asarray(evalr(f"serialize({{{code}}}, NULL, {layout})")).tobytes()


def parsed(code, layout="version = 3"):
    return parse(serialized(code, layout), ROOM)[""]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_vectors(layout):
    numbers, whole, roots, raw, words = parsed(
        r"""list(c(0.125, NA, NaN, -Inf), 5:3, 1 - 2i, as.raw(c(1, 255)),
                 c("a b\n\"\\\t?'", NA, "", "NA", "\u6771", iconv("\u00e9", "UTF-8", "latin1")))""",
        layout,
    ).value
    np.testing.assert_array_equal(numbers.value, [0.125, np.nan, np.nan, -np.inf])
    assert [item.value.tolist() for item in (whole, roots, raw)] == [[5, 4, 3], [1 - 2j], [1, 255]]
    assert words.strings == ["a b\n\"\\\t?'", None, "", "NA", "東", "é"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_follows_any_kind_of_object(layout):
    """The names at the end are references, which only a true count of all before them resolves."""
    code = """
        marked <- quote(h(1)); attr(marked, "z") <- 2L
        inner <- (function(x, y, ...) { y; environment() })(1 + 2, 3 + 4, 5)
        list(sum, `if`, lm, compiler::compile(call("k", marked)),
             compiler::cmpfun(function(x, y = 2) function(z) x), inner, inner, new("externalptr"),
             rlang::new_weakref(inner), getClass("numeric"), expression(a + b),
             asNamespace("stats"), baseenv(), emptyenv(), .BaseNamespaceEnv, as.environment("package:stats"),
             alist(a = ), quote(last(first)), quote(first(last)))"""
    *_, call = parsed(code, layout).value
    assert [part.value for part in call.value] == ["first", "last"]


@pytest.mark.parametrize(
    "numbers",
    ["c(100000L, NA, -150000L)", "c(1e5, 0.1 + 0.2, NA, NaN, -Inf, 1 / 3, 1e-5, 1e15, 123456.7)", "1:3"],
)
@pytest.mark.parametrize("scipen", [0, 10])
def test_deferred_strings(numbers, scipen):
    r(f"local({{old <- options(scipen = {scipen}); .text <<- as.character({numbers}); options(old)}})")
    content = serialized(".text")
    assert b"deferred_string" in content
    assert parse(content, ROOM)[""].strings == r_strings(".text")


def test_a_file_cut_anywhere_is_refused():
    for layout in ("version = 3", "ascii = TRUE"):
        content = serialized("list(a = 1:3, b = c('x', 'yz'), c = y ~ log(x), d = 'end')", layout)
        for size in range(len(content)):
            with pytest.raises(PylmError):
                parse(content[:size], ROOM)


def test_damage_is_an_error_of_pylm(tmp_path):
    content, rng = serialized("transform(head(iris, 3), t = Sys.time(), n = 1:3)"), np.random.default_rng(1)
    n_refused = 0
    for _ in range(200):
        damaged = bytearray(content)
        damaged[rng.integers(len(content))] = rng.choice([0, 1, 2, 13, 19, 127, 238, 255])
        (tmp_path / "d.rds").write_bytes(damaged)
        try:
            read(tmp_path / "d.rds")
        except PylmError:
            n_refused += 1
    assert 50 < n_refused < 200


def test_size_is_bounded_in_total():
    kinds = [item.kind for item in parse(serialized("rep(list(1:1000), 5)"), 20_000)[""].value]
    assert kinds == [Kind.INTEGER] * 2 + [Kind.COMPACT] * 3
    assert parse(serialized("as.character(1:1000)"), 20_000)[""].kind == Kind.COMPACT
    with pytest.raises(PylmError, match="the limit"):
        parse(serialized("rep(list(1), 1000)"), 20_000)


def test_depth_is_bounded():
    one_list = np.array([Kind.LIST, 1], ">i4").tobytes()
    with pytest.raises(PylmError, match="nested more than"):
        parse(serialized("NULL")[:-4] + one_list * 100_001, ROOM)


def test_other_objects_do_not_spoil_a_workspace(tmp_path):
    r(f"""local({{
        d <- cars; huge <- 1:2e9; mixed <- lme4::lmer(mpg ~ wt + (1 | cyl), mtcars)
        picture <- ggplot2::ggplot(d, ggplot2::aes(speed, dist)) + ggplot2::geom_point()
        save(huge, mixed, picture, d, file = "{tmp_path}/w.RData", compress = FALSE)}})""")
    with pytest.warns(PylmWarning, match="left out") as caught:
        assert list(load(tmp_path / "w.RData")) == ["d"]
    assert len(caught) == 3 and "the limit" in str(caught[0].message) and "lmerMod" in str(caught[1].message)


def test_reading_changes_no_global_state(tmp_path, monkeypatch):
    r(f"saveRDS(list(cars, 1:3), '{tmp_path}/d.rds')")
    readRDS(tmp_path / "d.rds")
    monkeypatch.delattr(sys, "setrecursionlimit")
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert all(len(found[0]) == 50 for found in pool.map(readRDS, [tmp_path / "d.rds"] * 40))
    assert warnings.filters == filters
    assert parsed("as.formula(paste('y ~', paste0('x', 1:5000, collapse = '+')))").kind == Kind.CALL


@pytest.mark.parametrize("member", ["NULL", "1L"])
def test_a_list_of_very_many_small_members_is_refused(member):
    with pytest.raises(PylmError, match="would take more than 1 MB"):
        parse(serialized(f"rep(list({member}), 10000)"), 2**20)


def test_a_repeated_level_is_one_level(tmp_path):
    code = 'data.frame(g = structure(c(3L, 2L, NA, 1L), levels = c("b", "a", "b"), class = "factor"))'
    (tmp_path / "d.rds").write_bytes(serialized(code))
    column = read(tmp_path / "d.rds")["g"]
    assert list(column.cat.categories) == r_strings(f"levels(factor({code}$g))")
    assert column.cat.codes.tolist() == [0, 1, -1, 0]
