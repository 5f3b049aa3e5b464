"""Functions and their arguments, against R: values, types, levels, column names, warnings and refusals."""

import re

import pytest

from pylm.errors import FormulaError
from pylm.rlang.registry import FUNCTIONS
from tests.rlang.oracle import cases, differences, evaluate

TABLES = {
    "maths": """
        log(p, 10) ; log(p, base = 2) ; log(p, 3) ; log(b = 3, x = p) ; logb(p, 5) ; log(p, k + 1)
        log(x, 2) ; log(p, -1) ; log(p, 1) ; log(p, NA) ; log() ; log(p, 2, 3) ; log(p, foo = 2)
        base::log(p) ; atan2(x, i) ; round(x, 1) ; round(x, -1) ; round(p * 100, -1) ; round(i, -1)
        round(x, 0.6) ; round(x, Inf) ; round(c(0.285, 2.675, 1.005, 0.5, 1.5), 2) ; round(day - day[1])
        round(x, -Inf) ; signif(x, 1) ; signif(p, 2) ; signif(p, 0) ; signif(p, 30) ; signif(p, -1)
        signif(p, 1.6) ; pmin(x, 1) ; pmax(x, i) ; pmax(i, k) ; pmax(i, 0L) ; pmin(x, i, na.rm = TRUE)
        pmax(0, x, p) ; pmin(l, b) ; pmax(day, as.Date("2020-03-01")) ; pmax(cbind(p, k), 1) ; pmin(x, 1:4)
        xor(l, b) ; xor(x, 0) ; gamma(c(0, -1, 171, 172, 0.5)) ; lgamma(c(0, -1, -1.5)) ; digamma(c(0, -1))
        tanpi(c(0.5, 1, 0.25)) ; pnorm(p, 1, 2) ; pnorm(p, lower.tail = FALSE) ; pnorm(p, log.p = TRUE)
        qnorm(p / 13, mean = 1, sd = k) ; dnorm(p) ; dnorm(p, 1, 2, log = TRUE) ; plogis(p, 1, 2)
        qlogis(p / 13, scale = 2) ; qnorm(p / 13, lower.tail = FALSE) ; pnorm(p, sd = -1)
        pnorm(x, 1, 0) ; pnorm(x, 1, 0, FALSE, TRUE) ; dnorm(x, 1, 0) ; dnorm(x, 1, 0, TRUE) ; plogis(x, 1, 0)
        qnorm(x, 1, 0) ; qlogis(x, 1, 0) ; qnorm(x, 1, -1) ; floor((day - day[1]) / 7) ; sign(day - day[2])
        rowSums(cbind(x, i)) ; rowMeans(cbind(x, i), na.rm = TRUE) ; rowSums(whole) ; rowMeans(whole[, 1:2])
        rowSums(is.na(whole)) ; is.element(k, 1:2) ; match(g, c("w", "u")) ; match(x, c(NA, 1), nomatch = 0)
        findInterval(x, c(0, 1, 5)) ; abs(day - day[1])
    """,
    "summaries": """
        mean(x, na.rm = TRUE) ; mean(p, trim = 0.2) ; mean(p, 0.5) ; mean(x, 0.2, TRUE)
        mean(day, na.rm = T) ; mean(l, na.rm = TRUE) ; mean(x[x > 1e9], na.rm = TRUE) ; mean(p[g == "u"])
        mean(c(1, Inf)) ; sd(x, TRUE) ; sd(p[1]) ; sd(p[0]) ; var(x, na.rm = TRUE) ; median(p[0])
        sum(k, p) ; sum(l, na.rm = TRUE) ; sum(p[0]) ; prod(p) ; prod(x, k, na.rm = TRUE) ; min(p, k)
        max(k, 3L) ; max(x, na.rm = TRUE) ; min(p[0]) ; range(x, i, na.rm = TRUE) ; max(day, na.rm = TRUE)
        diff(range(p)) ; quantile(p, 0.3) ; quantile(x, c(0.1, 0.9), na.rm = TRUE)
        quantile(p, 0:3 / 3, names = FALSE) ; quantile(p, 2) ; quantile(p)[2]
        quantile(k, probs = seq(0, 1, 0.2)) ; IQR(x, na.rm = TRUE) ; weighted.mean(p, k)
        weighted.mean(x, k, na.rm = TRUE) ; weighted.mean(x, k) ; weighted.mean(p, 1:2) ; mad(p)
        mad(x, na.rm = TRUE) ; mad(p, center = 0, constant = 1) ; any(l) ; all(l) ; any(!b, NA) ; all(k > 0)
        all(l | TRUE, NA) ; any(l & FALSE) ; all(p > 0, NA, na.rm = TRUE)
    """,
    "vectors": """
        c() ; c(1, NULL, 2L) ; c(k, l) ; c(x, s) ; c(l, "a") ; c(f, g) ; c(f, 1) ; c(o, o) ; c(day, day)
        c(a = 1, b = 2) ; c(TRUE, 2, "a") ; c(NA, "a") ; c(cbind(p, k)) ; cbind(p, k) ; cbind(a = p, log(k))
        cbind(1, p) ; cbind(k, i) ; cbind(l, b) ; cbind(f, p) ; cbind(poly(p, 2), k) ; cbind(p, 1:4)
        cbind(p, NULL) ; as.matrix(whole) ; as.matrix(whole[, -1]) ; matrix(1:6, 2)
        matrix(1:6, ncol = 2, byrow = TRUE) ; matrix(p, 4) ; matrix(0, 2, 2) ; ifelse(l, 1, 0)
        ifelse(x > 0, x, NA) ; ifelse(l, "a", "b") ; ifelse(l, f, g) ; ifelse(l, s, 1) ; ifelse(b, 1:3, 0L)
        ifelse(b, TRUE, FALSE) ; ifelse(b, day, 0) ; ifelse(x, 1, 0) ; ifelse(b, "a", NA)
        ifelse(cbind(p, k) > 1, 1, 0) ; ifelse(k > 1, ifelse(k > 2, "hi", "mid"), "lo")
        replace(x, is.na(x), 0) ; replace(k, 2:3, c(9L, 8L)) ; replace(p, p > 1, NA) ; replace(s, b, "z")
        replace(x, x > 1, 1) ; replace(g, 1, "v") ; seq.int(2, 8, 3) ; seq(5) ; seq(0) ; seq(2, 5)
        seq(5, 2) ; seq(1.5, 4) ; seq(1, 10, 2) ; seq(1L, 10L, 2L) ; seq(1, 3, by = 1) ; seq(0, 1, 0.1)
        seq(10, 1, by = -3) ; seq(1, 10, by = -1) ; seq(0, 1, length.out = 4) ; seq(1, 9, length = 3)
        seq(to = 5, length.out = 3) ; seq(2, by = 2, length.out = 3) ; seq(length.out = 3) ; seq(along = p)
        seq(p) ; seq(1, 1, 0) ; seq(1, 2, 0) ; seq(1, 5, len = 1) ; seq(1e5, 3e5, 1e5) ; seq(1, 2, 1, 2)
        seq_len(0) ; seq(1, NA) ; seq_along(s) ; seq_len(nrow(whole)) ; length(whole) ; ncol(whole)
        ncol(cbind(p, k)) ; NROW(p) ; rep(1:2, 2) ; rep(1:2, each = 2) ; rep(1:2, c(2, 3))
        rep(s, length.out = 3) ; rep(f, times = 2, each = 2) ; rep(1:2, each = 2, len = 5) ; rep(1:2, 1:3)
        rep(1, -1) ; rep(c("a", "b"), 0) ; rep(day, 2) ; rep_len(1:3, 8) ; rep(cbind(p, k), 1) ; gl(2, 3)
        gl(2, 2, 8) ; gl(2, 2, labels = c("a", "b")) ; gl(3, 1, ordered = TRUE) ; head(p, 3) ; head(p, -1)
        tail(f, 2) ; tail(p, -7) ; tail(p, 0) ; head(cbind(p, k), 2) ; c(NA, head(p, -1)) ; diff(p, 2)
        diff(k, differences = 2) ; diff(p, 9) ; diff(p, 0) ; c(NA, diff(log(p)))
        rank(k, ties.method = "min") ; rank(k, ties.method = "first") ; rank(x, ties = "max")
        rank(x, na.last = "keep") ; sort(s, TRUE) ; sort(f, decreasing = TRUE) ; order(k)
        order(x, decreasing = TRUE) ; order(g, -p)
        which(l) ; which.max(x) ; duplicated(k) ; duplicated(s) ; complete.cases(x, s) ; complete.cases(whole)
        setdiff(1:8, k) ; setdiff(s, "b") ; union(k, 9:10) ; intersect(k, 2:4) ; nlevels(f) ; nlevels(p)
        levels(f)[2] ; median(k) ; ave(p, g) ; ave(x, g) ; ave(p, f) ; ave(p) ; ave(p, g, b)
        ave(p, k, FUN = median) ; ave(p, g, FUN = length) ; ave(p, g, FUN = sd) ; ave(p, g, FUN = var)
        ave(p, g, FUN = max) ; ave(p, g, FUN = sum) ; ave(p, g, FUN = min) ; na.omit(x) ; drop(scale(p))
        identity(p) ; unname(p) ; head(p, -2.5) ; head(p, 2.5) ; tail(p, 2.5) ; tail(p, -2.5) ; tail(p, Inf)
    """,
    "text": """
        as.numeric(n) ; as.integer(n) ; as.logical(n)
        as.numeric(c("1d2", "1e", "1_0", "1L", ".", "+.5", "1 2")) ; as.numeric(as.character(factor(k)))
        as.numeric(levels(factor(k)))[factor(k)] ; as.integer(c(Inf, -2.9))
        as.character(c(1e5, 100001, 1e-4, 1e15, 1e-15, 0.1 + 0.2, 1 / 3, 123456.7, -0, Inf, 1e5 + 0.1, 1e22))
        as.character(c(123456789012345678, 1234567890123456, 1e15 + 2, 2^53, 1e-5 / 3, 1e5 / 3, 1 - 1e-16))
        substr(s, 2, 3) ; substr(k, 1, 1) ; substr(s, 0, 1) ; substr(s, 1, k)
        substr(s, nchar(s), nchar(s)) ; substring(s, 2) ; substring(s, 1, 2) ; startsWith(s, "a")
        endsWith(s, "b") ; nchar(n) ; trimws(n) ; paste(g, k) ; paste(f, x, sep = "_") ; paste0("a", k, l)
        paste(day) ; paste(g, NULL) ; paste(1:2, 1:3) ; grepl("b", s)
        grepl("^[ab]", s, ignore.case = TRUE) ; grepl("lo|mid", f) ; grepl(".", n, fixed = TRUE)
        grepl("[[:upper:]]", s) ; grepl("\\\\d$", n) ; grep("b", s) ; grepl("(", s)
        grepl("\\\\bb", s, perl = TRUE) ; sub("b", "X", s) ; gsub("[^0-9.]", "", n) ; gsub("", "-", g)
        sub("(.)(.)", "\\\\2\\\\1", f) ; gsub(".", ",", n, fixed = TRUE) ; gsub("[[:space:]]+", "_", s)
        sub(" .*", "", s) ; sub("^b", "", s) ; sub("\\\\bb", "\\\\.", s) ; gsub("^.", "", g:f)
        sub("", "x", g) ; gsub("x*", "-", n) ; sub("o$", "", f) ; grepl("\\\\<b\\\\>", s)
        gsub("\\\\w", "x", s) ; gsub("\\\\W", "-", s) ; gsub("\\\\w|[[:alpha:]]", "x", s, perl = TRUE)
    """,
    "dates": """
        as.Date("2020-03-01") ; as.Date("2020/3/1") ; as.Date("1/3/2020", "%d/%m/%Y") ; as.Date("x")
        as.Date("2020-02-30") ; as.Date("1 March 2020", format = "%d %B %Y")
        as.Date(k, origin = "2000-01-01") ; as.Date("3/1/2020 10:00", "%m/%d/%Y") ; as.Date("x", "%Y")
        as.Date(time, tz = "Asia/Tokyo") ; as.Date(factor("2020-01-01")) ; as.POSIXct("2021-03-04 01:02:03")
        as.POSIXct("2021-07-04 01:02", tz = "America/New_York")
        as.POSIXct("04.03.21 01", format = "%d.%m.%y %H") ; difftime(day, day[1], units = "weeks")
        difftime(time, day, units = "h") ; as.numeric(time - time[1], units = "mins") ; format(day, "%Y")
        format(day, "%m-%d %j %u %a %b") ; format(time, "%H:%M") ; format(day, "%U %V") ; months(day, TRUE)
        weekdays(day, abbreviate = TRUE) ; quarters(day[-4]) ; strftime(time, "%y")
        format(day, format = "%F") ; day > "2020-02-28" ; day == "2020-02-28" ; time >= "2021-03-04 00:01"
        day - 1 ; 1 + day ; (day - day[1]) / 7 ; (day - day[1]) > 1 ; day + (day - day[1])
        time + (day - day[1]) ; day %in% as.Date("2020-02-28") ; diff(day)
        as.numeric(day - min(day, na.rm = TRUE)) ; factor(format(day, "%Y")) ; day %in% "2020-02-28"
        day - day[1] > difftime(time, time[1], units = "h") ; day + difftime(time, time[1], units = "h")
        day - day[1] + difftime(time, time[1], units = "h") ; day + (day - day[1]) / 2
        seq(day[1], by = 7, length.out = 3) ; seq(day[1], day[3], length.out = 3)
        c(day, "2020-01-01") ; replace(day, 1, "2020-01-01") ; c(time, "2020-01-01 10:00")
    """,
    "factors": """
        factor(c(0.1 + 0.2, 0.3, 1)) ; factor(c(1, NA, Inf)) ; factor(k, 3:1)
        factor(k, levels = 1:3, labels = c("a", "b", "c")) ; factor(k, labels = "L")
        factor(k, labels = c("a", "a", "b", "b")) ; factor(k, labels = 1:2) ; factor(k, c(1, 1))
        factor(f, exclude = NULL) ; factor(s, exclude = "b") ; factor(x, exclude = c(NA, 0))
        factor(i, exclude = NULL) ; factor(k, ordered = TRUE) ; factor(o, ordered = FALSE)
        factor(g, rev(levels(g))) ; factor(s, unique(s)) ; factor(l, c(TRUE, FALSE), c("y", "n"))
        factor(x, levels = c(0, 1e5)) ; factor(l, levels = 0:1) ; factor(k > 100)
        factor(f, c("hi", NA), exclude = NULL) ; factor(k, levels = c("2", "1")) ; factor(g, labels = 3:1)
        ordered(k, 3:1) ; ordered(g, labels = c("a", "b", "c")) ; ordered(g, levels = c("w", "u"))
        as.numeric(factor(s)) ; relevel(f, "hi") ; relevel(f, ref = 3) ; relevel(f, "none")
        relevel(f, "x") ; relevel(f, 9) ; relevel(o, "M") ; relevel(s, "b") ; relevel(factor(k), "8")
        relevel(factor(k), 8) ; relevel(addNA(f), "hi") ; relevel(factor(b), "TRUE")
        relevel(factor(b), TRUE) ; addNA(g) ; addNA(g, ifany = TRUE) ; addNA(addNA(f)) ; is.na(addNA(f))
        droplevels(g[1:2]) ; interaction(f, g) ; interaction(f, g, drop = TRUE)
        interaction(g, b, k, sep = "_") ; interaction(g, b, lex.order = TRUE)
        as.numeric(interaction(g, k, drop = TRUE)) ; interaction(k, g, drop = TRUE, lex.order = TRUE)
        interaction(o, s) ; interaction(c("a.b", "a"), c("c", "b.c")) ; f:g ; as.numeric(g:f)
        reorder(g, p) ; reorder(f, -p, median) ; reorder(g, x) ; reorder(s, p, FUN = max)
        reorder(g, x, na.rm = TRUE) ; reorder(g, p, decreasing = TRUE) ; reorder(o, p)
        reorder(g, p, length) ; cut(p, 3) ; cut(x, 4) ; cut(k, 2, labels = FALSE) ; cut(p, c(0, 1, 2, Inf))
        cut(x, c(-Inf, 0, Inf), right = FALSE) ; cut(p, quantile(p), include.lowest = TRUE)
        cut(k, 1:3, include.lowest = TRUE, right = FALSE) ; cut(p, c(5, 0, 1))
        cut(p, 2, c("a", "b"), ordered_result = TRUE) ; cut(p, 2, labels = 1:3) ; cut(p, c(1, 1, 2))
        cut(p, 1) ; cut(rep(2, 3), 2) ; cut(x, c(0, 1000, 12345, 1e5))
        cut(x, c(0, 1000, 12345, 1e5), dig.lab = 6) ; cut(p, c(1, 1.0001, 1.0002)) ; cut(rep(0, 3), 3)
        cut(p, 2.7) ; cut(p, c(0, NA, 5)) ; cut(p, c(1, 1 + 1e-14, 2))
        cut(p, 3, labels = c("a", "b", "a")) ; cut(p, 2, ordered = TRUE) ; cut(p / 1e5, 3)
        cut(p, 3, dig.lab = 1) ; cut(p, c(-1, -0, 1)) ; C(f) ; C(k, sum) ; C(g, contr.sum(2)) ; contr.sum(3)
        contr.helmert(4) ; contr.poly(6) ; contr.SAS(3) ; contr.treatment(3, base = 2)
        contr.treatment(levels(g)) ; contr.poly(3, scores = c(1, 2, 8)) ; contr.sum(1)
        contr.treatment(3, 4) ; contr.sum(levels(g))
    """,
    "bases": """
        scale(p, scale = FALSE) ; scale(x, FALSE) ; scale(p, 1, 2) ; scale(cbind(p, k), c(1, 2), FALSE)
        scale(p, 1:2) ; scale(whole) ; scale(p)[, 1] ; c(scale(p)) ; scale(p)^2 ; scale(rep(1, 3))
        scale(p, center = min(p), scale = diff(range(p))) ; poly(p, 3) ; poly(p, degree = 2)
        poly(x, 2, raw = TRUE) ; poly(x, 2) ; poly(k, 4) ; poly(p, 0) ; poly(p, k, degree = 2)
        poly(cbind(p, k), degree = 2) ; poly(cbind(p, k), 2) ; polym(p, k, degree = 2, raw = TRUE)
        poly(p, 2)[, 2] ; poly(p, 2, simple = TRUE) ; poly(p, 2.5)
        poly(p, 2, coefs = list(alpha = c(1, 2), norm2 = c(1, 8, 20, 50))) ; poly(day[-4], 2)
        polym(p, degree = 2) ; poly(p, 2, TRUE) ; poly(p, 2, raw = 1)
        poly(p, k, b, degree = 2, raw = TRUE) ; ns(p, 3) ; ns(x, df = 2) ; ns(p, knots = c(1, 2))
        ns(p, 3, intercept = TRUE) ; ns(p, 3, Boundary.knots = c(0.3, 3)) ; ns(p, df = 0)
        ns(p, knots = 0.1) ; ns(p, knots = c(1, 12)) ; ns(p, knots = 20) ; ns(p, knots = c(-1, 1))
        ns(p, knots = c(1, 1)) ; ns(pmax(p, 1), 4) ; ns(pmin(p, 1), 4) ; ns(pmax(p, 3), 2) ; ns(k, 5)
        splines::ns(p, 2) ; ns(p, 5, knots = 1) ; ns(day, 2) ; bs(p, 5) ; bs(x, df = 4, degree = 1)
        bs(p, knots = c(2, 1), degree = 2) ; bs(p, 5, intercept = TRUE) ; bs(p, df = 2)
        bs(p, 4, Boundary.knots = c(0.3, 3)) ; bs(p, knots = 0.1) ; bs(p, knots = 12)
        bs(p, knots = c(0.1, 1, 12)) ; bs(p, knots = 20) ; bs(p, knots = c(-1, 1)) ; bs(pmax(p, 1), 6)
        bs(pmin(p, 1), 6) ; bs(pmax(p, 3), 4) ; bs(p, degree = 0) ; bs(k, 7) ; bs(p, knots = c(1, 1))
        bs(p, knots = c(0.1, 2, 12), degree = 1) ; bs(p, knots = c(1, 20), degree = 1) ; ns(b + 0, 3)
        bs(b + 0, 5)
    """,
    "subscripts": """
        p[2] ; p[-1] ; p[-c(1, 9)] ; p[c(0, 2, 9)] ; p[l] ; p[c(TRUE, FALSE)] ; p[NA] ; p[c(1, NA)] ; p[2.9]
        p[c(-1, 2)] ; p[] ; p[g] ; p[[2]] ; p[[9]] ; p[[1:2]] ; p[1, 2] ; f[2:3] ; s[-1] ; day[1] ; p[NULL]
        p[c(b, TRUE)] ; c(10, 20, 30)[g] ; whole$p ; whole[["k"]] ; whole[[1]] ; whole[, 2] ; whole[, "x"]
        whole[2:3, "p"] ; whole[b, ]$k ; whole[, 9] ; whole[, "z"] ; cbind(p, k)[, 2] ; cbind(p, k)[, "p"]
        cbind(p, k)[1:2, ] ; cbind(p, k)[2, ] ; cbind(p, k)[10] ; cbind(p, k)[9, 1]
        cbind(p, k) %*% c(1, 2) ; p %*% k ; cbind(p, k) * p ; cbind(p, k) > 1 ; list(a = p)$a ; letters[k]
        month.abb[k]
    """,
}


