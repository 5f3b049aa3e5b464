"""Drawn text neither overprints nor leaves the figure."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from pylm import TukeyHSD, aov, lm, plot, plot_fit, termplot

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # of a layout that has collapsed

ANSWERS = ["Strongly disagree with it", "Neither agree nor disagree", "Strongly agree with it"]
PLACES = [f"Department of regional studies number {at} (northern campus)" for at in range(7)]


def frame(levels, name="g"):
    x, y = np.random.default_rng(1).normal(size=(2, 4 * len(levels)))
    return pd.DataFrame({name: levels * 4, "x": x, "y": y})


def extents(texts):
    return [text.get_window_extent() for text in texts if text.get_text()]


def assert_apart(texts):
    assert len(texts) > 1
    assert not any(one.overlaps(other) for one, other in combinations(extents(texts), 2))


def assert_inside(figure, texts):
    for box in extents(texts):
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)


@pytest.mark.parametrize("far", [9, 15, 40, 400, 40_000])
def test_one_high_leverage(far):
    figure = plot(lm("y ~ x", {"x": [1, 2, 3, 4, 5, 6, 7, far], "y": [1, 3, 2, 5, 4, 7, 5, 9]}), [5, 6])
    figure.draw_without_rendering()
    fifth, sixth = figure.axes
    assert {"0.5", "1"} <= {text.get_text() for text in fifth.texts}
    for ax in figure.axes:
        assert_apart([text for text in ax.texts if text.get_in_layout()])
    assert_apart(sixth.get_xticklabels())
    named = np.array([float(text.get_text()) for text in sixth.get_xticklabels()])
    assert len(named) > 2
    np.testing.assert_allclose(named / (1 - named), sixth.get_xticks())


@pytest.mark.parametrize(
    "levels", [ANSWERS, PLACES, [f"{'x' * 40}{at}{'y' * 40}{at % 2}" for at in range(30)]]
)
def test_long_level_names_leave_room_for_termplot(levels):
    figure = termplot(lm("y ~ x + g", frame(levels)))
    figure.draw_without_rendering()
    ax = figure.axes[1]
    names = ax.get_xticklabels()
    assert ax.bbox.height > 0.5 * figure.bbox.height
    assert ax.bbox.width > 0.3 * figure.bbox.width
    assert len({text.get_text() for text in names}) == len(names)
    assert_inside(figure, [*names, ax.xaxis.label])
    if levels is ANSWERS:
        assert_apart(names)
        assert [text.get_text().replace("\n", " ") for text in names] == sorted(levels)


@pytest.mark.parametrize("levels", [ANSWERS, PLACES])
def test_tukey_labels_are_whole(levels):
    rows = frame(levels, "kind_of_answer_given").assign(
        half=lambda d: np.where(d.index < len(d) / 2, "a", "b")
    )
    terms = "half * kind_of_answer_given" if levels is ANSWERS else "kind_of_answer_given"
    intervals = TukeyHSD(aov(f"y ~ {terms}", rows))
    figure = plot(intervals)
    figure.draw_without_rendering()
    for ax, table in zip(figure.axes, intervals.values(), strict=True):
        assert [text.get_text() for text in ax.get_yticklabels()] == list(table.index)
        assert_inside(figure, [*ax.get_yticklabels(), ax.xaxis.label, ax.title])
    assert_apart([*figure.axes[-1].get_yticklabels(), *(ax.xaxis.label for ax in figure.axes)])


def test_a_legend_lies_beside_the_axes_and_keeps_every_level():
    figure = plot_fit(lm("y ~ x + g", frame(["_first", *PLACES])))
    figure.draw_without_rendering()
    (ax,) = figure.axes
    names = ax.get_legend().get_texts()
    assert len({text.get_text() for text in names} - {"_first"}) == len(names) - 1 == 7
    assert_inside(figure, names)
    assert not any(box.overlaps(ax.bbox) for box in extents(names))
