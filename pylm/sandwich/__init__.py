"""R's sandwich package: covariances that hold under unequal variances, clustering and autocorrelation."""

from pylm.core.keywords import check_keywords_in
from pylm.sandwich.autocorrelated import NeweyWest, bwNeweyWest
from pylm.sandwich.clustered import vcovCL
from pylm.sandwich.heteroscedastic import bread, estfun, meat, sandwich, vcovHC
from pylm.sandwich.large import LargeCovariance

__all__ = [
    "LargeCovariance",
    "NeweyWest",
    "bread",
    "bwNeweyWest",
    "estfun",
    "meat",
    "sandwich",
    "vcovCL",
    "vcovHC",
]

check_keywords_in(globals())
