"""R's leaps package: the best subsets of a regression's columns."""

from pylm.core.keywords import check_keywords_in
from pylm.leaps.choosing import regsubsets
from pylm.leaps.results import Subsets, SubsetsSummary

__all__ = ["Subsets", "SubsetsSummary", "regsubsets"]

check_keywords_in(globals())
