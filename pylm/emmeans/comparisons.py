"""What can be done with marginal means: contrast them, test them, and change their scale."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from pylm.core.keywords import check_keywords, check_switch
from pylm.emmeans.families import FAMILY_OPTIONS, Method, NamedContrasts, check_count, contrasts_for
from pylm.emmeans.inference import Estimands
from pylm.emmeans.options import (
    OPTIONS,
    ContrastKeywords,
    IntervalKeywords,
    Names,
    PairsKeywords,
    SummaryOptions,
    level_text,
    names_in,
)
from pylm.emmeans.results import EmmGrid, estimands_of, with_options
from pylm.emmeans.scales import Scale
from pylm.emmeans.summaries import EmmSummary, groups_of
from pylm.errors import PylmTypeError, PylmValueError, listed, positive_number
from pylm.printing.numbers import format_number, signif


def _level_labels(name: str, column: pd.Series) -> list[str]:
    """Levels as text. Those that are all numbers follow the name, as in `cyl4`."""
    texts = list(map(level_text, column))
    are_numbers = pd.to_numeric(pd.Series(texts), errors="coerce").notna().all()
    return [name + text for text in texts] if are_numbers else texts


def _row_labels(grid: pd.DataFrame, with_names: bool) -> np.ndarray:
    columns = [_level_labels(str(name) * with_names, column) for name, column in grid.items()]
    texts = [" ".join(levels) for levels in zip(*columns, strict=True)] or [""] * len(grid)
    return np.array([f"({text})" if re.search(r"[-+*/]", text) else text for text in texts], object)


def _contrasted(
    means: Estimands,
    method: Any,
    by: Sequence[str],
    options: Mapping[str, Any],
    name: str,
    ratios: bool,
    with_names: bool = True,
) -> Estimands:
    """One family of contrasts within each group."""
    # Numbers keep the order that at= gave them.
    in_order = {own: pd.factorize(means.grid[own])[0] for own in by if means.grid[own].dtype.kind == "f"}
    by, groups = list(by), groups_of(means.grid.assign(**in_order), by)
    while name in by:
        name += "1"

    @cache
    def family(*levels: str) -> NamedContrasts:
        return contrasts_for(method, list(levels), options)

    def in_groups(grid: pd.DataFrame, sign: str) -> tuple[list[NamedContrasts], pd.DataFrame]:
        levels = _row_labels(grid.drop(columns=by), with_names)
        found = [family(*levels[rows]) for rows in groups]
        counts = [len(own.labels) for own in found]
        check_count(sum(counts))
        labels = [sign.join(parts) for own in found for parts in own.labels]
        table = grid[by].iloc[np.repeat([rows[0] for rows in groups], counts)].reset_index(drop=True)
        table.insert(0, name, pd.Categorical(labels, list(dict.fromkeys(labels))))
        return found, table

    found, grid = in_groups(means.grid, " - ")
    weights = sparse.csr_array(sparse.block_diag([own.weights for own in found], format="csr"))
    weights = weights[:, np.argsort(np.concatenate(groups))]
    weights.eliminate_zeros()
    sums, sizes = weights @ np.ones(len(means.grid)), abs(weights) @ np.ones(len(means.grid))
    scale = means.scale.of_contrasts(ratios and bool((np.abs(sums) <= 1e-8 * sizes).all()))
    ratio_labels = means.grid if means.ratio_grid is None else means.ratio_grid
    adjust = next((own.adjust for own in found if own.adjust != "none"), "none")
    return replace(
        means,
        grid=grid,
        ratio_grid=in_groups(ratio_labels, " / ")[1] if scale.can_be_undone else None,
        functions=means.functions.contrasted(weights),
        scale=scale,
        options=SummaryOptions(
            (False, True), adjust=adjust, by=tuple(by), type=means.options.type, df=means.options.df
        ),
        heading="estimate",
        term="*".join(map(str, means.grid.columns.drop(by))),
        contrasted_by=frozenset(by),
        are_all_pairs=any(own.are_all_pairs for own in found),
    )


def _interacted(
    means: Estimands, methods: Any, by: Sequence[str], options: Mapping[str, Any], ratios: bool
) -> Estimands:
    """Contrasts of contrasts, one factor at a time."""
    factors = [str(name) for name in means.grid if name not in by]
    if not isinstance(methods, Mapping):
        each = list(methods) if isinstance(methods, list | tuple) else [methods]
        if not 0 < len(each) <= len(factors):
            raise PylmValueError(f"interaction must have one method, or one for each of: {listed(factors)}.")
        methods = {name: each[at % len(each)] for at, name in enumerate(factors)}
    if set(methods) != set(factors):
        raise PylmValueError(f"interaction must have a method for each of {listed(factors)}, and no others.")
    result = means
    for factor, method in reversed(list(methods.items())):
        others = [str(name) for name in result.grid if name != factor]
        name = f"{factor}_{method if isinstance(method, str) else 'custom'}"
        result = _contrasted(result, method, others, options, name, ratios, with_names=False)
    chosen = replace(result.options, adjust="none", by=tuple(by))
    return replace(
        result, options=chosen, term="*".join(methods), contrasted_by=frozenset(by), are_all_pairs=False
    )


def contrast_of(
    means: Estimands,
    method: Any,
    given: Mapping[str, Any],
    function: str,
    interaction: Any = False,
    simple: Names = None,
    name: str = "contrast",
    ratios: bool = True,
) -> Estimands:
    """`given` has the options of the family and those of the summary."""
    check_keywords(function, given, (*OPTIONS, *FAMILY_OPTIONS))
    check_switch(function, "reverse", given.get("reverse"))
    of_family = {key: value for key, value in given.items() if key in FAMILY_OPTIONS and value is not None}
    shown = {key: value for key, value in given.items() if key in OPTIONS and key != "by"}
    labels = list(means.grid)
    by = means.options.changed({"by": given.get("by", means.options.by)}, labels, function).by
    if simple is not None:
        if "by" in given or not set(names_in(simple, "simple")) <= set(labels):
            raise PylmValueError(f"simple takes the place of by, and must name some of: {listed(labels)}.")
        by = tuple(own for own in labels if own not in names_in(simple, "simple"))
    if interaction is False:
        result = _contrasted(means, method, by, of_family, name, ratios)
    else:
        result = _interacted(means, [method] if interaction is True else interaction, by, of_family, ratios)
    return with_options(result, shown, function)


def contrast(
    object: EmmGrid,
    method: Method = "eff",
    interaction: bool | Method | Sequence[Method] | Mapping[str, Method] = False,
    *,
    simple: Names = None,
    name: str = "contrast",
    ratios: bool = True,
    **options: Unpack[ContrastKeywords],
) -> EmmGrid:
    """Linear combinations of the means within each `by` group.

    Parameters
    ----------
    method : str or dict
        A family, such as "pairwise", "trt.vs.ctrl", "consec" or "poly". Or, by name, lists with a
        weight for each row of a group.
    interaction : str, list or dict
        A family for each factor, whose contrasts are then contrasted by the next. True uses `method`.
    simple : str or list
        The factors to contrast within each combination of the others.
    name : str
        The heading of the contrasts' labels.
    ratios : bool
        Whether `type="response"` turns differences of logs into ratios, and of logits into odds ratios.
    **options
        For the family: `ref`, `exclude` and `include` (labels, or positions counted from 1), `reverse`,
        `max_degree`, `scores`, `wts` and `family`. The others are defaults for `EmmGrid.summary`.

    Examples
    --------
    >>> from pylm import data, lm
    >>> from pylm.emmeans import emmeans
    >>> means = emmeans(lm("weight ~ group", data("PlantGrowth")), "group")
    >>> contrast(means, {"treated": [-1, 0.5, 0.5]}).table.round(3)
      contrast  estimate     SE    df  t.ratio  p.value
    0  treated     0.062  0.241  27.0    0.255    0.801
    """
    means = estimands_of(object, "contrast")
    return EmmGrid(contrast_of(means, method, options, "contrast", interaction, simple, name, ratios))


def pairs(
    x: EmmGrid,
    reverse: bool = False,
    *,
    interaction: bool = False,
    simple: Names = None,
    name: str = "contrast",
    ratios: bool = True,
    **options: Unpack[PairsKeywords],
) -> EmmGrid:
    """The difference of each pair of means within each `by` group, or their ratio on a log scale.

    `reverse` takes the earlier mean from the later one. The options are those of `contrast`.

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
    means, method = estimands_of(x, "pairs"), "revpairwise" if reverse else "pairwise"
    return EmmGrid(contrast_of(means, method, options, "pairs", interaction, simple, name, ratios))


