"""Models from R formulas as scikit-learn estimators, for pipelines, cross-validation and grid search."""

from pylm.errors import PylmImportError

try:
    from sklearn.utils.validation import validate_data
except ImportError as error:
    raise PylmImportError(
        'pylm.sklearn needs scikit-learn 1.6 or later. Install it with: pip install "scikit-learn>=1.6"'
    ) from error

from pylm.sklearn.estimators import Classifier, Regressor

__all__ = ["Classifier", "Regressor"]
