"""Fitting the model that the command's arguments describe, and whatever else they ask for."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pylm import r
from pylm.cli.arguments import MODEL_ARGUMENTS
from pylm.core.call import ModelCall
from pylm.core.model import Model, data_of
from pylm.core.newdata import fitted_variables
from pylm.core.results import AnovaTable
from pylm.errors import PylmFileNotFoundError, PylmValueError, check_level, did_you_mean
from pylm.estimatr import RobustCall, RobustModel
from pylm.methods.predict.values import predict
from pylm.models.glm.call import GlmCall
from pylm.models.glm.families import MAKERS
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.models.glm.negative_binomial import NegativeBinomialCall, NegativeBinomialModel
from pylm.models.lm.model import LinearModel
from pylm.plots import plot
from pylm.rlang.syntax import Name
from pylm.rlang.values import Text
from pylm.sources import bundled
from pylm.sources.file_partitions import Files
from pylm.sources.storing import replace_files


@dataclass(frozen=True, eq=False)
class Analysis:
    """A fit and its results. Those that were not asked for are None."""

    fit: Model
    summary: Any
    anova: AnovaTable | None
    confint: pd.DataFrame | None
    check: r.Crosscheck | None
    predictions: pd.Series | pd.DataFrame | None = None

    @classmethod
    def of(cls, arguments: Namespace) -> "Analysis":
        check_level(arguments.level)  # before a fit that may be long
        digits = {} if arguments.digits is None else {"digits": arguments.digits}
        fit: Any = _fit(arguments)
        return cls(
            fit,
            fit.summary(**digits, **{"rss": True} if arguments.rss else {}),
            fit.anova(**digits) if arguments.anova else None,
            fit.confint(level=arguments.level) if arguments.confint else None,
            r.crosscheck(fit) if arguments.check else None,
        )

    def with_predictions(self, arguments: Namespace) -> "Analysis":
        shared = _shared_options(self.fit, arguments.data_options)
        new = _open(arguments.predict, arguments.new_options, shared)
        options: dict[str, Any] = {
            "interval": arguments.interval or "none",
            "type": arguments.predict_type or "link",
        }
        return replace(self, predictions=predict(self.fit, new, level=arguments.level, **options))


def _open(name: str, options: dict[str, Any], if_untyped: dict[str, Any]) -> pd.DataFrame | Files:
    if name in bundled.DATASETS and not os.path.exists(name):
        for option in options:
            raise PylmValueError(f"{option}= does not apply to the bundled data set '{name}'. Leave it out.")
        return bundled.data(name)
    try:
        return Files(sys.stdin.buffer if name == "-" else name, options | {"if_untyped": if_untyped}, 1)
    except PylmFileNotFoundError as error:
        hint = "" if "Did you mean" in str(error) else did_you_mean(name, bundled.DATASETS)
        raise PylmFileNotFoundError(f"{error}{hint}") from None


def _fitter(arguments: Namespace) -> tuple[type[Model], type[ModelCall], str, dict[str, Any]]:
    """The kind of model, that of its call, the function's name, and its own arguments."""
    if arguments.se_type or arguments.cluster:
        robust = {"clusters": arguments.cluster, "se_type": arguments.se_type}
        return RobustModel, RobustCall, "lm_robust", robust
    if arguments.family == "negative.binomial":
        return NegativeBinomialModel, NegativeBinomialCall, "glm_nb", {"link": arguments.link}
    if not arguments.family:
        return LinearModel, ModelCall, "lm", {}
    choices = {name: own for name in ("link", "variance") if (own := getattr(arguments, name))}
    maker = MAKERS[arguments.family]
    return GeneralizedLinearModel, GlmCall, "glm", {"family": maker(**choices) if choices else maker}


def _fit(arguments: Namespace) -> Model:
    model, call_type, function, given = _fitter(arguments)
    given |= {name: own for name in MODEL_ARGUMENTS if (own := getattr(arguments, name)) is not None}
    data = _open(arguments.data, arguments.data_options, {})
    call = call_type.of(arguments.formula, given | {"data": data}, function, env={})
    if not isinstance(data, Files) or data.path is None:
        shown = Name("stdin" if arguments.data == "-" else arguments.data)
        call = replace(call, shown={**call.shown, "data": shown})
    return model.of(call, call.surroundings())


def _shared_options(fit: Model, options: dict[str, Any]) -> dict[str, Any]:
    """The options that make a cell mean in new data what it meant in the fitted data."""
    predictors = fitted_variables(data_of(fit, "predict"))
    shared = {name: options.get(name) for name in ("dec", "na_strings", "date_format", "first_year")}
    if isinstance(formats := shared["date_format"], Mapping):
        shared["date_format"] = {name: formats[name] for name in formats if name in predictors}
    return shared | {"text": [name for name, value in predictors.items() if isinstance(value, Text)]}


def save_plot(fit: Model, path: str) -> None:
    """Draw first and write afterwards, so that a failure leaves an earlier file as it was."""
    import matplotlib

    matplotlib.use("Agg")  # needs no display

    image = io.BytesIO()
    plot(fit).savefig(image, format=Path(path).suffix[1:].lower(), dpi=150)
    replace_files({Path(path): image.getvalue()})
