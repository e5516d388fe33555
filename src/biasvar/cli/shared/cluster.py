"""The Dask cluster behind `--scheduler`. Importing this must stay cheap."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from biasvar.errors import InputError

_PATIENCE_SECONDS = 5


def require_dask(what: str) -> None:
    if not all(map(find_spec, ("dask", "distributed", "pandas", "pyarrow"))):
        raise InputError(f'{what} needs Dask. In the checkout, run: pip install ".[dask]"')


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send refits, and the partitions of a folder, to the Dask scheduler at this address."""
    require_dask("--scheduler")
    import dask
    from distributed import Client
    from joblib import parallel_config

    from biasvar.study.resampling.cluster import require_workers

    advice = "Start one with `dask scheduler`, and give the address that it prints."
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError(f"--scheduler is empty. {advice}")
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. {advice}") from error
    with (
        client,
        dask.config.set(scheduler=client),
        parallel_config("dask", client=client) as config,
    ):
        require_workers(config["backend"])
        yield
