"""R's lmtest package: tests of coefficients, of nested models and of a model's assumptions."""

from pylm.core.keywords import check_keywords_in
from pylm.lmtest.assumptions import BreuschGodfreyTest, bgtest, bptest, resettest
from pylm.lmtest.coefficients import CoefficientTests, coefci, coeftest
from pylm.lmtest.durbin_watson import dwtest
from pylm.lmtest.nested import lrtest, waldtest

__all__ = [
    "BreuschGodfreyTest",
    "CoefficientTests",
    "bgtest",
    "bptest",
    "coefci",
    "coeftest",
    "dwtest",
    "lrtest",
    "resettest",
    "waldtest",
]

check_keywords_in(globals())
