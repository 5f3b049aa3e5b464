"""Data that is read in parts: files, patterns and Dask."""

import io
import os
import pickle
import sys

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster, get_worker

import pylm
from pylm import PylmError, coef, lm, summary
from pylm.sizes import SIZES
from pylm.sources import progress


def rows(n=60, seed=1):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=n), "g": random.choice(list("abc"), n)})
    return frame.assign(y=frame.x + random.normal(size=n))


def below_call(fit):
    return str(summary(fit)).partition("Residuals")[2]


@pytest.fixture(params=["gathered", "streamed"])
def either_way(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(SIZES, "most_cells_in_memory", -1)


@pytest.fixture
def streamed(monkeypatch):
    monkeypatch.setattr(SIZES, "most_cells_in_memory", -1)


def write(folder, parts, suffix="parquet"):
    for number, part in enumerate(parts):
        getattr(part, f"to_{suffix}")(folder / f"part-{number}.{suffix}", index=False)
    return str(folder / f"*.{suffix}")


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_pattern_or_a_folder_is_one_table_in_natural_order(suffix, tmp_path, either_way):
    frame = rows()
    pattern = write(tmp_path, [frame[at : at + 5] for at in range(0, 60, 5)], suffix)
    (tmp_path / "_SUCCESS").touch()
    for data in (pattern, tmp_path):
        fit = lm("y ~ x + g", data)
        pd.testing.assert_series_equal(pylm.residuals(fit), pylm.residuals(lm("y ~ x + g", frame)))
        assert fit.call == f'lm(formula = y ~ x + g, data = "{data}")'


def test_only_the_columns_used_are_read_and_others_come_when_needed(tmp_path, either_way):
    frame = rows().assign(broken=["1.5"] * 59 + ["oops"])
    fit = lm("y ~ x", write(tmp_path, [frame], "csv"))
    assert below_call(pylm.update(fit, ". ~ . + g")) == below_call(lm("y ~ x + g", frame))
    with pytest.raises(PylmError, match="oops"):
        pylm.update(fit, ". ~ . + broken")


def test_scan_passes_options_to_the_reader(tmp_path):
    rows().replace({"g": {"c": "?"}}).to_csv(tmp_path / "d.csv", index=False)
    assert lm("y ~ g", pylm.scan(tmp_path / "d.csv", na_strings=["?"])).xlevels == {"g": ["a", "b"]}


@pytest.mark.parametrize(
    ("orders", "levels"),
    [
        ([["b", "c"], ["a", "c"]], ["a", "b", "c"]),
        ([[9, 10], [2, 10]], ["2", "9", "10"]),
        ([["mid", "high"], ["low", "mid"]], ["low", "mid", "high"]),
    ],
)
def test_categories_that_differ_between_parts_keep_their_order(orders, levels, tmp_path, either_way):
    parts = [rows(8, seed).assign(g=pd.Categorical(order * 4, order)) for seed, order in enumerate(orders)]
    assert lm("y ~ g", write(tmp_path, parts)).xlevels == {"g": levels}
    assert lm("y ~ g", dd.from_map(lambda part: part, parts, enforce_metadata=False)).xlevels == {"g": levels}


def test_a_column_that_starts_empty_takes_its_type_from_later_parts(tmp_path, either_way):
    pattern = write(tmp_path, [rows(5).assign(g=None), rows()], "csv")
    assert coef(lm("y ~ g", pattern)).tolist() == pytest.approx(coef(lm("y ~ g", rows())).tolist())


def test_damaged_data_gives_no_fit(tmp_path, either_way):
    with pytest.raises(
        PylmError, match=r"'x' changes type: it is numeric in one part .* and text in another"
    ):
        lm("y ~ x", write(tmp_path, [rows(), rows().assign(x="high")]))
    with pytest.raises(PylmError, match=r"differ in the column.* x"):
        lm("y ~ g", write(tmp_path, [rows(), rows().drop(columns="x")]))
    pattern = write(tmp_path, [rows(), rows()])
    os.truncate(tmp_path / "part-1.parquet", 900)
    with pytest.raises(PylmError, match="truncated"):
        lm("y ~ x", pattern)
    with pytest.raises(PylmError, match="Dask could not compute"):
        lm("y ~ x", dd.read_parquet(pattern))
    with pytest.raises(FileNotFoundError, match="No file matches"):
        lm("y ~ x", str(tmp_path / "*.tsv"))


def test_a_file_that_changes_is_noticed_and_the_summary_still_prints(tmp_path, streamed):
    fit = lm("y ~ x", write(tmp_path, [rows(), rows()]))
    report = summary(fit)
    write(tmp_path, [rows(70)])
    with pytest.raises(PylmError, match="changed"):
        pylm.residuals(fit)
    assert "Median" in str(report)


@pytest.mark.parametrize(
    "change", [lambda x, random: x + random.normal(), lambda x, random: random.permutation(x)]
)
def test_a_dask_frame_that_changes_between_passes_is_refused(change):
    random = np.random.default_rng(0)
    frame = dd.from_pandas(rows(), 3).map_partitions(lambda part: part.assign(x=change(part.x, random)))
    with pytest.raises(PylmError, match="changed between passes"):
        lm("y ~ x", frame)


@pytest.mark.parametrize(
    ("formula", "arguments", "cause"),
    [
        ("y ~ cumsum(x)", {}, r"cumsum\(\) needs all the rows"),
        ("y ~ rank(x)", {}, r"rank\(\)"),
        ("y ~ x[60:1]", {}, "A subscript"),
        ("y ~ I(x * c(1, -1))", {}, r"The vector c\(1, -1\)"),
        ("y ~ I(x %in% y)", {}, "right of %in%"),
        ("y ~ I(x - mean(x, trim = 0.1))", {}, "trimmed mean"),
        ("y ~ seq(1, 60)", {}, "does not come from the data's columns"),
        ("y ~ x", {"subset": "1:30"}, "subset must be a condition"),
        ("y ~ x", {"weights": np.ones(60)}, "does not come from the data's columns"),
        ("y ~ centre(x)", {"env": {"centre": lambda x: x - x.mean()}}, r"centre\(\)"),
        ("y ~ I(1/(x - min(x)))", {}, "infinite in row"),
    ],
)
def test_what_cannot_be_done_in_parts_is_refused_by_name(formula, arguments, cause):
    with pytest.raises(PylmError, match=cause):
        lm(formula, dd.from_pandas(rows(), 3), **arguments)


def test_fits_on_files_can_be_pickled_and_files_can_be_predicted(tmp_path, either_way):
    pattern = write(tmp_path, [rows()[:30], rows()[30:]])
    fit = pickle.loads(pickle.dumps(lm("y ~ poly(x, 2) + g", pattern)))
    pd.testing.assert_series_equal(pylm.predict(fit, pattern), pylm.fitted(fit))


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_progress_shows_on_a_terminal_and_not_in_a_pipe(stream, tmp_path, streamed, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    for data in (write(tmp_path, [rows()]), dd.from_pandas(rows(), 3)):
        monkeypatch.setattr(sys, "stderr", stream())
        lm("y ~ x", data)
        assert "Pass 2" in sys.stderr.getvalue() if stream is Terminal else not sys.stderr.getvalue()


@pytest.fixture(scope="module")
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **local) as cluster,
        Client(cluster, set_as_default=False) as started,
    ):
        yield started


