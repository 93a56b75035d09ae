"""Print the lowest version of each dependency that pyproject.toml allows, as requirements."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
print(*(dependency.replace(">=", "==", 1) for dependency in project["dependencies"]), sep="\n")
