"""What `regsubsets` returns: its summary, its coefficients and its plot."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd

from pylm.errors import PylmValueError, match_arg, whole_number
from pylm.leaps.search import Candidates
from pylm.plots.drawing import panels, plain, set_titles
from pylm.printing.labelled import RMatrix, RVector, r_matrix, r_vector
from pylm.printing.layout import Grid, Part, Printable, shown_positions
from pylm.printing.numbers import number_label, signif
from pylm.printing.objects import frame_grid
from pylm.rlang.deparse import deparse_lines
from pylm.rlang.syntax import Call

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TICKS = 40


class _Stars(RMatrix):
    """A matrix of text, which R prints in quotes."""

    def printout(self) -> list[Part]:
        rows, columns = shown_positions(*self.shape), shown_positions(*self.shape[::-1])
        cells = [[f'"{cell}"' for cell in column] for column in self.to_numpy()[np.ix_(rows, columns)].T]
        return [Grid(list(self.index[rows]), list(self.columns[columns]), cells, False, shape=self.shape)]


class Fits(list[Any], Printable):
    """A list with a result for each of several subsets, which prints as R's lists do."""

    def printout(self) -> list[Part]:
        return [part for at, own in enumerate(self, 1) for part in (f"[[{at}]]", *own.printout(), "")]

    __repr__ = Printable.__repr__


