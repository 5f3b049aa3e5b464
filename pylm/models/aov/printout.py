"""The sums of squares that R prints for a fit from `aov`, or for one of its strata."""

from collections.abc import Mapping

import numpy as np

from pylm.core.working import LeastSquares
from pylm.printing.layout import Grid, Part
from pylm.printing.numbers import format_number, format_numbers, zapsmall


def _grid(fit: LeastSquares, effects: Mapping[str, np.ndarray]) -> Grid:
    columns = [(name, np.square(own).sum(axis=0), len(own)) for name, own in effects.items()]
    if fit.df_residual or not columns:
        columns.append(("Residuals" if fit.df_residual else "<empty>", fit.rss, fit.df_residual))
    names, squares, df = zip(*columns, strict=True)
    by_response = np.transpose(zapsmall(squares) if effects else squares)
    cells = np.transpose([*map(format_numbers, by_response), format_numbers(df)])
    responses = fit.data.response_names or ["Sum of Squares"]
    rows = responses if any(responses) else [f"resp {at + 1}" for at in range(len(responses))]
    return Grid([*rows, "Deg. of Freedom"], names, cells.tolist())


def squares_parts(fit: LeastSquares, n_effects: int, note: str = "") -> list[Part]:
    """`n_effects` is the number of columns that might have been estimated."""
    effects = fit.term_effects(intercept=False)
    parts: list[Part] = ["", "Terms:", _grid(fit, effects)]
    if effects or fit.df_residual:
        parts.append("")
    if fit.df_residual:
        errors = " ".join(map(format_number, np.sqrt(fit.dispersion)))
        parts.append(f"Residual standard error{'s' if fit.data.response_names else ''}: {errors}")
    if not effects:
        return parts
    if fit.rank < n_effects:
        parts.append(f"{n_effects - fit.rank} out of {n_effects} effects not estimable")
    # Only if the columns are orthogonal is each coefficient as precise as its column is long.
    is_orthogonal = (fit.root.lengths * fit.column_norms < 1 + 1e-12).all()
    parts.append(f"Estimated effects {'are balanced' if is_orthogonal else 'may be unbalanced'}")
    return [*parts, *filter(None, [note])]
