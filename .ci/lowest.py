"""Print pip constraints that hold each dependency at the lowest version pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
for requirement in project["dependencies"] + project["optional-dependencies"]["dask"]:
    bounded = re.fullmatch(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement)
    if not bounded:
        raise SystemExit(f"Write {requirement!r} as NAME>=VERSION, so that its bound is tested.")
    print(f"{bounded[1]}=={bounded[2]}")
