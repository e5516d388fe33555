"""A command's paths: outputs that would replace an input or cannot be written, and folders."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from biasvar.cli.shared.cluster import require_dask
from biasvar.errors import InputError

if TYPE_CHECKING:
    from biasvar.cli.shared.folder import Folder
    from biasvar.cli.shared.options import Reading

_OUTPUTS = ("out", "plot", "report")


def check_paths(values: Mapping[str, object]) -> None:
    paths = {name: v.expanduser() for name, v in values.items() if isinstance(v, Path)}
    if sum(str(path) == "-" for path in paths.values()) > 1:
        raise InputError('Only one file can come from standard input ("-").')
    for name, path in paths.items():
        if name not in _OUTPUTS:
            continue
        for other in paths.keys() - {name}:
            if _same_file(path, paths[other]):
                role = f"also the file of --{other}" if other in _OUTPUTS else "an input"
                raise InputError(f"--{name} {path} is {role}. Choose another name.")
        if str(path) == "-" or os.path.isdir(path):  # noqa: PTH112 (Path.is_dir can raise)
            raise InputError(f"--{name} {path} is not a file. Give a file's name.")
        if name == "report" and path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report {path} would not open in a browser. End its name in .html.")
        if not os.access(path if os.path.lexists(path) else path.parent, os.W_OK):
            raise InputError(f"Cannot write {path}: its folder is missing, or it is read-only.")


def open_folder(path: Path, reading: Reading) -> Folder | None:
    """Return None for anything but a folder."""
    if not os.path.isdir(path.expanduser()):  # noqa: PTH112 (Path.is_dir can raise)
        return None
    require_dask(f"{path} is a folder, and reading one as Parquet files")
    from biasvar.cli.shared.folder import Folder

    return Folder.open(path, reading)


def _same_file(output: Path, other: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(output.stat(), os.fstat(0) if str(other) == "-" else other.stat())
    return os.path.realpath(output) == os.path.realpath(other)
