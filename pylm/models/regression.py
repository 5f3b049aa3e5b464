"""The attributes and methods that users find on every model with one set of coefficients."""

from itertools import compress

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.model import Model, estimates_of, working_fit_of
from pylm.errors import PylmValueError, listed
from pylm.methods.coefficients import coefficients_of
from pylm.methods.frames import model_frame
from pylm.methods.predict.values import predict
from pylm.plots.generic import plot
from pylm.printing.labelled import RVector


def check_singular_ok(data: ModelData, kept: np.ndarray) -> None:
    if not data.call.singular_ok and (aliased := list(compress(data.column_names, ~kept))):
        raise PylmValueError(
            f"singular fit encountered: {listed(aliased)} can be made from earlier columns. "
            "Remove what is redundant, or pass singular_ok=True."
        )


class Regression(Model):
    """A model with estimates, a linear predictor and a working fit.

    Its vectors lack the rows that na.exclude puts back, as R's do. The functions of the same names
    have them.
    """

    predict = predict
    plot = plot

    @property
    def coefficients(self) -> RVector:
        """NaN where aliased."""
        return coefficients_of(estimates_of(self, "coef"), complete=True)

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return estimates_of(self, "rank").rank

    @property
    def df_residual(self) -> int:
        """The number of observations less the rank."""
        return estimates_of(self, "df_residual").df_residual

    @property
    def residuals(self) -> RVector:
        """The working residuals, which for `lm` are the response less the fitted values."""
        return self._data.by_response(working_fit_of(self, "residuals").residuals, padded=False)

    @property
    def fitted_values(self) -> RVector:
        """The fitted means."""
        return self._data.by_response(working_fit_of(self, "fitted").fitted, padded=False)

    @property
    def weights(self) -> RVector | None:
        """The working weights, which for `lm` are those given."""
        weights = working_fit_of(self, "weights").weights
        return None if weights is None else self._data.labelled(weights, padded=False)

    @property
    def model(self) -> pd.DataFrame:
        """The model frame."""
        return model_frame(self)

    # R's $ matches by prefix, and these short forms are habits.
    coef, resid, fitted = coefficients, residuals, fitted_values
