"""Several models in one table, as text, Markdown, HTML or LaTeX."""

from pylm.side_by_side.table import ModelTable, stargazer

__all__ = ["ModelTable", "stargazer"]
