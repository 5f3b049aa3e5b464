"""Every data frame of three R packages, written by `write.csv`, reads as `read.csv` reads it."""

import subprocess

import numpy as np
import pandas as pd
import pytest

from pylm.sources.files import read

# For each column, R states its name and class, and then its values, a line each.
SCRIPT = r"""
for (package in c("datasets", "MASS", "carData")) {
  sets <- if (package == "datasets") as.environment("package:datasets") else
    getNamespaceInfo(loadNamespace(package), "lazydata")
  for (name in ls(sets)) if (is.data.frame(frame <- get(name, sets))) {
    path <- paste0(package, "-", name, ".csv")
    write.csv(frame, path, fileEncoding = "UTF-8")
    back <- read.csv(path, check.names = FALSE, encoding = "UTF-8")
    shown <- function(x) if (is.double(x)) sprintf("%.17g", x) else as.character(x)
    columns <- Map(function(name, x) c(name, class(x), shown(x)), names(back)[-1], back[-1])
    writeLines(c(nrow(back), rownames(frame), unlist(columns)), paste0(path, ".read"), useBytes = TRUE)
  }
}
"""
KINDS = {"numeric": "f", "integer": "i", "logical": "b"}


def differences(path):
    count, *lines = path.with_name(f"{path.name}.read").read_text(encoding="utf-8").splitlines()
    labels, columns = (
        lines[: int(count)],
        np.reshape(np.array(lines[int(count) :], object), (-1, int(count) + 2)),
    )
    frame = read(path)
    if list(frame.columns) != list(columns[:, 0]) or list(map(str, frame.index)) != list(
        map(str.strip, labels)
    ):
        yield path.stem
        return
    for (name, kind, *cells), (_, column) in zip(columns, frame.items(), strict=True):
        if kind in ("numeric", "integer"):
            expected = [np.nan if cell == "NA" else float(cell) for cell in cells]
            # R's own conversion can miss the last bit.
            is_same = column.dtype.kind == KINDS[kind] and np.allclose(
                column.to_numpy(float, na_value=np.nan), expected, rtol=3e-16, atol=0, equal_nan=True
            )
        elif column.dtype.kind == "M":  # R leaves dates as text
            is_same = pd.to_datetime(cells, format="ISO8601").tolist() == pd.to_datetime(column).tolist()
        else:
            found = ["NA" if pd.isna(value) else str(value) for value in column.tolist()]
            expected = [cell.strip() or "NA" for cell in cells]
            is_same = (list(map(str.upper, found)) if kind == "logical" else found) == expected
        if not is_same:
            yield f"{path.stem}${name}"


@pytest.mark.filterwarnings("error")
def test_every_data_frame(tmp_path):
    (tmp_path / "write.R").write_text(SCRIPT)
    subprocess.run(["Rscript", "write.R"], cwd=tmp_path, check=True)
    paths = sorted(tmp_path.glob("*.csv"))
    assert len(paths) > 170
    assert [found for path in paths for found in differences(path)] == []
