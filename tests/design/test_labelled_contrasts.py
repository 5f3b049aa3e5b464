import numpy as np
import pandas as pd
import pytest

from pylm import PylmError, coef, contr_sum, data, lm

CODING = np.array([[1.0, 0], [0, 2], [-1, -2]])


def coefficients(variable, coding):
    return coef(lm(f"mpg ~ {variable}", data("mtcars"), contrasts={variable: coding})).to_numpy()


@pytest.mark.parametrize("levels", [["4", "6", "8"], [4, 6, 8], [4.0, 6.0, 8.0]])
def test_rows_are_matched_to_levels(levels):
    shuffled = pd.DataFrame(CODING, levels).iloc[[2, 0, 1]]
    np.testing.assert_allclose(coefficients("factor(cyl)", shuffled), coefficients("factor(cyl)", CODING))
    np.testing.assert_allclose(
        coefficients("factor(cyl)", shuffled[0]), coefficients("factor(cyl)", CODING[:, 0])
    )


def test_a_logical():
    found = coefficients("I(am > 0)", pd.Series({True: 1.0, False: -1.0}))
    np.testing.assert_allclose(found, coefficients("I(am > 0)", [-1, 1]))


def test_labels_that_only_count_the_rows():
    np.testing.assert_allclose(
        coefficients("factor(cyl)", contr_sum(3)), coefficients("factor(cyl)", "contr.sum")
    )


def test_other_labels_are_refused():
    with pytest.raises(PylmError, match="rows 4, 6, 9, and its levels are 4, 6, 8"):
        coefficients("factor(cyl)", pd.DataFrame(CODING, [4, 6, 9]))
