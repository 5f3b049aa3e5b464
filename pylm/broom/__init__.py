"""R's broom package: results as DataFrames with fixed column names."""

from pylm.broom import coefficients, fits, hypotheses, means, tables  # each registers its methods
from pylm.broom.rows import augment
from pylm.broom.verbs import glance, tidy

__all__ = ["augment", "glance", "tidy"]
