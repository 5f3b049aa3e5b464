import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import pylm.r
from pylm.cli import analysis, main
from pylm.cli.arguments import parse_arguments
from pylm.sizes import SIZES
from tests.support import assert_numbers, r, r_printed

WRITE = r"""
owd <- setwd(.folder)
d <- transform(mtcars, id = rep(c(100000L, 7L), 16), town = rep_len(c("\u00c9vora", "None", "F"), 32))
d$hp[3] <- NA
write.csv(d, "d.csv"); write.csv2(d, "d.csv2", fileEncoding = "UTF-8"); write.table(d, "d.txt")
write.csv(d, gzfile("d.csv.gz")); saveRDS(d, "d.rds"); save(d, file = "d.RData")
new <- data.frame(wt = c(2.5, NA, 4), town = c("F", "None", "F"))
write.csv(new, "new.csv", row.names = FALSE); saveRDS(new, "new.rds")
dir.create("parts")
write.csv(cars[1:4, ], "parts/part-2.csv", row.names = FALSE)
write.csv(cars[5:7, ], "parts/part-10.csv", row.names = FALSE)
setwd(owd)
"""


@pytest.fixture(scope="module")
def written_by_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    r(f".folder <- {json.dumps(str(folder))}; {WRITE}")
    return folder


@pytest.fixture(autouse=True)
def in_folder(written_by_r, monkeypatch):
    monkeypatch.chdir(written_by_r)


