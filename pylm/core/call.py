"""What a user asked to be fitted: the arguments of a fitter, checked and in R's terms."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

from pylm.core.arguments import DEFAULT_TOL, NA_OMIT, READERS, Readers, row_array, row_expression
from pylm.core.call_line import shown_as
from pylm.core.keywords import check_keywords
from pylm.design.frame import FrameExpressions
from pylm.design.schema import check_contrast_names
from pylm.errors import FormulaError
from pylm.formulas.terms import Formula, Terms, parse_formula, read_terms, terms_of
from pylm.rlang.syntax import Argument, Call, Expr, Literal, Name
from pylm.rlang.values import Numeric
from pylm.sources.file_partitions import Files
from pylm.sources.frames import Table
from pylm.sources.opening import Data, open_data
from pylm.sources.scope import Captured, Surroundings

_UNSHOWN_DEFAULTS = {"na_action": NA_OMIT, "singular_ok": True, "tol": DEFAULT_TOL}


@dataclass(frozen=True, eq=False)
class ModelCall:
    """`formula` is as written, and `shown` holds the other arguments as the Call line has them.

    An array given for one of `ROW_ARGUMENTS` is kept in `captured` under a name such as "(weights)",
    which the expression then holds. A fitter with other arguments has a subclass, with a field and
    a reader for each.
    """

    formula: Formula
    terms: Terms
    data: Data | None = None
    subset: Expr | None = None
    weights: Expr | None = None
    na_action: str = "na.omit"
    singular_ok: bool = True
    contrasts: Mapping[str, str | Numeric] = field(default_factory=dict)
    offset: Expr | None = None
    tol: float = DEFAULT_TOL
    captured: Captured = field(default_factory=Captured)
    shown: Mapping[str, Expr] = field(default_factory=dict)
    function: str = "lm"
    env: Mapping[str, Any] | None = None

    # Those after the formula, in R's order. The first `N_POSITIONAL` can be given without a name.
    ARGUMENTS: ClassVar[tuple[str, ...]] = (
        *("data", "subset", "weights", "na_action", "singular_ok", "contrasts", "offset", "tol"),
    )
    N_POSITIONAL: ClassVar[int] = 8
    ROW_ARGUMENTS: ClassVar[tuple[str, ...]] = ("subset", "weights", "offset")
    READERS: ClassVar[Readers] = READERS

    @classmethod
    def of(
        cls, formula: str, arguments: Mapping[str, Any], function: str, env: Mapping[str, Any] | None = None
    ) -> Self:
        """From the arguments that a user gave to `function`. Those left at their defaults are not shown."""
        if not isinstance(formula, str):
            parse_formula(formula)  # refuses it before the data is opened, in case the two were swapped
        check_keywords(function, arguments, cls.ARGUMENTS)
        given = {
            name: value
            for name, value in arguments.items()
            if value is not None and value is not _UNSHOWN_DEFAULTS.get(name)
        }
        captured = Captured()
        fields, shown = cls._read(given, None, captured, function, cls.N_POSITIONAL)
        data = fields.get("data")
        written, terms = read_terms(formula, data and data.names)
        check_contrast_names(terms, fields.get("contrasts", {}))
        return cls(written, terms, **fields, captured=captured, shown=shown, function=function, env=env)

    @classmethod
    def _read(
        cls,
        arguments: Mapping[str, Any],
        data: Data | None,
        captured: Captured,
        function: str,
        n_unnamed: int,
    ) -> tuple[dict[str, Any], dict[str, Expr]]:
        """The fields, and how each is shown."""
        fields: dict[str, Any] = {}
        shown: dict[str, Expr] = {}

        def as_written(name: str) -> Expr:
            position = cls.ARGUMENTS.index(name) + 1
            return shown_as(arguments[name], name, function, position if position <= n_unnamed else None)

        if "data" in arguments:
            data = open_data(arguments["data"])
        for name, value in arguments.items():
            if name == "data":
                path = isinstance(data, Files) and isinstance(value, str | os.PathLike | Files) and data.path
                fields[name], shown[name] = data, Literal(path, "character") if path else as_written(name)
            elif name not in cls.ROW_ARGUMENTS:
                fields[name], shown[name] = cls.READERS[name](value)
            elif isinstance(value, str):
                fields[name] = shown[name] = row_expression(value)
            else:
                captured.values[f"({name})"] = row_array(value, name, data, captured)
                fields[name], shown[name] = Name(f"({name})"), as_written(name)
        return fields, shown

    def surroundings(self, env: Mapping[str, Any] | None = None) -> Surroundings:
        """Where new text finds its names: in `env`, or else the fit's own, or else around the caller."""
        return Surroundings.of_caller(self.env if env is None else env)

    def with_arguments(self, arguments: Mapping[str, Any], function: str) -> Self:
        """A copy with some arguments replaced. None restores an argument's default."""
        check_keywords(function, arguments, self.ARGUMENTS)
        data = self.data.with_new_columns() if isinstance(self.data, Table) else self.data
        captured = self.captured.copy()
        given = {name: value for name, value in arguments.items() if value is not None}
        fields, shown = self._read(given, data, captured, function, 0)
        blank = type(self)(self.formula, self.terms)
        defaults = {name: getattr(blank, name) for name in arguments.keys() - given.keys()}
        kept = {name: expr for name, expr in self.shown.items() if name not in defaults}
        changes: dict[str, Any] = {"data": data} | defaults | fields
        return replace(self, **changes, captured=captured, shown=kept | shown)

    def __getstate__(self) -> dict[str, Any]:
        # What the model used of `env` is captured. The rest may be large or private.
        return vars(self) | {"env": self.env and {}}

    def with_terms(self, terms: Terms) -> Self:
        return replace(self, formula=terms.formula, terms=terms, captured=self.captured.copy())

    def reread(self) -> Self:
        """A copy in which `.` stands for the columns of the present data."""
        return replace(self, terms=terms_of(self.formula, None if self.data is None else self.data.names))

    @property
    def expressions(self) -> FrameExpressions:
        if self.formula.response is None:
            raise FormulaError("The formula has no response. Write it before the ~, as in y ~ x.")
        missing_allowed = self.na_action != "na.fail"
        return FrameExpressions(
            self.terms, self.terms.variables, self.subset, self.weights, self.offset, missing_allowed
        )

    @property
    def call(self) -> Call:
        """The call as R records it."""
        given = (name for name in self.ARGUMENTS if name in self.shown)
        others = (Argument(self.shown[name], name.replace("_", ".")) for name in given)
        return Call(self.function, (Argument(self.formula.expr, "formula"), *others))
