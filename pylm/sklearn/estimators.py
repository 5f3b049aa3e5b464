"""`lm` and `glm` behind scikit-learn's interface. Rows are paired by position, as it expects."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from pylm.errors import FormulaError, PylmValueError, listed
from pylm.formulas.terms import parse_formula
from pylm.models.glm.families import Family, binomial, quasibinomial
from pylm.models.glm.model import glm
from pylm.models.lm.model import lm
from pylm.rlang.syntax import variable_names


def _one_for_each(values: Any, name: str, n_rows: int, dtype: Any = float) -> np.ndarray:
    if values is None:
        raise PylmValueError("fit() requires y to be passed, but the target y is None.")
    found = column_or_1d(check_array(values, dtype=dtype, ensure_2d=False, input_name=name), warn=True)
    if len(found) != n_rows:
        raise PylmValueError(f"{name} has {len(found):,} values, and X has {n_rows:,} rows.")
    return found


class _FormulaEstimator(BaseEstimator):
    formula: str
    contrasts: Mapping[str, Any] | None
    env: Mapping[str, Any] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """Columns without names are x0, x1 and so on."""
        X = X.to_pandas() if hasattr(X, "to_pandas") else X
        if not isinstance(X, pd.DataFrame):
            X = np.array(X, dtype=object) if isinstance(X, list) else X  # or numbers beside text become text
            X = check_array(X, dtype=None, ensure_all_finite="allow-nan")
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{number}" for number in range(X.shape[1])])
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).infer_objects()
        return frame.set_axis(list(names), axis=1)

    def _fit(self, frame: pd.DataFrame, y: np.ndarray, weights: np.ndarray | None, family: Any) -> Self:
        if isinstance(self.formula, str) and not self.formula.lstrip().startswith("~"):
            raise FormulaError(
                'The formula has one side, as in "~ x + log(z)". fit() gets the response as y.'
            )
        # The response has a name of its own, so that no predictor can be it.
        response, taken = "y", {*frame.columns, *variable_names(parse_formula(self.formula).right)}
        while response in taken:
            response = f".{response}"
        formula, X = f"{response} {self.formula.strip()}", frame.assign(**{response: y})
        options: dict[str, Any] = {"weights": weights, "contrasts": self.contrasts, "env": self.env or {}}
        self.model_ = lm(formula, X, **options) if family is None else glm(formula, family, X, **options)
        return self

    def _predicted(self, X: Any, type: Literal["link", "response"]) -> np.ndarray:
        check_is_fitted(self, "model_")
        try:
            return np.array(self.model_.predict(self._frame(X, reset=False), type=type))
        except PylmValueError as error:
            if "new level" not in str(error):
                raise
            raise PylmValueError(
                "A level must occur among the training rows, of every fold in cross-validation. Merge rare "
                f"levels, or make folds that are stratified by the factor. {error}"
            ) from None


class Regressor(RegressorMixin, _FormulaEstimator):
    """A linear model, or with `family` a generalised one, that predicts the mean.

    Parameters
    ----------
    formula : str
        One-sided, such as "~ poly(x, 2) + group". It sees only the columns of X, and `env`.
    family : family or str
        As for `glm`, such as "poisson".
    contrasts, env : dict
        As for `lm`.

    Attributes
    ----------
    model_ : LinearModel or GeneralizedLinearModel
        The fit, for `summary` and the rest of pylm.

    Examples
    --------
    >>> from pylm import data
    >>> cars = data("cars")
    >>> round(Regressor("~ speed").fit(cars, cars["dist"]).score(cars, cars["dist"]), 4)
    0.6511
    """

    def __init__(
        self,
        formula: str = "~ .",
        *,
        family: Family | Callable[[], Family] | str | None = None,
        contrasts: Mapping[str, Any] | None = None,
        env: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula, self.family, self.contrasts, self.env = formula, family, contrasts, env

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows in which the formula's variables are not missing."""
        frame = self._frame(X, reset=True)
        weights = None if sample_weight is None else _one_for_each(sample_weight, "sample_weight", len(frame))
        return self._fit(frame, _one_for_each(y, "y", len(frame)), weights, self.family)

    def predict(self, X: Any) -> np.ndarray:
        """The mean of each row, or NaN where it has a missing value or cannot be estimated."""
        return self._predicted(X, "response")


class Classifier(ClassifierMixin, _FormulaEstimator):
    """Logistic regression, or another binomial model, for two classes of any type. It has no penalty.

    Parameters
    ----------
    formula : str
        One-sided, such as "~ poly(x, 2) + group". It sees only the columns of X, and `env`.
    link : {"logit", "probit", "cauchit", "cloglog"}
    contrasts, env : dict
        As for `glm`.

    Attributes
    ----------
    classes_ : array
        Sorted. The model is of the chance of the second.
    model_ : GeneralizedLinearModel
        The fit, for `summary` and the rest of pylm.

    Examples
    --------
    >>> from pylm import data
    >>> cars = data("mtcars")
    >>> Classifier("~ wt").fit(cars, cars["am"].map({0: "auto", 1: "manual"})).predict(cars[:2]).tolist()
    ['manual', 'manual']
    """

    def __init__(
        self,
        formula: str = "~ .",
        *,
        link: Literal["logit", "probit", "cauchit", "cloglog"] = "logit",
        contrasts: Mapping[str, Any] | None = None,
        env: Mapping[str, Any] | None = None,
    ) -> None:
        self.formula, self.link, self.contrasts, self.env = formula, link, contrasts, env

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows in which the formula's variables are not missing."""
        frame = self._frame(X, reset=True)
        weights = None if sample_weight is None else _one_for_each(sample_weight, "sample_weight", len(frame))
        if y is not None and np.any(pd.isna(np.asarray(y))):
            raise PylmValueError("y contains NaN or another missing value. Leave those rows out.")
        labels = _one_for_each(np.asarray(y) if hasattr(y, "dtype") else y, "y", len(frame), None)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) == 1:
            raise PylmValueError(f"y has only one class, {listed(classes.tolist())}, and needs two.")
        if len(classes) > 2:
            raise PylmValueError(
                f"Only binary classification is supported. y has {listed(classes.tolist())}. "
                "For more than two classes, use sklearn.multiclass.OneVsRestClassifier(Classifier(...))."
            )
        # Fractional weights are not numbers of trials. The two families have the same estimates.
        family = binomial if weights is None or (weights % 1 == 0).all() else quasibinomial
        self._fit(frame, codes, weights, family(self.link))
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The linear predictor, less its value at even chances. For the logit it is the log odds."""
        return self._predicted(X, "link") - binomial(self.link).linkfun(np.array(0.5))

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`, with NaN in rows that are incomplete or cannot be estimated."""
        chances = self._predicted(X, "response")
        return np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class of each row."""
        scores = self.decision_function(X)
        if len(unknown := np.flatnonzero(np.isnan(scores))):
            raise PylmValueError(
                f"The row(s) at position {listed(unknown.tolist())} have a missing value or cannot be "
                "estimated, so they have no class. Impute or drop them, or use predict_proba()."
            )
        return self.classes_[(scores > 0).astype(int)]
