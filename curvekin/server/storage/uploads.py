"""Content-addressed storage of uploaded files."""

import hashlib
import shutil
from collections.abc import Sequence
from typing import IO

from curvekin.cohort.errors import N_
from curvekin.cohort.io.sources import MAX_MEGABYTES, check_upload_limits
from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.errors import RequestRejectedError
from curvekin.server.storage.disk_quota import DiskQuota, compute_directory_size, round_up_to_blocks
from curvekin.server.storage.sessions import Session, SessionStore


def get_max_upload_mb(config: ServerConfig) -> float:
    """Return the size limit of one upload request, in MB."""
    return min(config.upload_mb, MAX_MEGABYTES)


class UploadStore:
    """Saves uploads within the per-session and total disk quotas."""

    def __init__(self, config: ServerConfig, sessions: SessionStore, disk_quota: DiskQuota) -> None:
        self._limit_mb, self._sessions, self._disk_quota = config.upload_mb, sessions, disk_quota

    def save(self, session: Session, streams: Sequence[IO[bytes]]) -> list[str]:
        """Store all of `streams` or none, and return their SHA-256 digests."""
        digests = [hashlib.file_digest(stream, "sha256").hexdigest() for stream in streams]  # type: ignore[call-overload]
        streams_by_digest = dict(zip(digests, streams, strict=True))
        sizes = {digest: stream.seek(0, 2) for digest, stream in streams_by_digest.items()}
        check_upload_limits(len(streams_by_digest), sum(sizes.values()))
        self._sessions.touch_session(session)
        with self._sessions.acquire_lock():
            new_digests = [
                digest
                for digest in streams_by_digest
                if not (session.upload_directory / digest).exists()
            ]
            self._reserve_space(
                session, sum(round_up_to_blocks(sizes[digest]) for digest in new_digests)
            )
            temporary_directory = self._sessions.create_temporary_directory()
            try:
                for digest, stream in streams_by_digest.items():
                    stream.seek(0)
                    with (temporary_directory / digest).open("wb") as file:
                        shutil.copyfileobj(stream, file)
                session.upload_directory.mkdir(parents=True, exist_ok=True)
                for digest in streams_by_digest:
                    (temporary_directory / digest).replace(session.upload_directory / digest)
            finally:
                shutil.rmtree(temporary_directory)
        return digests

    def _reserve_space(self, session: Session, size: int) -> None:
        if (
            size
            and compute_directory_size(session.upload_directory) + size > self._limit_mb * MEGABYTE
        ):
            template = N_(
                "This server keeps at most {limit:g} MB of files for each visitor, earlier uploads "
                "included. “Delete my data” frees the room."
            )
            raise RequestRejectedError(template, {"limit": self._limit_mb})
        if size and not self._disk_quota.reserve_space(size, recount=True):
            raise RequestRejectedError(
                N_("This server has no room for more files. Try again later.")
            )
