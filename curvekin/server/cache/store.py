"""Result cache with one namespace per session, and one for the bundled examples.

A namespace is identified by its cache directory, and is deleted with it.
"""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from curvekin.cohort.limits import MEMORY_PER_STORED_BYTE, reserve_memory
from curvekin.server.cache.file_cache import ChunkedPickle, ResultFileCache, try_unpickle
from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.storage.disk_quota import DiskQuota
from curvekin.server.storage.sessions import SessionStore

if TYPE_CHECKING:
    from curvekin.server.cache.redis_store import RedisStore

# Redis blocks other clients while it receives a value.
_MAX_REDIS_VALUE_BYTES = 16 * MEGABYTE
_MAX_OVERFLOW_BYTES = 100 * MEGABYTE
_LOCK_POLL_SECONDS = 0.1


class ResultStore:
    """Stores each result in Redis, or else on disk, or else in a bounded in-memory cache."""

    def __init__(
        self,
        config: ServerConfig,
        sessions: SessionStore,
        disk_quota: DiskQuota,
        redis: RedisStore | None,
    ) -> None:
        self._sessions, self._disk_quota, self._redis = sessions, disk_quota, redis
        self._max_namespace_bytes = config.results_mb * MEGABYTE
        self._ttl_seconds = config.idle_timeout_seconds
        self._overflow: dict[tuple[Path, str], bytes] = {}
        self._key_locks: WeakValueDictionary[tuple[Path, str], Any] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, namespace: Path, key: str) -> Any:
        """Return the cached value, or None on a miss."""
        if not namespace.exists():
            return None
        pickled = self._overflow.get((namespace, key))
        if pickled is None and self._redis:
            pickled = self._redis.get(namespace.name, key)
        if pickled:
            reserve_memory(MEMORY_PER_STORED_BYTE * len(pickled))
            return try_unpickle(io.BytesIO(pickled))
        return self._open_file_cache(namespace).get(key)

    def set(self, namespace: Path, key: str, value: Any) -> None:
        """Store `value`, unless `namespace` was deleted before its job noticed the cancellation."""
        if not namespace.exists():
            return
        pickled = ChunkedPickle(value)
        if not (
            self._store_in_redis(namespace, key, pickled)
            or self._store_on_disk(namespace, key, pickled)
        ):
            self._store_in_memory(namespace, key, pickled)
        if not namespace.exists():
            self.remove_orphaned_entries()

    def _open_file_cache(self, namespace: Path) -> ResultFileCache:
        return ResultFileCache(self._sessions.root, namespace)

    def _store_in_redis(self, namespace: Path, key: str, pickled: ChunkedPickle) -> bool:
        if not self._redis or pickled.size > min(_MAX_REDIS_VALUE_BYTES, self._max_namespace_bytes):
            return False
        if is_stored := self._redis.set(namespace.name, key, b"".join(pickled), self._ttl_seconds):
            self._redis.enforce_size_limit(
                namespace.name, key, pickled.size, self._max_namespace_bytes, self._ttl_seconds
            )
        return is_stored

    def _store_on_disk(self, namespace: Path, key: str, pickled: ChunkedPickle) -> bool:
        has_space = self._disk_quota.reserve_result_space(namespace, pickled.size)
        return has_space and self._open_file_cache(namespace).set(key, pickled)

    def _store_in_memory(self, namespace: Path, key: str, pickled: ChunkedPickle) -> None:
        """Keep a result despite a full disk: a page rendered over several requests needs it to
        finish.
        """
        if pickled.size <= _MAX_OVERFLOW_BYTES / 4:
            with self._lock:
                self._overflow[namespace, key] = b"".join(pickled)
                excess_bytes = sum(map(len, self._overflow.values())) - _MAX_OVERFLOW_BYTES
                while excess_bytes > 0:
                    excess_bytes -= len(self._overflow.pop(next(iter(self._overflow))))

    @contextmanager
    def lock_key(self, namespace: Path, key: str, on_wait: Callable[[], None]) -> Iterator[None]:
        """Lock `key` during its computation, to prevent duplicate work. Call `on_wait` while
        blocked.
        """
        with self._lock:
            key_lock = self._key_locks.setdefault((namespace, key), threading.RLock())
        while not key_lock.acquire(timeout=_LOCK_POLL_SECONDS):
            on_wait()
        try:
            yield
        finally:
            key_lock.release()

    def remove_orphaned_entries(self) -> None:
        """Remove the entries of deleted namespaces from Redis and memory."""
        with self._lock:
            self._overflow = {
                entry_key: pickled
                for entry_key, pickled in self._overflow.items()
                if entry_key[0].exists()
            }
        if self._redis:
            self._redis.remove_orphaned_entries(
                lambda: [path.name for path in self._sessions.list_cache_directories()]
            )


class NamespacedCache:
    """The cache of one analysis. It reads from all `namespaces`, and writes to the first."""

    def __init__(
        self, store: ResultStore, namespaces: list[Path], before_read: Callable[[], None]
    ) -> None:
        self._store, self._namespaces, self._before_read = store, namespaces, before_read

    def get(self, key: str) -> Any:
        """Call `before_read`, and return the first namespace's hit, or None."""
        self._before_read()
        values = (self._store.get(namespace, key) for namespace in self._namespaces)
        return next((value for value in values if value is not None), None)

    def set(self, key: str, value: Any) -> None:
        """Store `value` in the first namespace."""
        self._store.set(self._namespaces[0], key, value)
