"""Linear models as an analysis of variance."""
