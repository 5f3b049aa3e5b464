"""The bridge in fresh processes, as users' machines are set up."""

import os
import subprocess
import sys
import textwrap

import pytest


def run(code, **variables):
    environment = {name: value for name, value in (os.environ | variables).items() if value is not None}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_without_rpy2_or_r(tmp_path):
    output = run(
        f"""
        import os, sys, pylm, pylm.r
        assert not [name for name in sys.modules if name.startswith("rpy2")]
        heights = pylm.data("heights")
        fit = pylm.lm("Y ~ X", heights)
        for missing in ("rpy2", "R"):
            if missing == "rpy2":
                sys.modules["rpy2"] = None
                pylm.r.write_script(fit, {str(tmp_path)!r})
                print(pylm.readRDS({str(tmp_path / "fit.rds")!r})["heights"].shape)
            try:
                pylm.r.crosscheck(fit)
            except pylm.PylmError as error:
                print(isinstance(error, ImportError), error)
            del sys.modules["rpy2"]
        """,
        R_HOME=None,
        PATH=str(tmp_path),
    ).splitlines()
    assert output[0] == "(12, 2)"
    assert output[1].startswith("True") and "pip install rpy2" in output[1]
    assert output[2].startswith("True") and "R was not found" in output[2] and "Install R 4.5" in output[2]


@pytest.mark.parametrize(
    ("variables", "set_up"),
    [
        ({"LC_ALL": "C", "TZ": "Pacific/Auckland"}, "NULL"),
        ({"LANGUAGE": "de", "TZ": None, "LC_ALL": "C.UTF-8"}, "icuSetCollate(locale = 'sv')"),
    ],
)
def test_any_session_is_usable_and_left_alone(variables, set_up):
    output = run(
        f"""
        import locale, time, pylm, pylm.r
        from tests.r.cases import CASES, sample
        python_state = lambda: (locale.setlocale(locale.LC_ALL), time.localtime(0))
        at_first = python_state()
        pylm.r.crosscheck(CASES["times"]())  # starts R
        pylm.r.to_r(sample())
        print(python_state() == at_first)
        from rpy2.rinterface import evalr as r
        r('''{set_up}
            options(contrasts = c("contr.sum", "contr.sum"), OutDec = ",", digits = 3, scipen = 9, warn = 2,
                    width = 40, na.action = "na.fail", show.signif.stars = FALSE)
            log <- lm <- summary <- function(...) stop("masked"); fit <- data <- pi <- 1''')
        state = '''deparse(list(
            ls(globalenv(), all.names = TRUE), options(), search(), Sys.getlocale(), Sys.getenv(),
            sort(c("b", "A", "a", "B", "z", "\\\\u00e4")), gettext("invalid arguments", domain = "R")))'''
        before = list(r(state))
        d = sample().replace({{"g": {{"b": "\\u00e4", "_c": "z"}}}})
        fits = [CASES["odd text"](), CASES["times"](), pylm.lm("y ~ g + log(pi * w) + gap + ns(x, 2)", d)]
        reports = [pylm.r.crosscheck(fit) for fit in fits]
        print(ascii([report.notes for report in reports]), all(reports))
        print(all(pylm.r.from_r(pylm.r.to_r(f)).coef.index.equals(f.coef.index) for f in fits))
        print([line for line in r(state) if line not in before][:1])
        """,
        R_HOME=None,
        **variables,
    )
    assert output.splitlines() == ["True", "[(), (), ()] True", "True", "[]"]