def test_a_cluster_does_the_work_and_sends_back_only_sums(client, tmp_path, monkeypatch):
    frame = rows(400_000)
    data = dd.read_parquet(write(tmp_path, [frame[at : at + 40_000] for at in range(0, len(frame), 40_000)]))
    received, gather = [], client.gather

    def recording(*arguments, **options):
        result = gather(*arguments, **options)
        received.append(len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(client, "gather", recording)
    with dask.config.set(scheduler=client):
        fit = lm("y ~ poly(x, 2) * g", data)
        assert 0 < max(received) < 20_000
        assert below_call(fit) == below_call(lm("y ~ poly(x, 2) * g", frame))
        assert max(received) < frame.y.nbytes / 2


def test_a_worker_killed_in_mid_fit_changes_nothing(client, tmp_path, monkeypatch):
    frame, counter = rows(2_000), tmp_path / "reads"

    def fragile(part):
        get_worker()
        with counter.open("ab") as file:
            file.write(b".")
            file.flush()
            if file.tell() == 15:  # in the pass for the cross products
                os._exit(1)
        return part

    data = dd.from_pandas(frame, 10).map_partitions(fragile, meta=frame[:0])
    before = set(client.run(os.getpid).values())
    monkeypatch.setattr(sys, "stderr", Terminal())
    with dask.config.set(scheduler=client), client.as_current():
        assert below_call(lm("y ~ x + g", data)) == below_call(lm("y ~ x + g", frame))
    assert len(before & set(client.run(os.getpid).values())) == 1
