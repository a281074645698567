"""Serialization of tasks and their results for Dask workers.

Dask handles only bytes. Exceptions are returned as values, because Dask logs the arguments and the
error of a task that raises.
"""

import io
import pickle
import pkgutil
import traceback
from typing import Any

from numba.core.dispatcher import Dispatcher

from curvekin.analyses.context import compute_code_version
from curvekin.server.jobs.scheduler import Task


class VersionMismatchError(Exception):
    """The worker's code version differs from the client's, so its results might too."""


class _KernelReferencePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Pickle kernels by name: numba would send their source, and each worker would recompile it.
        if isinstance(value, Dispatcher):
            function = value.py_func
            return pkgutil.resolve_name, (f"{function.__module__}:{function.__qualname__}",)
        return NotImplemented


def serialize_task(task: Task) -> tuple[str, bytes]:
    """Return the code version and the pickled `task`."""
    _KernelReferencePickler(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(task)
    return compute_code_version(), buffer.getvalue()


def execute_task(version: str, payload: bytes) -> bytes:
    """Run a serialized task on a worker, and return the pickled pair (result, error)."""
    try:
        if version != compute_code_version():
            raise VersionMismatchError
        return pickle.dumps((pickle.loads(payload)(), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        error.worker_frames = traceback.format_tb(error.__traceback__)  # type: ignore[attr-defined]
        return pickle.dumps((None, error))


def deserialize_result(payload: bytes) -> Any:
    """Return the result in `payload`, or raise its error."""
    result, error = pickle.loads(payload)
    if error is not None:
        raise error
    return result
