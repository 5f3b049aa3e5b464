import pytest

from pylm import PylmError, lm, summary, summary_aov, summary_lm
from tests.models.aov.cases import CARS, aov_both
from tests.support import assert_numbers, assert_prints, r, r_frame

ORDERED = "transform(warpbreaks, tension = ordered(tension), half = gl(3, 1, 54, ordered = TRUE))"


def test_tables():
    result = summary(aov_both("cbind(mpg, log(hp)) ~ wt + cyl", CARS))
    assert list(result) == ["mpg", "2"]
    assert result["2"] is result[1]
    trimmed = "x <- summary(fit)[[2]]; rownames(x) <- trimws(rownames(x)); x"
    assert_numbers(result[1].table, trimmed)


def test_options():
    result = summary(aov_both("mpg ~ wt + cyl", CARS), digits=6, signif_stars=False)
    assert str(result).split("\n") == list(
        r("capture.output(print(summary(fit), digits = 6, signif.stars = FALSE))")
    )


@pytest.mark.parametrize(
    ("split", "expand", "code"),
    [
        ({"tension": {"L": 0, "Q": "tension.Q"}}, True, "tension = list(L = 1, Q = 2)"),
        ({"tension": {"L": 0}}, False, "tension = list(L = 1)"),
        (
            {"tension": {"L": 0, "Q": 1}, "half": {"a": 0, "b": 1}},
            True,
            "tension = list(L = 1, Q = 2), half = list(a = 1, b = 2)",
        ),
        ({"tension:half": {"LL": 0, "rest": [1, 2, 3]}}, True, "'tension:half' = list(LL = 1, rest = 2:4)"),
    ],
)
def test_split(split, expand, code):
    fit = aov_both("log(breaks) ~ wool + tension * half", ORDERED)
    wanted = f"summary(fit, split = list({code}), expand.split = {str(expand).upper()})"
    assert_prints(summary(fit, split=split, expand_split=expand), wanted)


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"tension": [0, 1]}, "named parts"),
        ({"tensoin": {"L": 0}}, "Did you mean 'tension'"),
        ({"tension": {"Q": 2}}, "counted from 0"),
        ({"tension": {"L": 0}}, "expand_split=False"),
    ],
)
def test_bad_splits(split, message):
    with pytest.raises(PylmError, match=message):
        summary(aov_both("breaks ~ tension / wool", ORDERED), split=split)


def test_each_kind_of_fit_has_the_others_summary():
    assert_prints(summary_lm(aov_both("mpg ~ wt + cyl", CARS)), "summary.lm(fit)")
    assert_prints(summary_aov(lm("mpg ~ wt + cyl", r_frame(CARS))), "summary(fit)")
