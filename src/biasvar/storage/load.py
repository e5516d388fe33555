"""Open a stored result or model."""

import json
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joblib
from joblib.numpy_pickle import NumpyUnpickler

from biasvar.errors import InputError
from biasvar.models.pickles.migration import unnumbered_class
from biasvar.numerics.runtime.held import held


def load(path: str | PathLike[str]) -> Any:
    """Open a result from its JSON, or a model from its pickle, of this or any earlier release.

    A file whose name ends in .json is only ever read as data. Any other that is not JSON is read
    as `pickle` or `joblib` wrote it, which runs code: open only those that you trust.
    """
    path = Path(path).expanduser()
    try:
        with path.open("rb") as file:
            start = file.read(256).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
        if path.suffix.lower() == ".json" or start.startswith(b"{"):
            from biasvar.storage.results import result_from  # a model needs none of the studies

            return result_from(json.loads(path.read_bytes()))
        # joblib also reads plain pickles, but takes no unpickler of ours.
        redirect = partial(patch.object, NumpyUnpickler, "find_class", _find_class)
        with held(_find_class, redirect):
            return joblib.load(path)
    except (InputError, OSError) as error:
        raise InputError(f"Cannot open {path}. {getattr(error, 'strerror', error)}") from None
    except Exception as error:  # a pickle can raise anything
        raise InputError(
            f"Cannot open {path} as a result's JSON or a pickled model. "
            f"{type(error).__name__}: {error}"
        ) from error


def _find_class(unpickler: Any, module: str, name: str) -> Any:
    try:
        return super(NumpyUnpickler, unpickler).find_class(module, name)
    except ImportError, AttributeError:
        if not module.startswith("biasvar."):
            raise
        return unnumbered_class(module, name)
