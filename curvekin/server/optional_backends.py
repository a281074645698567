"""Lazy imports of the optional Redis and Dask back ends."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from curvekin.analyses.context import ExecutionContext
from curvekin.cohort.errors import N_
from curvekin.server.errors import RequestRejectedError

if TYPE_CHECKING:
    from curvekin.server.cache.redis_store import RedisStore
    from curvekin.server.dask_backend.client import DaskClient


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a `ModuleNotFoundError` in the block into an instruction to install `extra`."""
    try:
        yield
    except ModuleNotFoundError:
        template = N_("This needs an optional part. In the clone, run: pip install '.[{extra}]'")
        raise RequestRejectedError(template, {"extra": extra}) from None


def connect_redis(address: str, secret: bytes) -> RedisStore:
    """Import the Redis back end, and return a store for `address`."""
    with require_extra("redis"):
        from curvekin.server.cache.redis_store import RedisStore
    return RedisStore(address, secret)


def connect_dask(address: str) -> DaskClient:
    """Import the Dask back end, and return a client of the scheduler at `address`."""
    with require_extra("dask"):
        from curvekin.server.dask_backend.client import DaskClient
    return DaskClient(address)


def attach_dask_executors(
    context: ExecutionContext, dask_client: DaskClient, owner: Hashable, stop_event: threading.Event
) -> ExecutionContext:
    """Return `context` with Dask executors, which fall back to its local ones."""
    local_executors = context.thread_executor, context.process_executor
    thread_executor, process_executor = (
        dask_client.create_executor(owner, stop_event, executor) for executor in local_executors
    )
    return replace(
        context,
        thread_executor=thread_executor,
        process_executor=process_executor,
        local_executors=local_executors,
    )
