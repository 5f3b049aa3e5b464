"""Build, once, the environment in which pylm meets real R, and run a command inside it.

    python3 r_reference/environment.py pytest
    python3 r_reference/environment.py python benchmarks/run.py

It needs nothing but Python. R, its packages and rpy2 come from conda-forge, and the rest from pip.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
PACKAGES = [
    "python=3.12",
    "pip",
    "r-base=4.5.3",
    "rpy2=3.6.8",
    "r-boot",
    "r-broom",
    "r-car",
    "r-emmeans",
    "r-estimatr",
    "r-fastglm",
    "r-fixest",
    "r-ggplot2",
    "r-haven",
    "r-jsonlite",
    "r-leaps",
    "r-lmtest",
    "r-mass",
    "r-multcomp",
    "r-multcompview",
    "r-sandwich",
    "r-stargazer",
]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pylm"
PREFIX = CACHE / ("r-" + hashlib.sha256(" ".join(PACKAGES).encode()).hexdigest()[:8])

INSTALL_WITH_RATTLER = """
import asyncio, os, sys
from rattler import VirtualPackage, install, solve

async def main(prefix, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # the work is done, and rattler can crash while Python shuts down
"""


def install_r() -> None:
    finished = PREFIX / "r-installed"
    if finished.exists():
        return
    print(f"Building the R environment in {PREFIX} (once; a few minutes)", file=sys.stderr)
    with tempfile.TemporaryDirectory() as bootstrap:
        venv.create(bootstrap, with_pip=True)
        python = Path(bootstrap, "bin", "python")
        subprocess.run([python, "-m", "pip", "install", "--quiet", "py-rattler"], check=True)
        subprocess.run([python, "-c", INSTALL_WITH_RATTLER, PREFIX, *PACKAGES], check=True)
    finished.touch()


def install_project(variables: dict[str, str]) -> None:
    """Install this checkout, unless it is the one installed and its requirements are unchanged."""
    record = PREFIX / "project-installed"
    wanted = f"{PROJECT}\n{(PROJECT / 'pyproject.toml').read_text()}"
    if record.exists() and record.read_text() == wanted:
        return
    pip = [PREFIX / "bin" / "python", "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    subprocess.run([*pip, "--editable", f"{PROJECT}[r,dask,sklearn,dev]"], check=True, env=variables)
    record.write_text(wanted)


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    variables = os.environ | {
        "PATH": f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "R_HOME": str(PREFIX / "lib" / "R"),
        # Outside a UTF-8 locale R sorts levels differently and prints plain quotes.
        "LC_ALL": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
        "TZ": "UTC",
        "PYTHONNOUSERSITE": "1",
        # A user's own start-up files and libraries would change R's answers.
        "R_PROFILE_USER": os.devnull,
        "R_ENVIRON_USER": os.devnull,
        "R_LIBS": "",
        "R_LIBS_USER": "NULL",
    }
    install_r()
    install_project(variables)
    return subprocess.run(command, env=variables, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
