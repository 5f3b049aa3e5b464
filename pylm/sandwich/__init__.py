"""R's sandwich package: covariances that hold under unequal variances, clustering and autocorrelation."""

from pylm.sandwich.heteroscedastic import bread, estfun, meat, sandwich, vcovHC
