"""R's MASS package: the functions that go with regression."""

from pylm.core.keywords import check_keywords_in
from pylm.mass.box_cox import boxcox
from pylm.mass.negative_binomial import glm_nb
from pylm.mass.residuals import stdres, studres
from pylm.mass.stepwise import stepAIC
from pylm.models.glm.negative_binomial import negative_binomial

__all__ = ["boxcox", "glm_nb", "negative_binomial", "stdres", "stepAIC", "studres"]

check_keywords_in(globals())
