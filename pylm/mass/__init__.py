"""R's MASS package: the functions that go with regression."""

from pylm.core.keywords import check_keywords_in
from pylm.mass.box_cox import boxcox
from pylm.mass.stepwise import stepAIC

__all__ = ["boxcox", "stepAIC"]

check_keywords_in(globals())
