"""R's emmeans package: estimated marginal means (Searle, Speed and Milliken, 1980), and their pairs."""

from pylm.emmeans.comparisons import pairs, regrid, test
from pylm.emmeans.means import emmeans
from pylm.emmeans.results import EmmGrid, EmmList
from pylm.emmeans.summaries import EmmSummary
from pylm.methods.generics import confint, summary

__all__ = ["confint", "emmeans", "pairs", "regrid", "summary", "test"]
