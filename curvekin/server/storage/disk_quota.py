"""Disk quotas. Results are evicted, least recently used first; uploads never are."""

import math
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.storage.sessions import SessionStore, list_directory

# Typical disk usage of the smallest file, and of an empty session's directories
_BLOCK_BYTES = 4096
_SESSION_OVERHEAD_BYTES = 4 * _BLOCK_BYTES
# Other web processes also write, so the total is recounted at this interval.
_RECOUNT_INTERVAL_SECONDS = 10
# Results leave this much free space for uploads and logs.
_MIN_FREE_BYTES = 50 * MEGABYTE


def round_up_to_blocks(size: int) -> int:
    """Round `size` up to a whole number of file-system blocks, in bytes."""
    return math.ceil(size / _BLOCK_BYTES) * _BLOCK_BYTES


def _list_files_by_age(directory: Path) -> list[tuple[float, int, str]]:
    """Return the modification time, size and path of each file, oldest first."""
    files = []
    for entry in list_directory(directory):
        with suppress(FileNotFoundError):
            stat = entry.stat()
            files.append((stat.st_mtime, round_up_to_blocks(stat.st_size), entry.path))
    return sorted(files)


def compute_directory_size(directory: Path) -> int:
    """Return the bytes that the direct entries of `directory` occupy."""
    return sum(size for _mtime, size, _path in _list_files_by_age(directory))


def _evict_oldest_files(cache_directory: Path, max_bytes: float) -> int:
    """Delete the oldest files until at most `max_bytes` remain, and return the bytes freed."""
    files, freed_bytes = _list_files_by_age(cache_directory), 0
    excess_bytes = sum(size for _mtime, size, _path in files) - max_bytes
    for _mtime, size, path in files:
        if freed_bytes >= excess_bytes:
            break
        with suppress(OSError):
            Path(path).unlink()
        freed_bytes += size
    return freed_bytes


class DiskQuota:
    """Enforces the per-session limit on results, and the total limit on results and uploads."""

    def __init__(self, config: ServerConfig, sessions: SessionStore) -> None:
        self._sessions = sessions
        self._max_session_bytes = config.results_mb * MEGABYTE
        self._max_total_bytes = config.total_disk_mb * MEGABYTE
        self._used_bytes, self._counted_at = 0, -math.inf
        self._lock = threading.Lock()

    def reserve_result_space(self, cache_directory: Path, size: int) -> bool:
        """Evict results to fit `size` bytes into `cache_directory`, and return whether they fit."""
        size = round_up_to_blocks(size)
        if (
            size > self._max_session_bytes
            or shutil.disk_usage(self._sessions.root).free < size + _MIN_FREE_BYTES
        ):
            return False
        freed_bytes = _evict_oldest_files(cache_directory, self._max_session_bytes - size)
        return self.reserve_space(size - freed_bytes)

    def reserve_space(self, size: int, *, recount: bool = False) -> bool:
        """Return whether `size` bytes fit in the total, after evicting from the largest caches."""
        if self._max_total_bytes == math.inf:
            return True
        with self._lock:
            is_stale = time.monotonic() - self._counted_at > _RECOUNT_INTERVAL_SECONDS
            if recount or is_stale or self._used_bytes + size > self._max_total_bytes:
                cache_sizes = {
                    directory: compute_directory_size(directory)
                    for directory in self._sessions.list_cache_directories()
                }
                upload_bytes = sum(
                    compute_directory_size(session.upload_directory) + _SESSION_OVERHEAD_BYTES
                    for session in self._sessions.list_sessions()
                )
                self._used_bytes = upload_bytes + sum(cache_sizes.values())
                self._counted_at = time.monotonic()
                if upload_bytes + size > self._max_total_bytes:
                    return False
                for directory in sorted(cache_sizes, key=cache_sizes.__getitem__, reverse=True):
                    if (excess_bytes := self._used_bytes + size - self._max_total_bytes) > 0:
                        self._used_bytes -= _evict_oldest_files(
                            directory, cache_sizes[directory] - excess_bytes
                        )
            self._used_bytes += size
            return True
