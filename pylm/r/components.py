"""A fit as the list that R's `lm` or `glm` returns (see ?lm, ?glm, ?terms.object and ?qr), made without R.

Such files are a stored format: `saved.py` must go on reading all that is written here. What R's
list has no place for is in its attribute "pylm":

call, verbatim   the call as pylm shows it, and which of its arguments are Python's text
arrays           which of subset, weights and offset were given as arrays
columns          in the rows in use, the columns behind variables such as log(x)
labels           a frame whose index is the labels of the rows, if R's row names cannot hold them
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.model import Model, working_fit_of
from pylm.core.working import WorkingFit
from pylm.design.columns import codings
from pylm.methods.frames import variable_as_given
from pylm.models.aov.model import AnovaModel, shown_call
from pylm.models.glm.model import GeneralizedLinearModel
from pylm.r.export import check_portable, exportable
from pylm.r.families import family_for_r
from pylm.rfiles import encode
from pylm.rlang.deparse import Verbatim
from pylm.rlang.syntax import Argument, Call, Expr, Name, variable_names
from pylm.rlang.values import Factor, Numeric, Text, Value, Vector, check_cells, doubles, take
from pylm.rlang.written_out import with_levels, written_out
from pylm.sources.rframes import frame_for_r
from pylm.sources.scope import n_rows_of

Components = dict[str, bytes | None]
_CLASSES = {"double": "numeric", "integer": "numeric", "logical": "logical"}


def _data_class(value: Vector) -> str:
    if isinstance(value, Numeric):
        is_matrix = value.stored.ndim == 2 and value.kind != "logical"
        return f"nmatrix.{value.stored.shape[1]}" if is_matrix else _CLASSES.get(value.kind, "other")
    return "character" if isinstance(value, Text) else "ordered" if value.ordered else "factor"


def _listed(expressions: tuple[Expr, ...] | list[Expr]) -> bytes:
    return encode.language(Call("list", tuple(map(Argument, expressions))))


def _used(factor: Factor) -> Factor:
    """Without its unused levels, as a model frame has it."""
    used = factor.with_used_levels()
    return factor if used.levels == factor.levels else replace(used, ordered=factor.ordered)


class SavedData:
    """The components that describe a model's data, which are the same for every kind of model."""

    def __init__(self, data: ModelData) -> None:
        check_portable(data)
        self.data, self._frame = data, data.problem.parts.sample
        labels, self._in_use = data.selection
        self._all_names = pd.Index(encode.distinct_names(labels))
        self.row_names = self._all_names[self._in_use]

    @cached_property
    def encoded_row_names(self) -> bytes:
        return encode.strings(self.row_names.tolist())

    def per_row(self, values: np.ndarray) -> bytes:
        """Values for the rows in use, with a first axis for the responses or without."""
        return self.by_response(np.atleast_2d(values).T, self.encoded_row_names)

    def by_response(self, values: np.ndarray, names: bytes | None) -> bytes:
        responses = self.data.response_names if values.shape[1] > 1 else None
        if responses is None:
            return encode.doubles(values, {"names": names})
        return encode.vector(Numeric(values, column_names=responses if any(responses) else None), names)

    @cached_property
    def _named_values(self) -> dict[str, Value]:
        """The columns in memory and the caller's values that the model uses."""
        names, scope = variable_names(*self.data.expressions.every), self.data.scope()
        return {name: value for name in names if (value := scope.find(name)) is not None}

    @cached_property
    def _settled(self) -> dict[str, Value | Expr]:
        """What the names stand for that new data will not supply."""
        n_rows = len(self._frame.all_labels) if self.data.in_memory else np.inf
        return {name: own for name, own in self._named_values.items() if (n_rows_of(own) or 0) < n_rows}

    @cached_property
    def _predvars(self) -> list[Expr]:
        # The model frame drops unused levels, and a variable such as as.numeric(g) needs them all.
        shortened = {
            name: with_levels(Name(name), value)
            for name, value in self._named_values.items()
            if isinstance(value, Factor)
            and len(getattr(self.data.factors.get(name), "levels", value.levels)) < len(value.levels)
        }
        return [
            expr if isinstance(expr, Name) else written_out(expr, self._settled | shortened)
            for expr in self.data.expressions.variables
        ]

    @cached_property
    def _columns(self) -> dict[str, Vector]:
        data, terms = self.data, self.data.terms
        columns = {name: variable_as_given(data, at) for at, name in enumerate(terms.frame_labels)}
        columns |= {name: _used(own) for name, own in columns.items() if isinstance(own, Factor)}
        # A glm's own data has the trials in its weights.
        if (weights := ModelData(data.call, data.expressions, data.problem).weights) is not None:
            columns["(weights)"] = Numeric(weights)
        if data.call.offset is not None:
            in_formula = sum(doubles(data.variable(position)).ravel() for position in terms.offsets)
            columns["(offset)"] = Numeric(np.asarray(data.offset) - in_formula)
        return columns

    def formula(self, expr: Expr, attributes: Components | None = None) -> bytes:
        own = {"class": encode.strings(["formula"]), ".Environment": encode.GLOBAL_ENVIRONMENT}
        return encode.call_with_attributes(expr, own | (attributes or {}))

    def _terms(self) -> bytes:
        terms = self.data.terms
        labels = terms.variable_labels
        # R marks a variable 2 where the term without it is absent, whatever its type and the intercept.
        in_full = codings(replace(terms, intercept=True), set(labels))
        factors = np.zeros((len(labels), len(terms.terms)))
        for number, (term, key) in enumerate(zip(terms.terms, terms.term_sets, strict=True)):
            factors[list(term), number] = [1 + (labels[position] in in_full[key]) for position in term]
        classes = [_data_class(value) for value in self._columns.values()]
        table = encode.vector(Numeric(factors, "integer", terms.term_labels), encode.strings(labels))
        attributes = {
            "variables": _listed(terms.variables),
            "offset": encode.integers(np.add(terms.offsets, 1)) if terms.offsets else None,
            "factors": table if terms.terms else encode.integers([]),
            "term.labels": encode.strings(terms.term_labels),
            "order": encode.integers([len(term) for term in terms.terms]),
            "intercept": encode.integers([terms.intercept]),
            "response": encode.integers([1]),
            "class": encode.strings(["terms", "formula"]),
            "predvars": _listed(self._predvars),
            "dataClasses": encode.strings(classes, {"names": encode.strings(list(self._columns))}),
        }
        return self.formula(terms.formula.expr, attributes)

    @property
    def _arrays(self) -> list[str]:
        call = self.data.call
        return [role for role in call.ROW_ARGUMENTS if getattr(call, role) == Name(f"({role})")]

    def _call(self) -> Call:
        """Predictions evaluate the call's offset and weights, so those too have their state written out."""
        call, expressions = self.data.call.call, self.data.expressions
        for_new_rows = {
            role: written_out(expr, self._settled)
            for role in ("weights", "offset")
            if (expr := getattr(expressions, role)) is not None and role not in self._arrays
        }
        arguments = {argument.name: argument.value for argument in call.arguments} | for_new_rows
        return replace(call, arguments=tuple(Argument(value, name) for name, value in arguments.items()))

    def components(self) -> Components:
        data, terms, omitted = self.data, self._terms(), None
        if data.n_omitted:
            kind = "exclude" if data.call.na_action == "na.exclude" else "omit"
            about = {"names": encode.strings(self._all_names[~self._in_use]), "class": encode.strings([kind])}
            omitted = encode.integers(np.flatnonzero(~self._in_use) + 1, about)
        contrasts = {name: encode.contrasts(own.contrasts, own.levels) for name, own in data.factors.items()}
        levels = {
            name: encode.strings(own.levels) for name, own in data.factors.items() if own.kind != "logical"
        }
        columns = [(name, encode.vector(value)) for name, value in self._columns.items()]
        labels = data.labels if encode.are_row_numbers(data.selection[0]) else self.row_names
        return {
            "na.action": omitted,
            "offset": None if data.offset is None else encode.doubles(data.offset),
            "contrasts": encode.named(contrasts) if contrasts else None,
            "xlevels": encode.named(levels) if data.terms.variables[1:] else None,
            "call": encode.language(self._call()),
            "terms": terms,
            "model": encode.frame(columns, labels, {"terms": terms, "na.action": omitted}),
        }

    def notes(self, shown: Call) -> Components:
        data, frame, labels = self.data, self._frame, self.data.selection[0]
        needed = variable_names(*self._predvars, *filter(None, [data.call.weights, data.call.offset]))
        columns = {
            name: encode.vector(value if frame.rows is None else take(value, frame.rows))
            for name, value in self._named_values.items()
            if data.in_memory and name in needed and name not in self._columns
            if isinstance(value, Vector) and len(value) == len(frame.all_labels)
        }
        return {
            "call": encode.language(shown),
            "verbatim": encode.strings([a.name for a in shown.arguments if isinstance(a.value, Verbatim)]),
            "arrays": encode.strings(self._arrays),
            "columns": encode.named(columns),
            "labels": None if encode.are_row_names(labels) else frame_for_r(pd.DataFrame(index=labels)),
        }


