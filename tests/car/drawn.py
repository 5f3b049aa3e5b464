"""The numbers that R and matplotlib were asked to draw."""

import numpy as np

from tests.support import r

r("""
    .drawn <- function(code) {
        pdf(NULL); on.exit(dev.off()); dev.control("enable")
        capture.output(.returned <<- code)
        shapes <- lapply(recordPlot()[[1]], function(operation) {
            a <- operation[[2]]
            switch(paste0(a[[1]]$name, ""),
                C_plotXY = list(a[[3]], cbind(a[[2]]$x, a[[2]]$y)),
                C_polygon = list("polygon", cbind(a[[2]], a[[3]])),
                C_segments = list("segment", cbind(a[[2]], a[[3]], a[[4]], a[[5]])),
                C_abline = if (!is.null(a[[2]])) list("abline", unname(c(a[[2]], a[[3]]))))
        })
        Filter(length, shapes)
    }
""")


def r_drawn(code):
    """R's shapes in order, by kind: "p" for points, "l" for lines. R keeps the value in `.returned`."""
    shapes = {}
    for kind, numbers in r(f".drawn({{{code}}})"):
        shapes.setdefault(kind[0], []).append(np.array(numbers))
    return shapes


def points(ax):
    return np.asarray(ax.collections[0].get_offsets())


def curve(ax, label="line"):
    return next(line.get_xydata() for line in ax.lines if line.get_label() == label)


def intercept_and_slope(ax):
    return np.polyfit(*curve(ax).T, 1)[::-1]


def texts(ax):
    return [text.get_text() for text in ax.texts]


def assert_close(got, wanted, tolerance=1e-9):
    np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(wanted).max())
