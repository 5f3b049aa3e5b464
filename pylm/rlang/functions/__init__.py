"""The R functions that formulas may call. Importing a module enters its functions in the table."""

from pylm.rlang.functions import bases, conversions, factors, maths, summaries, vectors

__all__ = ["bases", "conversions", "factors", "maths", "summaries", "vectors"]
