"""The model interface: the parts that a model may have, and how a function asks for one.

A model opts into a part by overriding the attribute of that name. A function takes the parts that
it needs with the `_of` functions here, which refuse, in its name, a model that lacks them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from pylm.core.call import ModelCall
from pylm.core.data import ModelData
from pylm.core.estimates import Estimates
from pylm.core.keywords import keywords_checked
from pylm.core.working import LeastSquares, WorkingFit
from pylm.errors import PylmTypeError
from pylm.formulas.terms import Terms
from pylm.printing.labelled import RVector
from pylm.printing.layout import Printable
from pylm.rlang.deparse import deparse
from pylm.sources.scope import Surroundings

T = TypeVar("T")
M = TypeVar("M", bound="Model")


class Likelihood(Protocol):
    """How well a model fits. `refit` gives the same model with other terms."""

    @property
    def deviance(self) -> np.ndarray:
        """For each response."""

    @property
    def n_parameters(self) -> int:
        """The coefficients, and any dispersion that the likelihood was maximised over."""

    def log_likelihood(self, restricted: bool = False) -> float: ...

    def criterion(self, scale: float, k: float) -> tuple[float, float]:
        """The equivalent degrees of freedom, and the AIC that selection uses, with `k` for each."""


class LinkLike(Protocol):
    """From the mean to the linear predictor and back, under R's names."""

    @property
    def name(self) -> str: ...

    def linkfun(self, mu: np.ndarray) -> np.ndarray: ...

    def linkinv(self, eta: np.ndarray) -> np.ndarray: ...

    def mu_eta(self, eta: np.ndarray) -> np.ndarray:
        """The slope of `linkinv`."""


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """X·b plus the offset, which `link` turns into a mean. None means that it is the mean.

    `fitted` gives its (k, rows) values in the rows in use. `core.newdata` makes the X of other rows.
    """

    estimates: Estimates
    fitted: Callable[[], np.ndarray]
    dispersion: np.ndarray
    link: LinkLike | None = None


class Model(Printable, ABC):
    """A fitted model of any kind. What R reads with `$` is an attribute, with `_` for `.`."""

    _kind: ClassVar[str]  # as messages call it: "a fit from lm()"

    def __init__(self, data: ModelData) -> None:
        self._data = data

    def __init_subclass__(cls) -> None:
        for name in vars(cls).keys() & {"anova", "confint", "plot", "predict", "summary"}:
            setattr(cls, name, keywords_checked(vars(cls)[name], name))

    @classmethod
    @abstractmethod
    def of(cls, call: ModelCall, surroundings: Surroundings | None = None) -> Self:
        """Fit a model. Names that are not columns, nor captured already, come from the surroundings."""

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name[0] != "_" and name not in ("of", "printout")]

    @property
    def _estimates(self) -> Estimates | None:
        return None

    @property
    def _likelihood(self) -> Likelihood | None:
        return None

    @property
    def _predictor(self) -> LinearPredictor | None:
        return None

    @property
    def _working(self) -> WorkingFit | None:
        return None

    @property
    def call(self) -> str:
        """The call, as R would write it."""
        return deparse(self._data.call.call)

    @property
    def terms(self) -> Terms:
        """The structure of the formula. `terms.term_labels` names its terms."""
        return self._data.terms

    @property
    def offset(self) -> RVector | None:
        """The sum of all offsets."""
        return None if self._data.offset is None else self._data.labelled(self._data.offset, padded=False)

    @property
    def na_action(self) -> pd.Index | None:
        """The labels of the rows left out for missing values, or None if there are none."""
        return self._data.omitted_labels

    @property
    def assign(self) -> np.ndarray:
        """For each coefficient the number of its term, counted from 1, and 0 for the intercept."""
        return self._data.assign.copy()

    @property
    def xlevels(self) -> dict[str, list[str]]:
        """The levels of each factor."""
        return {name: list(own.levels) for name, own in self._data.factors.items() if own.kind != "logical"}

    @property
    def contrasts(self) -> dict[str, str | np.ndarray]:
        """For each factor, the name of its contrasts or their matrix."""
        chosen = {name: found.contrasts for name, found in self._data.factors.items()}
        return {name: own if isinstance(own, str) else own.matrix.copy() for name, own in chosen.items()}


def kind_of(model: Model) -> str:
    """What messages call the model, such as "a fit from lm()"."""
    return model._kind


def data_of(model: object, function: str, one_response: bool = False) -> ModelData:
    """The data of any model. `function` names the caller in a refusal, as it does below."""
    if not isinstance(model, Model):
        raise PylmTypeError(f"{function}() takes a fit from lm() or the like, not {type(model).__name__}.")
    if one_response:
        model._data.require_one_response(f"{function}()")
    return model._data


def _part(model: Any, function: str, one_response: bool, name: str, kind: type, needed: str) -> Any:
    data_of(model, function, one_response)
    part = getattr(model, name)
    if part is None or not isinstance(part, kind):
        raise PylmTypeError(f"{function}() needs {needed}, so it does not take {model._kind}.")
    return part


def estimates_of(model: object, function: str, one_response: bool = False) -> Estimates:
    return _part(model, function, one_response, "_estimates", Estimates, "one set of coefficients")


def likelihood_of(model: object, function: str, one_response: bool = False) -> Likelihood:
    return _part(model, function, one_response, "_likelihood", object, "a likelihood")


def predictor_of(model: object, function: str, one_response: bool = False) -> LinearPredictor:
    return _part(model, function, one_response, "_predictor", LinearPredictor, "one linear predictor")


def working_fit_of(model: object, function: str, one_response: bool = False) -> WorkingFit:
    return _part(model, function, one_response, "_working", WorkingFit, "one set of residuals")


def least_squares_of(model: object, function: str, one_response: bool = False) -> LeastSquares:
    return _part(model, function, one_response, "_working", LeastSquares, "the least squares of lm()")


def refit(model: M, terms: Terms) -> M:
    """The same kind of model, with the same arguments and other terms."""
    return type(model).of(model._data.call.with_terms(terms))