@pytest.fixture
def run(capsys, monkeypatch):
    """Run the command in this process, check its status, and give its output and its messages."""

    def call(line, status=0, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            returned = main(shlex.split(line))
        except SystemExit as stop:
            returned = stop.code
        captured = capsys.readouterr()
        assert returned == status, captured.err
        return captured

    return call


def r_summary(formula, data, shown, arguments=""):
    r(f"fit <- lm({formula}, data = {data}{arguments}); fit$call$data <- quote({shown})")
    return r_printed("summary(fit)")


def test_the_installed_command():
    done = subprocess.run(["pylm", "mpg ~ hp + town", "d.csv2"], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == r_summary("mpg ~ hp + town", "d", '"d.csv2"')


def test_the_module_reads_a_pipe_and_writes_to_an_ascii_terminal():
    done = subprocess.run(
        [sys.executable, "-m", "pylm", "mpg ~ wt + relevel(factor(town), 'F')", "-"],
        input=Path("d.csv.gz").read_bytes(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    expected = r_summary("mpg ~ wt + relevel(factor(town), 'F')", "d", "stdin")
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode("ascii") == re.sub("[‘’]", "'", expected).replace("É", r"\xc9")


def test_a_closed_pipe_is_quiet_and_the_plot_is_still_saved(tmp_path):
    command = ["pylm", "Y ~ X", "heights", "--plot", tmp_path / "fit.png"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupt_is_quiet(run, monkeypatch):
    monkeypatch.setattr(analysis, "_fit", lambda *_, **__: signal.raise_signal(signal.SIGINT))
    assert run("'Y ~ X' heights", 130) == ("", "")


def test_a_fault_of_pylm_gives_no_traceback(run, monkeypatch):
    monkeypatch.setattr(analysis, "_fit", lambda *_, **__: 1 / 0)
    assert re.fullmatch("pylm: internal error: ZeroDivisionError.*\n", run("'Y ~ X' heights", 1).err)


@pytest.mark.parametrize("name", ["d.csv", "d.csv2", "d.txt", "d.csv.gz", "d.rds", "d.RData"])
def test_files_that_r_wrote(run, name):
    formula = "mpg ~ hp + town + factor(id)"
    assert run(f"'{formula}' {name}") == (r_summary(formula, "d", f'"{name}"'), "")


@pytest.mark.parametrize("most_cells", [0, 1000], ids=["streamed", "in memory"])
@pytest.mark.parametrize("name", ["parts", "parts/*.csv"])
def test_several_files_with_rows_counted_from_1(run, monkeypatch, name, most_cells):
    monkeypatch.setattr(SIZES, "most_cells_in_memory", most_cells)
    assert run(f"'dist ~ speed' {name}").out == r_summary("dist ~ speed", "cars[1:7, ]", f'"{name}"')


def test_a_bundled_name_and_a_file_of_that_name(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("'breaks ~ .' warpbreaks").out == r_summary("breaks ~ .", "warpbreaks", "warpbreaks")
    Path("cars").write_text("dist,speed\n1,2\n2,5\n4,6\n")
    assert json.loads(run("'dist ~ speed' cars --json").out)["nobs"] == 3


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("--weights 1/disp --subset 'qsec > 16'", "subset = qsec > 16, weights = 1/disp"),
        ("--subset -c(1,2) --offset -wt", "subset = -c(1,2), offset = -wt"),
        ("--na-action na.exclude", "na.action = na.exclude"),
        ("--contrasts town=contr.sum", 'contrasts = list(town = "contr.sum")'),
    ],
)
def test_model_options(run, flags, arguments):
    expected = r_summary("mpg ~ hp + town", "d", '"d.csv"', f", {arguments}")
    assert run(f"'mpg ~ hp + town' d.csv {flags}").out == expected


@pytest.mark.parametrize(
    ("flags", "results"),
    [
        ("--anova --confint", ["anova(fit)", "confint(fit)"]),
        ("--confint --level 0.9", ["confint(fit, level = 0.9)"]),
        ("--predict new.csv", ["predict(fit, new)"]),
        ("--predict new.rds --interval prediction --level .5", ["predict(fit, new, int = 'p', level = .5)"]),
    ],
)
def test_further_results(run, flags, results):
    expected = r_summary("mpg ~ wt + town", "d", '"d.csv"') + "\n".join(map(r_printed, results))
    assert run(f"'mpg ~ wt + town' d.csv {flags}").out == expected


def test_digits_and_rss(run):
    r("fit <- lm(dist ~ speed, data = cars)")
    prints = [f"print({name}(fit), digits = 3)" for name in ("summary", "anova", "confint")]
    lines = r(f"capture.output({{{prints[0]}; {prints[1]}; cat('\\n'); {prints[2]}}})")
    assert run("'dist ~ speed' cars --anova --confint --digits 3").out.splitlines() == list(lines)
    assert "Residual sum of squares: 11353.52\n" in run("'dist ~ speed' cars --rss").out


def parsed(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def table(records):
    frame = pd.DataFrame(records)
    return frame.set_index(frame.columns[0]).astype(float)


def test_json(run):
    formula = "mpg ~ wt + I(2 * wt) + town"
    flags = "--anova --confint --predict new.csv --interval confidence --level 0.9"
    found = parsed(run(f"'{formula}' d.csv --json {flags}").out)
    r(f"fit <- lm({formula}, d); s <- summary(fit)")
    coefficients = table(found["coefficients"])
    assert_numbers(coefficients["estimate"], "coef(fit)", rtol=1e-12)
    assert_numbers(coefficients.iloc[:, :4].dropna(), "unname(coef(s))")
    assert_numbers(coefficients[["conf_low", "conf_high"]], "unname(confint(fit, level = 0.9))")
    assert_numbers(table(found["anova"]), "unname(as.matrix(anova(fit)))")
    assert_numbers(table(found["predictions"]), "predict(fit, new, interval = 'c', level = 0.9)")
    assert_numbers(list(found["residuals"].values()), "unname(quantile(resid(fit)))")
    for key, code in {
        **{key: "s$" + key.replace("_", ".") for key in ("sigma", "r_squared", "adj_r_squared")},
        **{"rss": "deviance(fit)", "nobs": "nobs(fit)", "rank": "fit$rank", "df_residual": "s$df[2]"},
    }.items():
        assert_numbers(found[key], code)
    assert_numbers(found["fstatistic"]["p_value"], "anova(update(fit, . ~ 1), fit)[2, 6]")


def test_json_for_several_responses(run):
    found = parsed(run("'cbind(mpg, qsec) ~ wt' d.csv --json --confint --anova --predict new.csv").out)
    assert [own["response"] for own in found["responses"]] == ["mpg", "qsec"]
    r("fit <- lm(qsec ~ wt, d)")
    second = found["responses"][1]
    assert_numbers(table(second["coefficients"]), "unname(cbind(coef(summary(fit)), confint(fit)))")
    assert_numbers(table(second["predictions"])["fit"], "predict(fit, new)")
    assert_numbers(table(found["anova"])["pillai"], "anova(lm(cbind(mpg, qsec) ~ wt, d))$Pillai")


@pytest.mark.parametrize(
    ("formula", "key"), [("y ~ x", "sigma"), ("y ~ 1", "fstatistic"), ("y ~ 0", "fstatistic")]
)
def test_json_has_null_for_what_is_undefined(run, formula, key):
    assert parsed(run(f"'{formula}' - --json --anova --confint", stdin="x,y\n1,2\n2,5\n").out)[key] is None


def test_every_json_key_and_flag_is_documented(run):
    page = (Path(__file__).parents[2] / "docs" / "command.md").read_text()
    single = run("'mpg ~ wt' d.csv --json --anova --confint --check --predict new.csv --interval confidence")
    several = run("'cbind(mpg, hp) ~ wt' d.csv --json --anova")
    keys = re.findall(r'"(\w+)":', single.out + several.out)
    assert [key for key in keys if f"`{key}`" not in page] == []
    assert [flag for flag in re.findall(r"--[a-z-]+", run("--help").out) if flag not in page] == []


@pytest.mark.parametrize(
    ("cells", "advice"),
    [
        ("01/02/2024 01/03/2024 02/05/2024", '--date-format "%d/%m/%Y"'),
        ("1,234 2,345 9,000", '--dec ","'),
        ("1 -- 3 4", '--na-strings "NA" --na-strings "--"'),
        ("1 #DIV/0! 3 4", "--na-strings \"NA\" --na-strings '#DIV/0!'"),
        ("1 x 3 3", '--text "x"'),
    ],
)
def test_a_refusal_names_flags_that_work(run, cells, advice):
    content = "x;y\n" + "".join(f"{cell};{row**2}\n" for row, cell in enumerate(cells.split()))
    assert advice in run("'y ~ x' -", 1, content).err
    assert "Coefficients" in run(f"'y ~ x' - {advice}", 0, content).out


def test_new_data_is_read_like_the_fitted_data(run, tmp_path):
    path = tmp_path / "fitted.csv"
    path.write_text("g,day,y\n01,01/02/2024,1\n01,03/02/2024,3\n02,01/02/2024,5\n02,-9,0\n02,02/02/2024,6\n")
    line = f"'y ~ g + day' {path} --json --text g --na-strings -9 --date-format day=%d/%m/%Y --predict -"
    found = parsed(run(line, stdin="g,day\n01,05/02/2024\n02,-9\n").out)["predictions"]
    assert found == [{"row": "1", "fit": pytest.approx(5)}, {"row": "2", "fit": None}]
    assert "23.92" in run("'mpg ~ wt' d.csv2 --dec , --predict new.rds").out
    assert '--predict-dec ","' in run("'mpg ~ wt' d.rds --predict -", 1, "wt;z\n1,234;1\n").err
    assert "30.69" in run("'mpg ~ wt' d.rds --predict - --predict-dec ,", 0, "wt;z\n1,234;1\n").out


def test_a_warning_is_one_line_on_standard_error(run):
    out, err = run("'y ~ x' - --json", stdin="g,x,y\na,1,2\nb,2,5\nc,4,6\nTotal,7,13\n")
    assert parsed(out)["nobs"] == 3
    assert re.fullmatch('pylm: warning: Left out the totals row .* --totals "keep" keeps it.\n', err)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("'mpg ~ Wt' d.csv", 1, "Did you mean 'wt'"),
        ("'mpg ~ status' d.csv", 1, "Unknown name 'status'"),  # a variable of the caller
        ("'mpg ~ wt +' d.csv", 1, "^"),
        ("'mpg ~ wt' d.cvs", 1, "no file 'd.cvs'"),
        ("'mpg ~ wt' mtcar", 1, "Did you mean 'mtcars'"),
        ("'mpg ~ wt' '*.parquet'", 1, "No file matches"),
        ("'mpg ~ wt' -", 1, "it is empty"),
        ("'mpg ~ hp' d.csv --na-action na.fail", 1, "missing"),
        ("'mpg ~ log(am)' d.csv", 1, "with --subset"),
        ("'mpg ~ wt' d.rds --sheet 2", 1, "--sheet does not apply"),
        ("'mpg ~ wt' mtcars --skip 2", 1, "--skip does not apply"),
        ("'mpg ~ wt' d.csv --dec x", 1, "--dec must be"),
        ("'mpg ~ wt' d.csv --confint --level 95", 1, "--level must be"),
        ("'mpg ~ wt' d.csv --digits 0", 1, "--digits must be"),
        ("'mpg ~ hp' d.csv --predict new.csv", 1, "--predict lacks the column 'hp'"),
        ("", 2, "required"),
        ("d.csv 'mpg ~ wt'", 2, "formula comes first"),
        ("'mpg ~ wt' d.csv d.txt", 2, "quotes around"),
        ("'mpg ~ wt' d.csv --weight hp", 2, "Did you mean '--weights'"),
        ("'mpg ~ wt' d.csv --interval prediction", 2, "needs --predict"),
        ("'mpg ~ wt' d.csv --level 0.9", 2, "needs --confint"),
        ("'mpg ~ wt' d.csv --json --digits 3", 2, "full precision"),
        ("'mpg ~ wt' - --predict -", 2, "not both"),
        ("'mpg ~ town' d.csv --contrasts contr.sum", 2, "group=contr.sum"),
        ("'mpg ~ wt' d.csv --plot fit.doc", 2, ".png"),
        ("'mpg ~ wt' d.csv --plot ./d.csv", 2, "overwrite the data"),
        ("'dist ~ speed' parts --plot parts/part-2.csv", 2, "overwrite the data"),
    ],
)
def test_problems(run, line, status, message):
    out, err = run(line, status)
    assert (out, err.startswith("pylm: error: ")) == ("", True)
    assert message in err


def test_plots(run, tmp_path):
    run(f"'mpg ~ wt' d.csv --plot {tmp_path}/fit.PDF")
    assert (tmp_path / "fit.PDF").read_bytes().startswith(b"%PDF")
    out, err = run(f"'mpg ~ wt' d.csv --plot {tmp_path}/absent/fit.svg", 1)
    assert "Coefficients" in out
    assert "Cannot write" in err
    (tmp_path / "link.png").symlink_to(Path("d.csv").resolve())
    assert "overwrite the data" in run(f"'mpg ~ wt' d.csv --plot {tmp_path}/link.png", 2).err


def test_the_cross_check(run, monkeypatch):
    assert "the fits agree" in run("'mpg ~ hp + town' d.csv --weights wt --check").out
    failed = replace(
        found := pylm.r.crosscheck(pylm.lm("Y ~ X", pylm.data("heights"))), table=found.table.assign(ok=False)
    )
    monkeypatch.setattr(pylm.r, "crosscheck", lambda fit: failed)
    assert parsed(run("'Y ~ X' heights --check --json", 3).out)["check"]["ok"] is False


def test_the_examples_in_the_help_are_valid(run):
    examples = re.findall(r'pylm (".*)', run("--help").out)
    assert len(examples) > 3
    for example in examples:
        assert "~" in parse_arguments(shlex.split(example)).formula
    assert re.fullmatch(r"pylm \d+\.\d+\S*\n", run("--version").out)
