"""Process-wide settings that several threads may want at once.

If each thread restored what it found, the last to leave could restore another's setting for good.
"""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any


class _Holders:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.count = 0
        self.keys: set[Hashable] = set()
        self.undo = ExitStack()


_holders = _Holders()

if hasattr(os, "register_at_fork"):  # another thread may have held the lock
    os.register_at_fork(after_in_child=lambda: setattr(_holders, "lock", threading.Lock()))


@contextmanager
def held(key: Hashable, setting: Callable[[], AbstractContextManager[Any]]) -> Iterator[None]:
    """Enter `setting()` once for each key, and undo all settings when the last holder leaves."""
    with _holders.lock:
        if key not in _holders.keys:
            _holders.undo.enter_context(setting())
            _holders.keys.add(key)
        _holders.count += 1
    try:
        yield
    finally:
        with _holders.lock:
            _holders.count -= 1
            if not _holders.count:
                _holders.keys.clear()
                _holders.undo.close()


def is_held() -> bool:
    """Whether some thread holds a setting, as each does that shares out work."""
    return _holders.count > 0


def one_blas_thread(libraries: Any) -> AbstractContextManager[None]:
    """Hold a `ThreadpoolController`'s libraries at one thread."""
    return held(libraries, lambda: _limited(libraries))


@contextmanager
def _limited(libraries: Any) -> Iterator[None]:
    # threadpoolctl heeds only the thread that last set a limit, until that thread leaves a `with`.
    # Another thread may be the one to undo ours, so an empty `with` follows each change.
    limit = libraries.limit(limits=1)
    try:
        with libraries.limit():
            pass
        yield
    finally:
        limit.restore_original_limits()
        with libraries.limit():
            pass
