"""What can be done with marginal means: compare them, test them, and change their scale."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pylm.emmeans.averaging import MOST_ROWS
from pylm.emmeans.functions import LinearFunctions
from pylm.emmeans.results import EmmGrid, EmmList, SummaryOptions
from pylm.emmeans.summaries import groups_of
from pylm.emmeans.transformations import Transformation
from pylm.errors import PylmTypeError, PylmValueError
from pylm.printing.numbers import number_label


def _means(given: Any, function: str) -> EmmGrid:
    result = given.emmeans if isinstance(given, EmmList) else given
    if not isinstance(result, EmmGrid):
        raise PylmTypeError(f"{function}() takes a result of emmeans(), not {type(result).__name__}.")
    return result


def _level_labels(name: str, column: pd.Series) -> list[str]:
    """Levels as text. Those that are all numbers follow the predictor's name, as in `cyl4`."""
    if column.dtype.kind == "b":
        return ["TRUE" if value else "FALSE" for value in column]
    texts = list(map(number_label if column.dtype.kind == "f" else str, column))
    are_numbers = pd.to_numeric(pd.Series(texts), errors="coerce").notna().all()
    return [name + text for text in texts] if are_numbers else texts


def _pair_grid(
    grid: pd.DataFrame, by: list[str], first: np.ndarray, second: np.ndarray, sign: str
) -> pd.DataFrame:
    columns = [_level_labels(str(name), column) for name, column in grid.drop(columns=by).items()]
    texts = [" ".join(levels) for levels in zip(*columns, strict=True)]
    texts = [f"({text})" if re.search(r"[-+*/]", text) else text for text in texts]
    labels = [
        "(nothing)" if one == other else f"{texts[one]} {sign} {texts[other]}"
        for one, other in zip(first.tolist(), second.tolist(), strict=True)
    ]
    result = grid[by].iloc[first].reset_index(drop=True)
    name = "contrast"
    while name in by:
        name += "1"
    result.insert(0, name, pd.Categorical(labels, list(dict.fromkeys(labels))))
    return result


def pairs(x: EmmGrid | EmmList, reverse: bool = False, **options: Any) -> EmmGrid:
    """The difference of each pair of means within each `by` group, or their ratio on a log scale.

    Parameters
    ----------
    reverse : bool
        Take the earlier mean from the later one.
    **options
        Defaults for the summary: `adjust` ("tukey"), `by`, `type`, `infer`, `level`, `null` and `side`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> from pylm.emmeans import emmeans
    >>> pairs(emmeans(lm("weight ~ group", data("PlantGrowth")), "group")).table.round(3)
          contrast  estimate     SE    df  t.ratio  p.value
    0  ctrl - trt1     0.371  0.279  27.0    1.331    0.391
    1  ctrl - trt2    -0.494  0.279  27.0   -1.772    0.198
    2  trt1 - trt2    -0.865  0.279  27.0   -3.103    0.012
    """
    means = _means(x, "pairs")
    defaults = SummaryOptions((False, True), adjust="tukey", by=means.options.by, type=means.options.type)
    chosen = defaults.changed(options, list(means.grid))
    by, groups = list(chosen.by), groups_of(means.grid, chosen.by)
    n_pairs = sum(len(rows) * (len(rows) - 1) // 2 for rows in groups)
    if n_pairs > MOST_ROWS:
        raise PylmValueError(
            f"There are {n_pairs:,} pairs, and the limit is {MOST_ROWS:,}. Compare within groups with by=, "
            "or pick fewer levels with at=."
        )
    places = np.tril_indices if reverse else np.triu_indices
    # A lone mean is paired with itself, which leaves a row that says there is nothing to compare.
    first, second = np.hstack(
        [
            rows[np.array(places(len(rows), -1 if reverse else 1)) if len(rows) > 1 else [[0], [0]]]
            for rows in groups
        ]
    )
    ratio_labels = means.grid if means.ratio_grid is None else means.ratio_grid
    return replace(
        means,
        grid=_pair_grid(means.grid, by, first, second, "-"),
        ratio_grid=_pair_grid(ratio_labels, by, first, second, "/"),
        functions=means.functions.differences(first, second),
        options=chosen,
        estimate_name="estimate",
        paired_by=frozenset(by),
    )


def test(object: EmmGrid | EmmList, null: Any = None, **options: Any) -> Any:
    """Test each estimate against `null`, 0 by default, on the model's scale. `summary` has the options."""
    _means(object, "test")
    return object.test(null, **options)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it wherever it is imported


def regrid(object: EmmGrid | EmmList) -> EmmGrid:
    """The means on the response scale, so that `pairs` gives differences there, by the delta method."""
    means = _means(object, "regrid")
    scale, functions = means.transformation, means.functions
    if means.ratio_grid is not None:
        raise PylmValueError("regrid() takes means. Apply it first, as in pairs(regrid(means)).")
    if scale.name is None and scale.label is not None:
        raise PylmValueError(
            f'The transformation "{scale.label}" cannot be undone. Stay on the model\'s scale.'
        )
    if scale.name is None:
        return means
    values, slopes = scale.undone(functions.estimates)
    rescaled = LinearFunctions.of(functions.fit, functions.rows * np.nan_to_num(slopes)[:, None], values)
    return replace(means, functions=rescaled, transformation=Transformation(), estimate_name="response")
