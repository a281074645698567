"""Disk cache of pickled results. A CRC-32 mismatch is a cache miss."""

import os
import pickle
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from cachelib.serializers import FileSystemSerializer
from flask_caching.backends import FileSystemCache

from curvekin.cohort.limits import MEMORY_PER_STORED_BYTE, reserve_memory

_CHUNK_BYTES = 1 << 20


class ChunkedPickle(list[memoryview]):
    """A pickle as a list of chunks. Those of large arrays are views, so nothing is copied."""

    def __init__(self, value: object) -> None:
        super().__init__()
        pickle.dump(value, self, pickle.HIGHEST_PROTOCOL)

    def write(self, chunk: Any) -> None:
        """Append `chunk`. This is the file interface that `pickle.dump` calls."""
        self.append(pickle.PickleBuffer(chunk).raw())

    @property
    def size(self) -> int:
        return sum(map(len, self))


def _compute_checksum(chunks: Iterable[bytes | memoryview]) -> bytes:
    checksum = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
    return checksum.to_bytes(4)


def try_unpickle(stream: IO[bytes]) -> Any:
    """Unpickle `stream`, or return None if a library upgrade has made it unloadable."""
    try:
        return pickle.load(stream)
    except ImportError, AttributeError, TypeError, ValueError:
        return None


class _ChecksumSerializer(FileSystemSerializer):
    def dump(self, value: Any, f: IO[bytes], protocol: int = 0) -> None:
        try:
            f.writelines([_compute_checksum(value), *value])
        except OSError:
            os.ftruncate(f.fileno(), 0)  # cachelib does not remove its temporary file
            raise

    def load(self, f: IO[bytes]) -> Any:
        reserve_memory(MEMORY_PER_STORED_BYTE * os.fstat(f.fileno()).st_size)
        stored_checksum, start = f.read(4), f.tell()
        if (
            stored_checksum != _compute_checksum(iter(partial(f.read, _CHUNK_BYTES), b""))
            or f.tell() == start
        ):
            return None
        f.seek(start)
        return try_unpickle(f)


class ResultFileCache(FileSystemCache):
    """The cache files in `directory`. `set` takes a `ChunkedPickle`.

    cachelib limits the item count, not bytes, so `DiskQuota` performs the eviction.
    """

    serializer = _ChecksumSerializer()

    def __init__(self, root: Path, directory: Path) -> None:
        # The constructor always creates its directory, which would restore a deleted session. So it
        # gets the existing `root`, and the private `_path` is set afterwards.
        super().__init__(str(root), threshold=0, default_timeout=0)
        self._path = str(directory)

    def get(self, key: str) -> Any:
        """Return the value or None, and update its modification time for LRU eviction."""
        if (value := super().get(key)) is not None:
            with suppress(OSError):
                os.utime(self._get_filename(key))
        return value
