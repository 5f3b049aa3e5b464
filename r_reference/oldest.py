"""Print the oldest version that pyproject.toml allows of each dependency, for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["dask"], *extras["sklearn"]]:
    print(requirement.replace(">=", "=="))
