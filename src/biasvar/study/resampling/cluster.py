"""A study's tasks on a Dask cluster. Its table goes to each worker once, and stays till the end.

Scattered data would not do: it is lost with its worker, and Dask drops idle copies of it. A worker
plugin is kept by the scheduler, which also gives it to a worker that replaces a dead one.
"""

import asyncio
import io
import pickle
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from uuid import uuid4

import cloudpickle  # type: ignore[import-untyped]
from distributed import KilledWorker, SchedulerPlugin, WorkerPlugin, get_worker

from biasvar.errors import InputError
from biasvar.study.data.sample import Sample


class _Parcel(WorkerPlugin):  # type: ignore[misc]
    """A pickle that a worker opens on first use. It may refer to other parcels by name."""

    def __init__(self, packed: bytes) -> None:
        self.packed: bytes | None = packed
        self.content: Any = None

    def open(self) -> Any:
        if (packed := self.packed) is not None:
            self.content, self.packed = _Unpacker(io.BytesIO(packed)).load(), None
        return self.content


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, cluster: Cluster) -> None:
        super().__init__(file)
        self.cluster = cluster

    def persistent_id(self, item: Any) -> str | None:
        return self.cluster.table_name(item) if isinstance(item, Sample) else None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, name: str) -> Any:
        return _opened(name)


def _opened(name: str) -> Any:
    return get_worker().plugins[name].open()


class _Sweeper(SchedulerPlugin):  # type: ignore[misc]
    """Takes back the parcels of a client that leaves without doing so."""

    name, idempotent = "biasvar-sweeper", True

    def remove_client(self, scheduler: Any, client: str) -> None:
        left = [name for name in scheduler.worker_plugins if name.startswith(f"biasvar-{client}")]
        self.sweeping = asyncio.gather(
            *(scheduler.unregister_worker_plugin(None, name) for name in left)
        )


def require_workers(backend: Any) -> None:
    try:
        backend.effective_n_jobs(-1)  # waits for a first worker
    except TimeoutError:
        address = backend.client.scheduler.address
        raise InputError(f"The cluster has no workers. Start one: dask worker {address}") from None


class Cluster:
    """One study's use of the cluster behind joblib's Dask backend."""

    def __init__(self, backend: Any) -> None:
        require_workers(backend)
        self._client, self._options = backend.client, backend.submit_kwargs
        self._tables: dict[int, tuple[Sample, str]] = {}  # holding each keeps its id its own
        self._client.register_plugin(_Sweeper())

    def run(
        self, run: Callable[[Any, list[Any]], list[Any]], work: Any, tasks: list[Any]
    ) -> Iterator[list[Any]]:
        """Yield `run(work, [task])` for each task, in order."""
        _Packer(file := io.BytesIO(), self).dump(work)
        name, client = self._send(file.getvalue()), self._client
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # the splits' row numbers
            packed = [cloudpickle.dumps(task) for task in tasks]
            options = {**self._options, "pure": False, "run": run, "parcel": name}
            futures = client.map(_refit, packed, **options)
        try:
            yield from (future.result() for future in futures)
        except KilledWorker as error:
            raise InputError(
                "One refit ended every worker that tried it, most likely for lack of memory. "
                "Raise the workers' --memory-limit, or use fewer rows."
            ) from error
        finally:
            client.cancel(futures)
            _take_back(client, name)

    def table_name(self, table: Sample) -> str:
        if id(table) not in self._tables:
            name = self._send(cloudpickle.dumps(table))
            self._tables[id(table)] = table, name
            weakref.finalize(self, _take_back, self._client, name)
        return self._tables[id(table)][1]

    def _send(self, packed: bytes) -> str:
        name = f"biasvar-{self._client.id}-{uuid4().hex}"
        self._client.register_plugin(_Parcel(packed), name=name)
        return name


def _refit(task: bytes, run: Callable[[Any, list[Any]], list[Any]], parcel: str) -> list[Any]:
    return run(_opened(parcel), [pickle.loads(task)])


def _take_back(client: Any, name: str) -> None:
    """This does not wait, since the garbage collector may call it from the client's own thread."""

    async def unregister() -> None:
        with suppress(OSError, ValueError):  # the scheduler has gone, or has swept up already
            await client.scheduler.unregister_worker_plugin(name=name)

    if client.status == "running":
        client.loop.add_callback(unregister)
