"""R's car package: tests of terms and hypotheses, and regression diagnostics."""

from pylm.car.anova import Anova, Manova
from pylm.car.autocorrelation import DurbinWatson as DurbinWatson
from pylm.car.autocorrelation import durbinWatsonTest
from pylm.car.covariance import hccm
from pylm.car.delta import DeltaMethod as DeltaMethod
from pylm.car.delta import deltaMethod
from pylm.car.hypothesis import LinearHypothesis as LinearHypothesis
from pylm.car.hypothesis import linearHypothesis
from pylm.car.inflation import vif
from pylm.car.influence_plot import influencePlot
from pylm.car.manova import MultivariateAnova as MultivariateAnova
from pylm.car.outliers import OutlierTest as OutlierTest
from pylm.car.outliers import outlierTest
from pylm.car.quantile_plot import qqPlot
from pylm.car.term_plots import avPlots, crPlots, residualPlots
from pylm.car.variances import LeveneTest as LeveneTest
from pylm.car.variances import leveneTest, ncvTest
from pylm.core.keywords import check_keywords_in

dwt, lht = durbinWatsonTest, linearHypothesis

__all__ = [
    "Anova",
    "Manova",
    "avPlots",
    "crPlots",
    "deltaMethod",
    "durbinWatsonTest",
    "dwt",
    "hccm",
    "influencePlot",
    "leveneTest",
    "lht",
    "linearHypothesis",
    "ncvTest",
    "outlierTest",
    "qqPlot",
    "residualPlots",
    "vif",
]

check_keywords_in(globals())