def decomposition(saved: SavedData, working: WorkingFit, response: np.ndarray, tol: float) -> Components:
    """The QR decomposition that R's methods work from, and the (k, rows) response rotated by it.

    LAPACK's reflection I - τvv', with v₁ = 1, is LINPACK's I - uu'/u₁ for u = τv. R keeps u₁ in
    `qraux` and the rest of u below the diagonal.
    """
    from scipy.linalg import lapack

    data, rank = saved.data, working.rank
    if not data.n_columns:
        return {}
    check_cells(data.n_rows, data.n_columns)
    roots = np.ones(data.n_rows) if working.weights is None else np.sqrt(working.weights)
    rows, pivot = np.flatnonzero(roots), np.argsort(~working.kept, kind="stable")
    weighted = data.matrix().T[np.ix_(pivot, rows)] * roots[rows]
    room = 64 * max(data.n_columns, len(response))  # for LAPACK to work in blocks
    packed, scales, *_ = lapack.dgeqrf(weighted.T, room, overwrite_a=True)
    effects = (response[:, rows] * roots[rows]).T
    if rank:
        effects = lapack.dormqr("L", "T", packed[:, :rank], scales[:rank], effects, room)[0]
    for column, scale in enumerate(scales):
        packed[column + 1 :, column] *= scale

    names = tuple(data.column_names[position] for position in pivot)
    row_names = saved.encoded_row_names if len(rows) == data.n_rows else encode.strings(saved.row_names[rows])
    parts = {
        "qr": encode.vector(Numeric(packed, column_names=names), row_names),
        "qraux": encode.doubles(np.pad(scales, (0, len(pivot) - len(scales)))),
        "pivot": encode.integers(pivot + 1),
        "tol": encode.doubles([tol]),
        "rank": encode.integers([rank]),
    }
    square = np.triu(np.pad(packed[: len(pivot)], ((0, max(0, len(pivot) - len(rows))), (0, 0))))
    return {
        "R": encode.vector(Numeric(square, column_names=names), encode.strings(names)),
        "effects": saved.by_response(effects, encode.strings([*names[:rank], *[""] * (len(rows) - rank)])),
        "qr": encode.named(parts, {"class": encode.strings(["qr"])}),
    }


