"""Generated models, each refitted by R."""

import pytest

from pylm import PylmError
from pylm.r import crosscheck
from tests.parity.generator import describe, fit_generated

BATCH = 10
# The data can make a model impossible, in R too.
IMPOSSIBLE = ("has only one level", "is infinite in row")


@pytest.mark.parametrize("first", range(0, 300, BATCH))
def test_generated_models(first):
    reports = {}
    for seed in range(first, first + BATCH):
        try:
            reports[seed] = crosscheck(fit_generated(seed))
        except PylmError as error:
            assert any(cause in str(error) for cause in IMPOSSIBLE), f"{describe(seed)}\n{error}"
    failures = [f"{describe(seed)}\n{report}" for seed, report in reports.items() if not report.ok]
    assert not failures, "\n\n".join(failures)
    assert len(reports) >= BATCH - 2