@pytest.mark.parametrize("table", TABLES)
def test_calls_agree_with_r(table):
    assert differences(cases(TABLES[table])) == []


@pytest.mark.parametrize(
    "call",
    cases("""
        c({}) ; pmin({}) ; max({}) ; range({}) ; replace({}, list = 1:8) ; ifelse(b, {}) ; findInterval({})
        ns({}[1], df = NULL) ; scale({}[1])
    """),
)
@pytest.mark.parametrize("times", ["day, time", 'day - day[1], difftime(time, day, units = "secs")'])
def test_times_in_different_units_are_not_pooled(call, times):
    with pytest.raises(FormulaError, match="counted in days and in secs"):
        evaluate(call.format(times))


NUMBERS = ("x", "p", "i", "l", "NA")
ANYTHING = (*NUMBERS, "s", "f", "o", "day", "time")
OF_NUMBERS = """
    abs sign sqrt exp expm1 log log1p log2 log10 floor ceiling trunc round signif sin cos tan asin acos atan
    sinh cosh tanh asinh acosh atanh sinpi cospi tanpi gamma lgamma digamma factorial lfactorial pnorm qnorm
    dnorm plogis qlogis is.finite is.infinite mean sd var sum prod min max range quantile IQR mad cumsum
    cumprod cummax cummin which.min which.max cbind as.matrix matrix scale pmin pmax
"""
OF_ANYTHING = """
    I offset c rev head tail length NROW NCOL is.na as.numeric as.double as.integer as.logical as.character
    as.vector unclass factor as.factor ordered as.ordered addNA droplevels levels nlevels interaction sort
    order rank unique duplicated na.omit complete.cases seq_along paste paste0 tolower toupper trimws
"""


@pytest.mark.parametrize(
    ("names", "columns"), [(OF_NUMBERS, NUMBERS), (OF_ANYTHING, ANYTHING)], ids=["numbers", "all"]
)
def test_functions_agree_with_r_on_each_type_of_column(names, columns):
    assert differences(f"{name}({column})" for name in names.split() for column in columns) == []


def test_every_function_is_compared_with_r():
    named = {*OF_NUMBERS.split(), *OF_ANYTHING.split(), *re.findall(r"([\w.]+)\(", " ".join(TABLES.values()))}
    assert set(FUNCTIONS) - named == set()


def test_a_group_function_that_is_not_supported_is_not_called_a_missing_column():
    with pytest.raises(FormulaError, match="FUN one of"):
        evaluate("ave(p, g, FUN = cumsum)")


def test_a_change_of_case_is_not_pasted_in_as_a_letter():
    with pytest.raises(FormulaError, match="toupper"):
        evaluate(r'sub("(.)", "\\U\\1", s, perl = TRUE)')
