"""R's estimatr package: least squares with robust errors that are chosen once, in the fit."""

from pylm.core.keywords import check_keywords_in
from pylm.estimatr.model import RobustCall as RobustCall
from pylm.estimatr.model import RobustModel, lm_robust
from pylm.estimatr.summary import RobustSummary

__all__ = ["RobustModel", "RobustSummary", "lm_robust"]

check_keywords_in(globals())
