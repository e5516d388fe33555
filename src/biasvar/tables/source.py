"""A file's bytes, unpacked if gzipped or zipped, within the size limits."""

import gzip
import io
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import IO, BinaryIO

from biasvar.errors import InputError, unknown_name

MOST_BYTES = 4 * 2**30
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
_FREE_UNPACKED_BYTES = 2**27
_MOST_PACKING = 200  # real tables pack by 3 to 30 times
_CHUNK = 2**24
_OF_WORKBOOK = {"[Content_Types].xml", "mimetype", "xl"}
_BESIDE_TABLES = (".", "__macosx", "readme", "license", "licence")


def check_shape(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"It has {columns:,} columns; the limit is {MOST_COLUMNS:,}. Keep fewer.")
    if rows * columns > most_cells:
        raise InputError(
            f"It spans {rows:,} rows by {columns:,} columns; the limit is {most_cells:,} cells. "
            "Keep a sample of the rows, or fewer columns."
        )


def check_size(size: int, packed: int | None = None) -> None:
    if size > MOST_BYTES:
        raise InputError(f"It is past the limit of {MOST_BYTES >> 30} GB. Keep a sample of it.")
    if packed is not None and size > max(_FREE_UNPACKED_BYTES, _MOST_PACKING * packed):
        raise InputError(
            f"It unpacks to over {_MOST_PACKING} times its size, which is the limit. "
            "If it is a real table, save it as plain CSV."
        )


@contextmanager
def open_source(path: Path) -> Iterator[BinaryIO]:
    """Open a file, a pipe or (as "-") standard input as a stream that can be read twice."""
    if str(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped in. Pipe a table in, or name a file.")
        yield _unpacked(_drain(sys.stdin.buffer))
        return
    try:
        with path.expanduser().open("rb") as file:
            status = os.fstat(file.fileno())
            check_size(status.st_size)
            yield _unpacked(file if S_ISREG(status.st_mode) else _drain(file))
    except FileNotFoundError:
        beside = sorted(entry.name for entry in path.parent.glob("*.*"))
        hint = str(unknown_name("file", path.name, beside))
        raise InputError(hint if "Did you mean" in hint else "There is no such file.") from None
    except OSError as error:
        raise InputError(f"{error.strerror or error}.") from error


def peek(stream: BinaryIO, size: int = -1) -> bytes:
    stream.seek(0)
    start = stream.read(size)
    stream.seek(0)
    return start


def _unpacked(stream: BinaryIO) -> BinaryIO:
    if peek(stream, 4) == b"PK\x03\x04":
        return _unzipped(stream)
    if peek(stream, 2) != b"\x1f\x8b":
        return stream
    packed = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    try:
        return _drain(gzip.GzipFile(fileobj=stream), packed)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"Its gzip data is damaged or cut short ({error}).") from error


def _unzipped(stream: BinaryIO) -> BinaryIO:
    """The one file of an archive. A workbook is an archive too, and stays whole."""
    try:
        with zipfile.ZipFile(stream) as archive:
            paths = {part: PurePosixPath(part.filename).parts for part in archive.infolist()}
            if any(_OF_WORKBOOK.intersection(path[:1]) for path in paths.values()):
                return stream
            files = [
                part
                for part, path in paths.items()
                if not (part.is_dir() or any(p.lower().startswith(_BESIDE_TABLES) for p in path))
            ]
            if len(files) != 1:
                raise InputError(f"It is an archive of {len(files)} files. Unpack it; name one.")
            return _drain(archive.open(files[0]), files[0].compress_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"It is damaged, cut short or has a password ({error}).") from error


def _drain(stream: IO[bytes] | gzip.GzipFile, packed: int | None = None) -> BinaryIO:
    held = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        held.write(chunk)
        check_size(held.tell(), packed)
    return held
