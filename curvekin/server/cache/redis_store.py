"""Encrypted Redis storage of results and job state, shared by several web processes.

Values are encrypted with AES-GCM, under a key derived from the name of their cache directory. So
Redis, its dump file and the network see no plaintext, and no forged value is ever unpickled.
"""

import hmac
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import redis
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from flask_caching.backends import RedisCache
from redis.backoff import NoBackoff
from redis.retry import Retry

from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import _
from curvekin.server.errors import RequestRejectedError
from curvekin.server.logs import OutageLogger

_TIMEOUT_SECONDS = 2
_RETRY_DELAY_SECONDS = 3
_NONCE_BYTES = 12
_JOB_STATE_NAMESPACE = "flags"


class _IdentitySerializer:
    dumps = loads = staticmethod(lambda value: value)


class RedisStore:
    """A `namespace` is the name of a cache directory. No method raises during a Redis outage."""

    def __init__(self, address: str, secret: bytes) -> None:
        try:
            self._client = redis.from_url(
                address,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            template = N_("CURVEKIN_REDIS must be an address such as redis://localhost:6379.")
            raise RequestRejectedError(template) from None
        self._secret = secret
        # Two installations may share one Redis, and must not delete each other's results.
        self._prefix = f"curvekin:{self._derive_key('prefix').hex()[:12]}:"
        self._cache = RedisCache(self._client)
        self._cache.serializer = _IdentitySerializer()  # type: ignore[assignment]
        self._outage = OutageLogger(_("Redis cannot be reached, so results are kept on the disk."))
        self._retry_at = 0.0

    def is_available(self) -> bool:
        """Return whether Redis answers a ping."""
        return bool(self._try_command(self._client.ping))

    def get(self, namespace: str, key: str) -> bytes | None:
        """Return the decrypted value, or None if it is absent or fails authentication."""
        name = self._make_redis_key(namespace, key)
        if encrypted := self._try_command(lambda: self._cache.get(name)):
            with suppress(InvalidTag, ValueError):
                nonce, ciphertext = encrypted[:_NONCE_BYTES], encrypted[_NONCE_BYTES:]
                return self._create_cipher(namespace).decrypt(nonce, ciphertext, name.encode())
        return None

    def set(self, namespace: str, key: str, value: bytes, ttl_seconds: float) -> bool:
        """Encrypt and store `value`, and return whether that succeeded."""
        name, nonce = self._make_redis_key(namespace, key), secrets.token_bytes(_NONCE_BYTES)
        encrypted = nonce + self._create_cipher(namespace).encrypt(nonce, value, name.encode())
        return bool(
            self._try_command(lambda: self._cache.set(name, encrypted, max(int(ttl_seconds), 1)))
        )

    def get_job_state(self, key: str) -> bytes | None:
        """Return the job state under `key`, or None."""
        return self.get(_JOB_STATE_NAMESPACE, key)

    def set_job_state(self, key: str, value: bytes, ttl_seconds: float) -> None:
        """Store job state under `key`, or delete the key if that fails."""
        if not self.set(_JOB_STATE_NAMESPACE, key, value, ttl_seconds):
            # A full Redis would otherwise keep the stale value.
            self._try_command(
                lambda: self._cache.delete(self._make_redis_key(_JOB_STATE_NAMESPACE, key))
            )

    def enforce_size_limit(
        self, namespace: str, key: str, size: int, max_bytes: float, ttl_seconds: float
    ) -> None:
        """Record the `size` of a new entry, and evict the namespace's oldest beyond `max_bytes`."""
        index = self._make_redis_key(namespace, "index")

        def evict_oldest() -> None:
            pipeline = self._client.pipeline()
            pipeline.zadd(index, {f"{size} {self._make_redis_key(namespace, key)}": time.time()})
            pipeline.expire(index, max(int(ttl_seconds), 1))
            pipeline.zrevrange(index, 0, -1)
            total_bytes = 0
            for entry in pipeline.execute()[-1]:
                entry_bytes, name = entry.split()
                if (total_bytes := total_bytes + int(entry_bytes)) > max_bytes:
                    pipeline.delete(name)
                    pipeline.zrem(index, entry)
            pipeline.execute()

        self._try_command(evict_oldest)

    def remove_orphaned_entries(self, list_active_namespaces: Callable[[], Iterable[str]]) -> None:
        """Delete the results of every namespace that `list_active_namespaces()` omits."""

        def delete_orphans() -> None:
            # Keys are scanned first, so that a namespace created meanwhile is not deleted.
            names = list(self._client.scan_iter(f"{self._prefix}*", count=1000))
            active_ids = {
                self._make_redis_key(namespace, "").split(":")[2].encode()
                for namespace in (_JOB_STATE_NAMESPACE, *list_active_namespaces())
            }
            if orphans := [name for name in names if name.split(b":")[2] not in active_ids]:
                self._client.delete(*orphans)

        self._try_command(delete_orphans)

    def _derive_key(self, purpose: str) -> bytes:
        return hmac.digest(self._secret, purpose.encode(), "sha256")

    def _create_cipher(self, namespace: str) -> AESGCM:
        return AESGCM(self._derive_key(f"cipher {namespace}"))

    def _make_redis_key(self, namespace: str, key: str) -> str:
        parts = f"scope {namespace}", f"key {namespace} {key}"
        return self._prefix + ":".join(self._derive_key(part).hex()[:32] for part in parts)

    def _try_command(self, command: Callable[[], Any]) -> Any:
        """Return `command()`, or None on failure.

        A connection error suspends all commands for `_RETRY_DELAY_SECONDS`, so requests do not
        block.
        """
        if time.monotonic() < self._retry_at:
            return None
        try:
            result = command()
        except redis.ResponseError:  # reachable, but full or read-only
            return None
        except redis.RedisError:
            self._retry_at = time.monotonic() + _RETRY_DELAY_SECONDS
            self._outage.record_failure()
            return None
        self._outage.record_recovery()
        return result
