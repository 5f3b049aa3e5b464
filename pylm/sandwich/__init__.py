"""R's sandwich package: covariances that hold under unequal variances, clustering and autocorrelation."""

from pylm.sandwich.autocorrelated import NeweyWest, bwNeweyWest
from pylm.sandwich.clustered import vcovCL
from pylm.sandwich.heteroscedastic import bread, estfun, meat, sandwich, vcovHC

__all__ = ["NeweyWest", "bread", "bwNeweyWest", "estfun", "meat", "sandwich", "vcovCL", "vcovHC"]
