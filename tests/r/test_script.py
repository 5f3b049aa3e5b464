import os
import subprocess

import pytest

from pylm import PylmError, lm, readRDS
from pylm.r import crosscheck, write_script
from tests.r.cases import CASES, HOSTILE, sample
from tests.support import printed, r

pytestmark = pytest.mark.filterwarnings("ignore::pylm.PylmWarning")


@pytest.mark.parametrize("case", [case for case in CASES if case != "aov"])
def test_sourced_script_prints_the_summary(case, tmp_path):
    fit = CASES[case]()
    script = write_script(fit, tmp_path / "new" / "folder")
    lines = r("function(path) capture.output(source(path, local = new.env()))")(str(script))
    coefficients = printed(fit.summary()).split("Coefficients:")[-1]
    assert "".join(f"{line}\n" for line in lines).endswith(coefficients)


def test_runs_from_another_folder_in_a_plain_locale(tmp_path):
    fit = CASES["odd text"]()
    script = write_script(fit, tmp_path / 'it\'s "a" folder')
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(["Rscript", script], cwd="/", env=environment, capture_output=True, check=True)
    assert crosscheck(fit).r_printout.endswith(done.stdout.decode().removesuffix("\n"))
    assert not any(text in script.read_text() for text in [*HOSTILE, str(tmp_path)])


def test_writes_only_the_columns_used(tmp_path):
    d = sample()
    write_script(lm("y ~ g", d, weights="w"), tmp_path)
    assert readRDS(tmp_path / "fit.rds")["d"].equals(d[["y", "w", "g"]])


def test_folder_that_is_a_file(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(PylmError, match="Cannot write to the folder"):
        write_script(lm("y ~ x", sample()), tmp_path / "taken")
