"""R's plots of data and of fits, drawn with matplotlib."""

from pylm.plots.fitted import plot_fit
from pylm.plots.generic import plot
from pylm.plots.interactions import interaction_plot
from pylm.plots.lines import abline
from pylm.plots.quantiles import qqline, qqnorm
from pylm.plots.terms import termplot

__all__ = ["abline", "interaction_plot", "plot", "plot_fit", "qqline", "qqnorm", "termplot"]
