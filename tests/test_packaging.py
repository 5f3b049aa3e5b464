"""The package as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pylm

PROJECT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def as_wheel(source, folder):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, source)
    return next(folder.glob("pylm_stats-*.whl"))


def as_git_url(source, folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "--quiet"], ["add", "."], [*identity, "commit", "--quiet", "--message=test"]):
        run("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("requirement", [as_wheel, as_git_url])
def test_an_installed_copy_runs_the_example_without_r(requirement, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(PROJECT / "pylm", source / "pylm", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(PROJECT / name, source)
    run(*PIP, "install", *OFFLINE, "--target", site, requirement(source, tmp_path))
    away = {"cwd": site / "bin", "env": {"PYTHONPATH": str(site), "PATH": os.defpath, "LC_ALL": "C.UTF-8"}}
    assert run(sys.executable, "-c", "import pylm; print(pylm.__file__)", **away).startswith(str(site))
    assert "X              1.0971     0.1753" in run(site / "bin" / "pylm", "Y ~ X", "heights", **away)
    assert (site / "pylm" / "py.typed").exists()


def test_heavy_libraries_wait_until_they_are_needed():
    code = """
import sys, pandas
before = set(sys.modules)
from pylm import data, lm, summary
assert "scipy.special" not in sys.modules
str(summary(lm("Y ~ X", data("heights"))))
print(*set(sys.modules) - before)
"""
    heavy = {"matplotlib", "statsmodels", "scipy.stats", "rpy2", "dask", "pyuca"}
    assert not heavy & set(run(sys.executable, "-c", code).split())


def test_the_modules_of_r_packages_are_attributes():
    for name in ("car", "sandwich", "lmtest", "broom", "emmeans", "mass", "learn", "r"):
        assert getattr(pylm, name).__name__ == f"pylm.{name}"
    assert not hasattr(pylm, "lmer")
