import numpy as np
import pytest

from pylm import PylmError
from pylm.rlang.random import RStream
from tests.support import r_numbers


@pytest.mark.parametrize("seed", [0, 1, 42, -7, 2**31 - 1])
def test_draws_continue_as_in_r(seed):
    stream = RStream(seed)
    assert stream.runif(1000).tolist() == r_numbers(f"set.seed({seed}); runif(1000)").tolist()
    np.testing.assert_allclose(stream.rnorm(5001), r_numbers("rnorm(5001)"), rtol=1e-14)
    assert stream.runif(3, 2, 2).tolist() == r_numbers("runif(3, 2, 2)").tolist()
    assert stream.runif(3, 1, [2, 1, 5]).tolist() == r_numbers("runif(3, 1, c(2, 1, 5))").tolist()
    stream.skip(100_000)
    assert stream.runif(9, -250, 100).tolist() == r_numbers("runif(1e5); runif(9, -250, 100)").tolist()


def test_the_seed_and_a_draw_of_zero_are_as_r_shows_them():
    stream = RStream(7)
    state = stream._bits.state
    assert (r_numbers("set.seed(7); .Random.seed[-(1:2)]") % 2**32).tolist() == state["state"]["key"].tolist()
    state["state"]["key"][1], state["state"]["pos"] = 0, 1
    stream._bits.state = state
    assert stream.runif(1).tolist() == r_numbers(".Random.seed[c(2, 4)] <- 1:0; runif(1)").tolist()


def test_a_fresh_stream_can_be_repeated():
    stream = RStream()
    draws = stream.runif(5).tolist()
    assert draws == RStream(stream.seed).runif(5).tolist() != RStream().runif(5).tolist()


@pytest.mark.parametrize("seed", ["1", 1.5, 2**31, float("nan")])
def test_bad_seeds(seed):
    with pytest.raises(PylmError, match="whole number"):
        RStream(seed)
