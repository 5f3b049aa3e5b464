"""R's boot package: cross-validation."""

from pylm.boot.cross_validation import CrossValidation, cv_glm
from pylm.core.keywords import check_keywords_in

__all__ = ["CrossValidation", "cv_glm"]

check_keywords_in(globals())
