"""A class name has one meaning, and a folder can be taken in at a glance."""

import ast
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MOST_FILES = 15


def files_under(*folders):
    """Leave out what tools leave behind: caches, and whatever is hidden."""
    paths = (path.relative_to(ROOT) for top in folders for path in (ROOT / top).rglob("*"))
    return [
        path
        for path in paths
        if (ROOT / path).is_file()
        and not any(part == "__pycache__" or part.startswith(".") for part in path.parts)
    ]


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for path in files_under("src")
        if path.suffix == ".py"
        for node in ast.walk(ast.parse((ROOT / path).read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert "Estimate" in names
    assert [name for name, count in names.items() if count > 1] == []


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in files_under("src", "tests", "benchmarks", "docs"))
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}