def _glm_components(fit: GeneralizedLinearModel, saved: SavedData) -> Components:
    numbers = {"deviance": fit.deviance, "aic": fit.aic, "null.deviance": fit.null_deviance}
    truths = {"converged": fit.converged, "boundary": fit.boundary}
    control = {name: encode.doubles([fit.control[name]]) for name in ("epsilon", "maxit")}
    return {
        "family": family_for_r(fit.family),
        "linear.predictors": saved.per_row(fit.linear_predictors.to_numpy()),
        **{name: encode.doubles([value]) for name, value in numbers.items()},
        "iter": encode.integers([fit.iter]),
        "weights": saved.per_row(np.asarray(working_fit_of(fit, "saveRDS").weights)),
        "prior.weights": saved.per_row(saved.data.weights_or_ones),
        "df.null": encode.integers([fit.df_null]),
        "y": saved.per_row(saved.data.response),
        **{name: encode.integers([value], logical=True) for name, value in truths.items()},
        "formula": saved.formula(saved.data.call.formula.expr),
        "data": encode.GLOBAL_ENVIRONMENT,
        "control": encode.named({**control, "trace": encode.integers([False], logical=True)}),
        "method": encode.strings(["glm.fit"]),
        "assign": None,
    }


def fit_for_r(fit: Model) -> bytes:
    """The fit, encoded."""
    data, working = exportable(fit, "saveRDS"), working_fit_of(fit, "saveRDS")
    saved, names = SavedData(data), encode.strings(data.column_names) if data.n_columns else None
    response = data.combined(working.coefficients.T) + working.residuals
    components = {
        "coefficients": saved.by_response(
            np.where(working.kept[:, None], working.coefficients, np.nan), names
        ),
        "residuals": saved.per_row(working.residuals),
        "fitted.values": saved.per_row(working.fitted),
        "weights": None if data.weights is None else encode.doubles(data.weights),
        "rank": encode.integers([working.rank]),
        "assign": encode.integers(data.assign) if data.n_columns else None,
        **decomposition(saved, working, response, data.call.tol),
        "df.residual": encode.integers([working.df_residual]),
        **saved.components(),
    }
    classes = ["mlm", "lm"] if data.response_names else ["lm"]
    if isinstance(fit, AnovaModel):
        classes = [*["maov"] * bool(data.response_names), "aov", *classes]
    if isinstance(fit, GeneralizedLinearModel):
        components, classes = components | _glm_components(fit, saved), ["glm", "lm"]
    else:
        components["R"] = None
    notes = saved.notes(shown_call(fit) if isinstance(fit, AnovaModel) else data.call.call)
    return encode.named(components, {"class": encode.strings(classes), "pylm": encode.named(notes)})
