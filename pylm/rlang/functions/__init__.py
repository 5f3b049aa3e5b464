"""The R functions that formulas may call. Importing a module enters its functions in the table."""

from pylm.rlang.functions import (
    bases,
    codings,
    conversions,
    factors,
    intervals,
    maths,
    orders,
    sequences,
    strings,
    summaries,
    vectors,
)