def eff_size(
    object: EmmGrid,
    sigma: float,
    edf: float,
    method: Method = "pairwise",
    **options: Unpack[ContrastKeywords],
) -> EmmGrid:
    """Contrasts on the model's scale in units of `sigma`, such as Cohen's d.

    The errors allow for `sigma` being an estimate on `edf` degrees of freedom. If the means came with
    contrasts, those are used. The options are those of `contrast`.

    Examples
    --------
    >>> from pylm import data, df_residual, lm, sigma
    >>> from pylm.emmeans import emmeans
    >>> fit = lm("weight ~ group", data("PlantGrowth"))
    >>> eff_size(emmeans(fit, "group"), sigma(fit), df_residual(fit))["effect.size"].round(2).tolist()
    [0.6, -0.79, -1.39]
    """
    means = estimands_of(object, "eff_size")
    sigma, edf = positive_number(sigma, "sigma"), positive_number(edf, "edf")
    if object.emmeans is not object:
        if not (isinstance(method, str) and method in ("pairwise", "identity")):
            raise PylmValueError("These means came with contrasts. For others, pass their .emmeans.")
        means, method = estimands_of(object.contrasts, "eff_size"), "identity"
    own = means.functions
    scaled = replace(own, rows=own.rows / sigma, means=own.means / sigma, divisor_variance=0.5 / edf)
    note = f"sigma used for effect sizes: {format_number(signif([sigma], 4)[0])}"
    means = replace(means, functions=scaled, scale=Scale(), notes=(note,))
    result = contrast_of(means, method, {"infer": (True, False), "adjust": "none", **options}, "eff_size")
    return EmmGrid(replace(result, heading="effect.size"))


def test(
    object: EmmGrid, null: ArrayLike | None = None, joint: bool = False, **options: Unpack[IntervalKeywords]
) -> EmmSummary:
    """Test each estimate against `null`, 0 by default, on the model's scale, or if `joint` all at once."""
    estimands_of(object, "test")
    return object.test(null, joint, **options)


test.__test__ = False  # type: ignore[attr-defined]  # or pytest would run it wherever it is imported


def regrid(object: EmmGrid) -> EmmGrid:
    """The means on the response scale, so that `pairs` gives differences there, by the delta method."""
    means = estimands_of(object, "regrid")
    if means.term is not None:
        raise PylmTypeError("regrid() takes means. Apply it first, as in pairs(regrid(means)).")
    scale, own = means.scale.for_type("response"), means.functions
    if not scale.can_be_undone:
        return EmmGrid(means)
    values, slopes = scale.undone(own.estimates)
    rescaled = replace(own, rows=own.rows * np.nan_to_num(slopes)[:, None], means=values)
    return EmmGrid(replace(means, functions=rescaled, scale=Scale(), heading=scale.heading))
