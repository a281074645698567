"""Job state shared through Redis, since a tab's requests may reach any web process."""

import json
import secrets
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curvekin.server.cache.redis_store import RedisStore

ABANDON_TIMEOUT_SECONDS = 30
# A job's process is presumed dead after this long without a heartbeat.
_HEARTBEAT_TTL_SECONDS = 3


@dataclass(frozen=True)
class JobProgress:
    """An unfinished job's current step (an untranslated message) and completed fraction."""

    step: str = ""
    fraction: float = 0.0


class SharedJobState:
    """Without Redis, each process knows only its own jobs, which is correct but may repeat work."""

    def __init__(self, redis: RedisStore | None = None) -> None:
        self._redis, self._process_token = redis, secrets.token_hex(8)

    def set_requested_key(self, owner: str, key: str) -> None:
        """Record `key` as the job that `owner` requested last."""
        self._set_value(f"wanted {owner}", key, ABANDON_TIMEOUT_SECONDS)

    def get_requested_key(self, owner: str) -> str | None:
        """Return the key that `owner` requested last, or None after `ABANDON_TIMEOUT_SECONDS`."""
        return self._get_value(f"wanted {owner}")

    def publish_progress(self, owner: str, key: str, progress: JobProgress | None) -> None:
        """Publish a job's heartbeat. A `progress` of None marks its end."""
        heartbeat = json.dumps([self._process_token, *astuple(progress)]) if progress else ""
        self._set_value(f"running {owner} {key}", heartbeat, _HEARTBEAT_TTL_SECONDS)

    def get_remote_progress(self, owner: str, key: str) -> JobProgress | None:
        """Return the job's progress if another process is running it, or else None."""
        if heartbeat := self._get_value(f"running {owner} {key}"):
            process_token, step, fraction = json.loads(heartbeat)
            return None if process_token == self._process_token else JobProgress(step, fraction)
        return None

    def _set_value(self, name: str, text: str, ttl_seconds: float) -> None:
        if self._redis:
            self._redis.set_job_state(name, text.encode(), ttl_seconds)

    def _get_value(self, name: str) -> str | None:
        value = self._redis.get_job_state(name) if self._redis else None
        return None if value is None else value.decode()
