import pytest

from tests.support import r


@pytest.fixture(autouse=True, scope="module")
def emmeans_in_r():
    """Helpers that call R's package quietly, without attaching it."""
    r("""
        E <- function(...) suppressMessages(emmeans::emmeans(fit, ...))
        N <- function(x) if (is.factor(x)) type.convert(as.character(x), as.is = TRUE) else x
        S <- function(...) suppressMessages(summary(...))
    """)
