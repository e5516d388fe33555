"""Figures kept on disk, one file each, so that a long benchmark resumes where it was stopped."""

import json
import time
from pathlib import Path

CACHE = Path(__file__).parent / ".cache"


def stored(key, compute):
    """Return the dict kept under `key`, or compute it and keep it with its CPU `seconds`."""
    path = CACHE / f"{key}.json"
    if not path.exists():
        start = time.process_time()
        figures = compute() | {"seconds": time.process_time() - start}
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(figures))
        partial.replace(path)
    return json.loads(path.read_text())


def all_stored(pattern):
    return [json.loads(path.read_text()) for path in sorted(CACHE.glob(f"{pattern}.json"))]
