"""How least squares finds its line: the cost, five ways to its minimum, and pictures of them."""

from pylm.core.keywords import check_keywords_in
from pylm.learn.algebra import NormalEquation, closed_form, normal_equation, pseudoinverse
from pylm.learn.costs import cost, rss
from pylm.learn.descent import Descent, gradient_descent
from pylm.learn.landscapes import plot_contours, plot_surface
from pylm.learn.pictures import plot_cost, plot_lines, plot_residuals, plot_trials
from pylm.learn.search import Search, grid_search, random_search

__all__ = [
    "Descent",
    "NormalEquation",
    "Search",
    "closed_form",
    "cost",
    "gradient_descent",
    "grid_search",
    "normal_equation",
    "plot_contours",
    "plot_cost",
    "plot_lines",
    "plot_residuals",
    "plot_surface",
    "plot_trials",
    "pseudoinverse",
    "random_search",
    "rss",
]
check_keywords_in(globals())
