"""R's emmeans package: estimated marginal means (Searle, Speed and Milliken, 1980), and their contrasts."""

from pylm.core.keywords import check_keywords_in
from pylm.emmeans.comparisons import contrast, eff_size, pairs, regrid, test
from pylm.emmeans.interaction_plot import emmip
from pylm.emmeans.joint import joint_tests
from pylm.emmeans.letters import cld
from pylm.emmeans.means import emmeans, emtrends
from pylm.emmeans.results import EmmGrid
from pylm.emmeans.summaries import EmmSummary
from pylm.methods.generics import confint, summary
from pylm.plots.generic import plot

__all__ = [
    "EmmGrid",
    "EmmSummary",
    "cld",
    "confint",
    "contrast",
    "eff_size",
    "emmeans",
    "emmip",
    "emtrends",
    "joint_tests",
    "pairs",
    "plot",
    "regrid",
    "summary",
    "test",
]

check_keywords_in(globals())
