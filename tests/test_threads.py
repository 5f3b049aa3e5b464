import operator
import os
import threading
import time

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from pylm import coef, lm, model_matrix, summary
from pylm.errors import PylmWarning, warn
from pylm.threads import mapped, streamed


def blas_threads():
    return [library["num_threads"] for library in threadpool_info()]


def test_results_are_the_same_to_the_bit_on_any_number_of_threads():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 6)), columns=list("yabcde"))
    found = []
    for n_threads in (1, 3):
        with threadpool_limits(n_threads):
            found.append(summary(lm("y ~ .", frame)).coefficients)
    assert found[0].equals(found[1])


def test_a_fit_changes_no_setting_of_blas_and_leaves_no_thread():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300_000, 3)), columns=list("yab"))
    with threadpool_limits(2):
        before, n_threads = blas_threads(), threading.active_count()
        assert (
            lm("y ~ .", frame)._data.problem.fold(lambda block: [blas_threads()], operator.add)
            == [before] * 4
        )
        assert threading.active_count() == n_threads


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_interrupted_pass_leaves_no_thread(error):
    def fail(results):
        next(results)
        raise error

    with threadpool_limits(2):
        n_threads = threading.active_count()
        with pytest.raises(error):
            mapped(abs, range(100), fail)
        assert threading.active_count() == n_threads
        assert mapped(abs, range(-20, 0), list) == list(range(20, 0, -1))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_waits_for_a_fit_in_another_thread():
    problem = lm("y ~ x", {"y": np.arange(10_000) % 7, "x": np.arange(10_000)})._data.problem
    events, started = [], threading.Event()

    def fit():
        with problem.solving():
            started.set()
            time.sleep(0.05)
            problem.solved(1e-7)
            events.append("fitted")

    worker = threading.Thread(target=fit)
    worker.start()
    started.wait()
    child = os.fork() or os._exit(problem.solved(1e-7).rank)
    events.append("forked")
    worker.join()
    assert events == ["fitted", "forked"] and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


def test_a_wide_design_with_dependent_columns_in_later_panels():
    random, n_rows = np.random.default_rng(1), 3_000
    frame = pd.DataFrame({"g": random.permutation(np.arange(n_rows) % 700), "x": random.normal(size=n_rows)})
    frame = frame.assign(y=random.normal(size=n_rows), near=frame.g % 7 + 1e-3 * random.normal(size=n_rows))
    fit = lm("y ~ x + factor(g) + I(g/3) + near", frame)
    assert list(coef(fit).index[coef(fit).isna()]) == ["I(g/3)"]
    expected = np.linalg.lstsq(model_matrix(fit).drop(columns="I(g/3)"), frame.y)[0]
    np.testing.assert_allclose(coef(fit, complete=False), expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_a_stream_keeps_its_order_and_warns_at_the_callers_line(n_threads):
    def slow_at_first(number):
        time.sleep(0.01 * (number < 3))
        if number == 7:
            warn("seven")
        return number or None

    with threadpool_limits(n_threads), pytest.warns(PylmWarning, match="seven") as caught:
        assert list(streamed(slow_at_first, iter(range(30)))) == [None, *range(1, 30)]
    assert [own.filename for own in caught] == [__file__]


def test_a_stream_raises_its_first_error_and_leaves_no_thread():
    n_threads = threading.active_count()
    with threadpool_limits(3):
        with pytest.raises(ZeroDivisionError):
            list(streamed(lambda number: 1 / (number - 4), ([*range(6)][at] for at in range(9))))
        with pytest.raises(IndexError):
            list(streamed(abs, ([*range(6)][at] for at in range(9))))
        abandoned = streamed(abs, iter(range(100)))
        assert [next(abandoned), next(abandoned)] == [0, 1]
        del abandoned
    assert threading.active_count() == n_threads
