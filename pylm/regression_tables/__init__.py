"""Several models, or a summary of data, in one table, as text, Markdown, HTML or LaTeX."""

from pylm.core.keywords import check_keywords_in
from pylm.regression_tables.contents import Latex
from pylm.regression_tables.result import ModelTable
from pylm.regression_tables.table import stargazer

__all__ = ["Latex", "ModelTable", "stargazer"]

check_keywords_in(globals())