@dataclass(frozen=True, eq=False, repr=False)
class SubsetsSummary(Printable):
    """The subsets, by size and then from the best. Each vector has an entry for each of them.

    Attributes
    ----------
    which : RMatrix
        Whether each column is in each subset. The rows are labelled with their sizes.
    rsq, rss, adjr2, cp, bic : RVector
        R², the residual sum of squares, adjusted R², Mallows' Cp, and BIC up to a constant.
    outmat : RMatrix or None
        `which` as it is printed.
    obj : Subsets
    """

    which: RMatrix
    rsq: RVector
    rss: RVector
    adjr2: RVector
    cp: RVector
    bic: RVector
    outmat: RMatrix | None
    obj: Subsets

    def printout(self) -> list[Part]:
        return [*self.obj.printout(), *(["NULL"] if self.outmat is None else self.outmat.printout())]


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Printable):
    """The result of `regsubsets`, for `summary`, `coef`, `vcov` and `plot`.

    Attributes
    ----------
    xnames : list
        The columns: any intercept, those forced in, the free ones, and those forced out.
    nn : int
        The number of observations.
    nullrss, sserr : float
        The residual sum of squares with no column but the intercept, and with all of them.
    """

    xnames: list[str]
    method: str
    nbest: int
    intercept: bool
    nn: int
    nullrss: float
    sserr: float
    _rank: int
    _largest: int
    _forced: np.ndarray
    _which: np.ndarray
    _rss: np.ndarray
    _problem: Candidates
    _lengths: np.ndarray
    _call: Call | None = None

    def printout(self) -> list[Part]:
        names = self.xnames[self.intercept :]
        return [
            "Subset selection object",
            *(["Call: " + "\n".join(deparse_lines(self._call))] if self._call else []),
            f"{len(names)} Variables " + " (and intercept)" * self.intercept,
            frame_grid(pd.DataFrame(self._forced.T, names, ["Forced in", "Forced out"])),
            f"{self.nbest} subsets of each size up to {self._largest}",
            f"Selection Algorithm: {self.method}",
        ]

    def summary(
        self, all_best: bool = True, matrix: bool = True, matrix_logical: bool = False, df: int | None = None
    ) -> SubsetsSummary:
        """The columns and the statistics of each subset.

        Parameters
        ----------
        all_best : bool
            False keeps only the best of each size.
        matrix, matrix_logical : bool
            Whether there is an `outmat`, and whether it holds booleans in place of stars.
        df : int
            The degrees of freedom of the total sum of squares. By default `nn`, less 1 for an intercept.
        """
        n = self.nn if df is None else whole_number(df, "df", 1) + self.intercept
        counts = self._which.sum(axis=1)
        places = np.arange(len(counts)) - np.searchsorted(counts, counts) + 1
        shown = slice(None) if all_best else places == 1
        which, rss, counts, places = self._which[shown], self._rss[shown], counts[shown], places[shown]
        with np.errstate(all="ignore"):
            share, df_residual = rss / self.nullrss, np.where(n > counts, n - counts, np.nan)
            variance = self.sserr / (n - self._rank) if n > self._rank else np.nan
            adjusted, cp = 1 - share * (n - self.intercept) / df_residual, rss / variance - n + 2 * counts
            bic = np.where(n > counts, n * np.log(share) + counts * np.log(n), np.nan)
        sizes, outmat = [str(count - self.intercept) for count in counts], None
        if matrix:
            rows = [f"{size}  ( {place} )" for size, place in zip(sizes, places, strict=True)]
            marks, names = which[:, self.intercept :], self.xnames[self.intercept :]
            stars = np.where(marks, "*", " ")
            outmat = (
                r_matrix(marks.copy(), rows, names) if matrix_logical else _Stars(stars, rows, names, object)
            )
        rsq, rss, adjr2, cp, bic = map(r_vector, np.array([1 - share, rss, adjusted, cp, bic]))
        return SubsetsSummary(
            r_matrix(which.copy(), sizes, self.xnames), rsq, rss, adjr2, cp, bic, outmat, self
        )

    def _fitted(self, id: Any) -> tuple[RVector, RMatrix]:
        if not (isinstance(id, int | float | np.number) and id in range(1, len(self._rss) + 1)):
            raise PylmValueError(
                f"id counts the summary's rows from 1 to {len(self._rss)}, as in R, so it cannot be {id}. "
                "After argmin(), add 1."
            )
        members = self._which[int(id) - 1]
        own, names = self._problem.among(members), [self.xnames[at] for at in np.flatnonzero(members)]
        root = np.linalg.inv(own.columns) / self._lengths[members, None]
        variance = own.rest / (self.nn - len(names) or np.nan)
        return r_vector(root @ own.response, names), r_matrix(variance * root @ root.T, names, names)

    @overload
    def coef(self, id: int | np.integer) -> RVector: ...
    @overload
    def coef(self, id: Sequence[int]) -> list[RVector]: ...
    def coef(self, id: Any = None) -> Any:
        """The coefficients for row `id` of the summary, counted from 1, or a list for several."""
        return Fits(map(self.coef, id)) if np.ndim(id) else self._fitted(id)[0]

    @overload
    def vcov(self, id: int | np.integer) -> RMatrix: ...
    @overload
    def vcov(self, id: Sequence[int]) -> list[RMatrix]: ...
    def vcov(self, id: Any = None) -> Any:
        """The covariance of `coef(id)`, as `lm` would give it for those columns."""
        return Fits(map(self.vcov, id)) if np.ndim(id) else self._fitted(id)[1]

    def plot(
        self,
        labels: Sequence[str] | None = None,
        main: str = "",
        scale: Literal["bic", "Cp", "adjr2", "r2"] = "bic",
        *,
        ax: Any = None,
    ) -> Figure:
        """A row for each subset, with its columns shaded. The best by `scale` is at the top, and darkest."""
        from matplotlib import colormaps, rcParams

        name, found = match_arg("scale", scale, ("bic", "Cp", "adjr2", "r2")), self.summary(matrix=False)
        values = {"bic": found.bic, "Cp": found.cp, "adjr2": found.adjr2, "r2": found.rsq}[name].to_numpy()
        labels = self.xnames if labels is None else labels
        if len(labels) != len(self.xnames):
            raise PylmValueError(f"labels must name all {len(self.xnames)} columns, any intercept first.")
        losses = values if name in ("bic", "Cp") else -values
        rows = np.array([at for at in np.argsort(losses, kind="stable") if np.isfinite(losses[at])], int)
        if not len(rows):
            raise PylmValueError(
                f'{name} is not defined for these models, which fit exactly. Use scale="r2".'
            )
        greys = 0.85 * (losses[rows] - losses[rows[0]]) / (np.ptp(losses[rows]) or 1)
        figure, (axes,) = panels(1, ax)
        shades = np.where(self._which[rows], greys[:, None], 1.0)
        axes.imshow(shades, colormaps["gray"], vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        points = rcParams["font.size"] * min(1, max(0.5, 22 / max(len(labels), len(rows))))
        across, down = (range(0, count, -(-count // _MOST_TICKS)) for count in (len(labels), len(rows)))
        axes.set_xticks(across, [plain(labels[at]) for at in across], rotation=90, fontsize=points)
        axes.set_yticks(down, map(number_label, signif(values[rows[down]], 2)), fontsize=points)
        axes.grid(False)
        set_titles(axes, "", name, main)
        return figure
