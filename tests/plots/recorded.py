"""The numbers that R and matplotlib were asked to draw."""

import numpy as np

from tests.support import r, r_numbers, r_strings

r("""
    record <- function(drawing) {
        pdf(NULL); on.exit(dev.off()); dev.control("enable")
        drawing
        calls <- lapply(recordPlot()[[1]], function(entry) as.list(entry[[2]]))
        split(lapply(calls, `[`, -1), vapply(calls, function(call) toString(call[[1]]$name), ""))
    }
""")


def record(code):
    """Draw one page in R, and keep its graphics calls as `drawn`."""
    r(f"drawn <- record({{{code}}})")


def finite(points):
    points = np.asarray(points, dtype=float).reshape(-1, 2)
    return points[np.isfinite(points).all(axis=1)]


def r_series(kind):
    """Each set of points ("p"), line ("l") or set of spikes ("h") on the page."""
    count = int(r(f'length(chosen <- Filter(function(call) call[[2]] == "{kind}", drawn$C_plotXY))')[0])
    return [finite(r_numbers(f"with(chosen[[{at + 1}]][[1]], cbind(x, y))")) for at in range(count)]


def r_named_points():
    """The text last written on the page, and where."""
    r("named <- tail(drawn$C_text, 1)[[1]]")
    return r_strings("named[[2]]"), finite(r_numbers("with(named[[1]], cbind(x, y))"))


def r_line():
    return np.asarray(r_numbers("unname(unlist(drawn$C_abline[[1]][1:2]))"))


def points(ax):
    return np.asarray(ax.collections[0].get_offsets())


def lines(ax, label):
    return [finite(line.get_xydata()) for line in ax.lines if line.get_label() == label]


def straight_line(ax):
    """The intercept and slope of the last endless line, from where it is drawn."""
    line = ax.lines[-1]
    (x0, y0), (x1, y1) = (line.get_transform() - ax.transData).transform(line.get_xydata())
    slope = (y1 - y0) / (x1 - x0)
    return y0 - slope * x0, slope


def assert_close(got, expected, tolerance=1e-8):
    assert np.shape(got) == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * np.abs(np.asarray(expected)).max())
