"""R's `summary` of a fit from `aov`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np
import pandas as pd

from pylm.core.data import ModelData
from pylm.core.distributions import f_test
from pylm.core.model import Model, least_squares_of
from pylm.core.results import AnovaTable, NamedResults, check_digits
from pylm.core.working import LeastSquares
from pylm.errors import PylmTypeError, PylmValueError
from pylm.methods.coefficients import chosen_positions
from pylm.models.lm.anova import sequential_table
from pylm.printing.layout import Part, pad
from pylm.printing.tables import anova_table

Split = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class AnovaSummary(AnovaTable):
    """The table of one response. `table` holds the numbers, and `result["Pr(>F)"]` is one column."""

    margin: int = 0  # R leaves room for the intercept's name even where its row is not shown
    note: str = ""

    def printout(self) -> list[Part]:
        table = self.table.rename(index=lambda name: pad(name, self.margin, right=False))
        return [*anova_table(table, self.digits, self.signif_stars), *filter(None, [self.note])]


class AnovaSummaries(NamedResults[AnovaSummary]):
    """A table for each response, by its name or by position from 0."""

    def __init__(self, summaries: list[tuple[str, AnovaSummary]], note: str) -> None:
        super().__init__(summaries)
        self.note = note

    def printout(self) -> list[Part]:
        parts = [part for name, own in self._members for part in (f" Response {name} :", *own.printout(), "")]
        return [*parts, *filter(None, [self.note])]


def _split_columns(data: ModelData, split: Split, expand: bool) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each part's term, its name and its columns of the design."""
    if not (isinstance(split, Mapping) and all(isinstance(parts, Mapping) for parts in split.values())):
        raise PylmTypeError(
            'split must map terms to named parts, as in {"dose": {"linear": 0, "rest": [1, 2]}}.'
        )
    labels, design = data.terms.term_labels, data.problem.design
    chosen: dict[str, dict[str, list[int]]] = {}
    for number in chosen_positions(list(split), labels, "split"):
        label, term = labels[number], design.term_columns[number]
        names = design.column_names[term.start : term.start + term.width]
        chosen[label] = {
            name: sorted(set(chosen_positions(own, names, f"split['{label}']")))
            for name, own in split[label].items()
        }
    for label, term in zip(labels, design.term_columns, strict=True):
        columns = term.start + np.arange(term.width)
        variables = [data.terms.variable_labels[position] for position in term.variables]
        if label in chosen:
            yield from ((label, name, columns[own]) for name, own in chosen[label].items())
        elif expand and chosen.keys() & set(variables):
            choices = []
            for variable, width in zip(variables, term.widths, strict=True):
                if variable in chosen and width != design.term_columns[labels.index(variable)].width:
                    raise PylmValueError(
                        f"'{label}' codes '{variable}' differently. Pass expand_split=False."
                    )
                choices.append(chosen.get(variable, {"": list(range(width))}).items())
            for slowest_first in product(*reversed(choices)):
                part_names, positions = zip(*slowest_first, strict=True)
                picked = columns.reshape(term.widths[::-1])[np.ix_(*positions)]
                yield label, ".".join(filter(None, reversed(part_names))), picked.ravel()


def _with_parts(
    table: pd.DataFrame, fit: LeastSquares, response: int, split: Split, expand: bool
) -> pd.DataFrame:
    rows = {label: [(label, *row)] for label, *row in table.itertuples()}
    for label, name, columns in _split_columns(fit.data, split, expand):
        effects = fit.effects[np.isin(np.flatnonzero(fit.kept), columns), response]
        if df := len(effects):
            squares = effects @ effects
            ratio, p_value = map(float, f_test(squares, df, fit.rss[response], fit.df_residual))
            rows[label].append((f"  {label}: {name}", df, squares, squares / df, ratio, p_value))
    records = [row for own in rows.values() for row in own]
    return pd.DataFrame([row[1:] for row in records], [row[0] for row in records], table.columns)


def summarise_anova(
    object: Model,
    intercept: bool = False,
    split: Split | None = None,
    expand_split: bool = True,
    *,
    digits: int | None = None,
    signif_stars: bool = True,
) -> AnovaSummary:
    """The sequential table as an `AnovaSummary`, or `AnovaSummaries` for several responses.

    Parameters
    ----------
    intercept : bool
        Give the intercept a row.
    split : dict
        For a term, named parts that get rows of their own. A part lists some of the term's
        coefficients, by name or counted from 0: `{"dose": {"linear": 0, "rest": [1, 2]}}`.
    expand_split : bool
        Split the interactions of a factor that is split.
    """
    fit = least_squares_of(object, "summary_aov")
    found = summary_of(fit, intercept, split, expand_split, digits, signif_stars, fit.data.omitted_note)
    return cast(AnovaSummary, found)


def summary_of(
    fit: LeastSquares,
    intercept: bool,
    split: Split | None,
    expand: bool,
    digits: int | None,
    signif_stars: bool,
    note: str = "",
) -> AnovaSummary | AnovaSummaries:
    responses, margin = fit.data.response_names, len("(Intercept)") * ("(Intercept)" in fit.term_effects())
    shown_digits = check_digits((5 if responses else 4) if digits is None else digits)

    def of_response(response: int, note: str) -> AnovaSummary:
        table = sequential_table(fit, response, intercept)
        if split is not None:
            table = _with_parts(table, fit, response, split, expand)
        table = table if fit.df_residual else table.iloc[:-1, :3]
        return AnovaSummary(table, (), shown_digits, signif_stars, margin, note)

    if responses is None:
        return of_response(0, note)
    return AnovaSummaries(
        [(name or str(at + 1), of_response(at, "")) for at, name in enumerate(responses)], note
    )
