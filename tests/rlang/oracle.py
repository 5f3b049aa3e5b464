"""One expression evaluated in R and in pylm on the same columns, described so that the two compare."""

import warnings
from typing import NamedTuple

import numpy as np
import pytest

from pylm.errors import PylmError, PylmWarning
from pylm.rlang.evaluate import Evaluator
from pylm.rlang.parse import parse
from pylm.rlang.values import Factor, Numeric, Record
from pylm.sources.frames import Table
from pylm.sources.scope import Captured, Variables
from tests.support import r, r_frame, rinterface

COLUMNS = r_frame("""
    .columns <- data.frame(
        x = c(-2.5, 0, 0.15, NA, 1, 2.5, 7, 1e5),
        p = c(0.1, 0.25, 0.5, 0.9, 1.5, 2, 3.75, 12),
        i = c(3L, -1L, 0L, 2L, NA, 7L, 3L, 100000L),
        k = c(2L, 1L, 3L, 1L, 2L, 2L, 8L, 3L),
        l = c(TRUE, FALSE, NA, TRUE, TRUE, FALSE, FALSE, TRUE),
        b = c(TRUE, TRUE, FALSE, FALSE, TRUE, FALSE, TRUE, FALSE),
        s = c("b", "A", "a b", "", NA, "B", "été", "b"),
        n = c("1", " 2.5 ", "1e3", "0x1A", "NA", NA, "-Inf", "TRUE"),
        f = factor(c("lo", "hi", NA, "mid", "lo", "hi", "hi", "lo"), c("lo", "none", "mid", "hi")),
        g = factor(c("u", "v", "w", "u", "v", "w", "u", "u")),
        o = ordered(c("S", "L", "M", "M", NA, "S", "L", "S"), c("S", "M", "L")),
        day = as.Date("2020-02-27") + c(0, 1, 2, NA, 40, 400, -20000, 1),
        time = as.POSIXct("2021-03-04", tz = "UTC") + c(0, 60, 3601, 86400, NA, 1e7, -1e8, 60)
    )
    .columns
""")
r(".columns <- c(.columns, list(whole = .columns[c('p', 'k', 'x')]))")
_SURROUNDINGS = {"whole": Table.of(COLUMNS[["p", "k", "x"]]).as_record()}
_describe = r("""function(text) {
    warned <- FALSE
    value <- tryCatch(
        withCallingHandlers(eval(str2lang(text), .columns), warning = function(w) {
            warned <<- TRUE
            invokeRestart("muffleWarning")
        }),
        error = identity
    )
    if (inherits(value, "error") || is.list(value) || length(value) > 1e4) return(list("refused"))
    classes <- intersect(class(value), c("ordered", "factor", "Date", "POSIXct", "difftime"))
    list(
        c(classes, typeof(value))[1],
        if (is.character(value)) as.vector(value) else as.double(unclass(value)),
        as.character(if (is.factor(value)) levels(value) else if (is.matrix(value)) colnames(value)),
        as.integer(if (is.matrix(value)) dim(value)),
        warned
    )
}""")


class Outcome(NamedTuple):
    kind: str
    values: list | None = None
    labels: list | None = None  # levels, or the names of a matrix's columns
    shape: tuple = ()
    warned: bool = False


def _strings(vector):
    return [None if item is rinterface.NA_Character else item for item in vector]


def in_r(text):
    (kind,), *rest = _describe(text)
    if not rest:
        return Outcome(kind)
    values, labels, shape, (warned,) = rest
    values = _strings(values) if kind == "character" else list(values)
    return Outcome(kind, values, _strings(labels), tuple(shape), bool(warned))


def evaluate(text):
    return Evaluator(Variables(Table.of(COLUMNS), Captured(dict(_SURROUNDINGS)))).evaluate(parse(text))


def in_pylm(text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("error")
        warnings.simplefilter("always", PylmWarning)
        try:
            value = evaluate(text)
        except PylmError:
            return Outcome("refused")
    warned = bool(caught)
    if isinstance(value, Record):
        return Outcome("refused")
    if isinstance(value, Numeric):
        shape = value.stored.shape if value.stored.ndim == 2 else ()
        values = value.values.ravel(order="F").tolist()
        return Outcome(value.kind, values, list(value.column_names or ()), shape, warned)
    if isinstance(value, Factor):
        codes = np.where(value.codes < 0, np.nan, value.codes + 1.0).tolist()
        return Outcome("ordered" if value.ordered else "factor", codes, list(value.levels), (), warned)
    if value is None:
        return Outcome("NULL", [], [], (), warned)
    return Outcome("character", value.strings().tolist(), [], (), warned)


def agree(got, expected):
    if expected.kind not in ("character", "refused"):
        close = pytest.approx(expected.values, rel=1e-12, abs=1e-13, nan_ok=True)
        return got.values == close and got._replace(values=None) == expected._replace(values=None)
    return got == expected


def differences(texts):
    """The expressions on which pylm and R disagree, each with both outcomes."""
    outcomes = ((text, in_pylm(text), in_r(text)) for text in texts)
    return [(text, got, expected) for text, got, expected in outcomes if not agree(got, expected)]


def cases(table):
    """The expressions of a table, which are parted by line ends or by semicolons between spaces."""
    return [text.strip() for line in table.splitlines() for text in line.split(" ; ") if text.strip()]
