"""The likelihood of a generalised linear model, with what an analysis of deviance needs beside it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from pylm.core.data import ModelData
from pylm.core.model import likelihood_of
from pylm.core.working import WorkingFit
from pylm.errors import PylmTypeError
from pylm.rlang.syntax import Expr


class FamilyLike(Protocol):
    """Under R's names: `family` is such as "inverse.gaussian", and `link` such as "logit"."""

    @property
    def family(self) -> str: ...

    @property
    def link(self) -> str: ...

    @property
    def written(self) -> Expr | None:
        """R code that makes it."""

    @property
    def variance(self) -> Callable[[np.ndarray], np.ndarray]: ...

    def dev_resids(self, y: Any, mu: Any, wt: Any = 1) -> np.ndarray: ...

    def mean_limits(self, eta: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The least and the greatest valid mean within `reach` of each linear predictor."""


class FamilyFit(WorkingFit):
    """The working fit of a glm."""

    family: FamilyLike


class Submodel(Protocol):
    """A fit on some of a model's columns, with its rows, family and control. It gives no warnings."""

    @property
    def deviance(self) -> float: ...

    @property
    def rank(self) -> int: ...

    def pearson_residuals(self, data: ModelData) -> np.ndarray:
        """For each row of the data that its columns come from."""

    def score(self, columns: np.ndarray) -> float:
        """Rao's statistic, at dispersion 1, for going on to these of the model's columns."""


class Submodels(Protocol):
    def on_columns(self, columns: np.ndarray) -> Submodel: ...


class Deviances(ABC):
    """The `Likelihood` of a glm. Columns are chosen by a mask."""

    family: FamilyLike
    dispersion_is_fixed: bool  # at 1, so that tests are z and chi-squared rather than t and F
    null_deviance: float
    df_null: int
    endless: np.ndarray | None = None  # under separation, the coefficients that have no finite estimate

    @abstractmethod
    def on_columns(self, columns: np.ndarray) -> Submodel:
        """The fit on these columns alone, which keep their coding. A negative binomial keeps its theta."""

    @abstractmethod
    def on_data(self, data: ModelData) -> Submodels:
        """For the same call with other terms. Nothing is fitted until columns are chosen."""

    @abstractmethod
    def score_from(self, smaller: WorkingFit) -> float:
        """Rao's statistic, at dispersion 1, for going from another fit of the same rows to this one."""

    @abstractmethod
    def draws(self, generator: np.random.Generator, nsim: int) -> np.ndarray:
        """(nsim, rows) new responses, for any family but the gaussian. Binomial ones are shares."""


def deviances_or_none(model: object) -> Deviances | None:
    """None for anything but a glm."""
    likelihood = getattr(model, "_likelihood", None)
    return likelihood if isinstance(likelihood, Deviances) else None


def deviances_of(model: object, function: str) -> Deviances:
    likelihood = likelihood_of(model, function)
    if not isinstance(likelihood, Deviances):
        raise PylmTypeError(f"{function}() needs a fit from glm() here.")
    return likelihood
