"""Sums of products of scores, from which sandwich, lmtest and estimatr make their covariances."""
