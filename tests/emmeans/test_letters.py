import string

import numpy as np
import pytest

from pylm import PylmError, data, glm, lm
from pylm.emmeans import cld, emmeans
from pylm.emmeans.letters import letter_sets
from tests.emmeans.cases import CARS, both_means
from tests.support import assert_prints

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


@pytest.mark.parametrize(
    ("formula", "frame", "specs", "arguments", "code"),
    [
        ("weight ~ feed", "chickwts", "~ feed", {"Letters": string.ascii_lowercase}, "Letters = letters"),
        (
            "weight ~ feed",
            "chickwts",
            "~ feed",
            {"sort": False, "reversed": True},
            "sort = FALSE, reversed = TRUE",
        ),
        ("mpg ~ c * g", CARS, "~ c | g", {"adjust": "tukey"}, 'adjust = "tukey"'),
        ("mpg ~ c * g", CARS, "~ c * g", {"sort": False}, "sort = FALSE"),
        ("weight ~ Time", "transform(ChickWeight, Time = factor(Time))", "~ Time", {}, "alpha = 0.05"),
        (
            "log(mpg) ~ ch + am",
            CARS,
            "~ ch",
            {"type": "response", "decreasing": True, "alpha": 0.2, "adjust": "holm"},
            'type = "response", decreasing = TRUE, alpha = 0.2, adjust = "holm"',
        ),
    ],
    ids=range(6),
)
def test_letters(formula, frame, specs, arguments, code):
    found = cld(both_means(formula, frame, specs), **arguments)
    assert_prints(found, f"suppressMessages(multcomp::cld(e, {code}))")


def test_two_share_a_letter_just_if_they_do_not_differ():
    rng = np.random.default_rng(1)
    for share in rng.random(50):
        differ = np.triu(rng.random((8, 8)) < share, 1)
        differ |= differ.T
        members = np.array([[row in own for own in letter_sets(differ)] for row in range(8)])
        assert ((members @ members.T) == ~differ).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"Letters": "a"}, "need 2 symbols"),
        ({"Letters": "aa"}, "distinct"),
        ({"alpha": 5}, "between 0 and 1"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(PylmError, match=message):
        cld(emmeans(lm("weight ~ group", data("PlantGrowth")), "group"), **arguments)


@pytest.mark.parametrize("name", ["rate", "df", "SE", "ratio"])
def test_groups_may_be_named_like_a_column_of_numbers(name):
    looms = data("warpbreaks").assign(**{name: lambda frame: frame["wool"]})
    shown = [
        cld(emmeans(glm(f"breaks ~ tension * {by}", "poisson", looms), "tension", by=by, type="response"))
        for by in (name, "wool")
    ]
    assert shown[0][".group"].tolist() == shown[1][".group"].tolist()
