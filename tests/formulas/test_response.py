"""A factor as the response, for the models that take one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, coef, lm
from pylm.core.call import ModelCall
from tests.paths import PATHS, routed

ROWS = pd.DataFrame(
    {
        "y": pd.Categorical([*"cdbcbadb", None, "c"], categories=[*"zabcd"]),
        "x": [1, 2, 3, 4, 5, np.nan, 7, 8, 9, 12],
    }
)


@pytest.fixture
def factors_allowed(monkeypatch):
    usual = ModelCall.expressions.fget
    allowing = property(lambda call: replace(usual(call), factor_response=True))
    monkeypatch.setattr(ModelCall, "expressions", allowing)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize(("subset", "failure"), [(None, "b"), ('y != "b"', "c")])
def test_the_first_level_in_use_is_failure(factors_allowed, path, subset, failure, tmp_path, monkeypatch):
    wanted = coef(lm(f'I(y != "{failure}") ~ x', ROWS, subset)).tolist()
    data = routed(path, ROWS, tmp_path, monkeypatch)
    assert coef(lm("y ~ x", data, subset)).tolist() == pytest.approx(wanted)


def test_text_is_refused(factors_allowed):
    with pytest.raises(PylmError, match="what counts as a success"):
        lm("as.character(y) ~ x", ROWS)
