"""Several models in one table, as text, Markdown, HTML or LaTeX."""

from pylm.regression_tables.table import ModelTable, stargazer

__all__ = ["ModelTable", "stargazer"]
