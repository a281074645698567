"""Per-session directories of uploads and cached results, and their expiry."""

import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from curvekin.analyses.spec import compute_digest
from curvekin.server.config import ServerConfig
from curvekin.server.logs import log_failure

# 128 bits. Longer names would make a result's path exceed Windows' limit of 260 characters.
_DIRECTORY_NAME_BYTES = 16


@dataclass(frozen=True)
class Session:
    """The stored data of one browser."""

    directory: Path

    @property
    def upload_directory(self) -> Path:
        return self.directory / "uploads"

    def find_cache_directory(self) -> Path | None:
        """Return the directory of cached results, or None.

        Its name is random, so a job from before a deletion cannot write to the new directory.
        """
        entries = list_directory(self.directory / "cache")
        return next((Path(entry.path) for entry in entries if entry.is_dir()), None)

    def open_upload(self, digest: str) -> bytes:
        """Return the upload with `digest`. Raise `FileNotFoundError` if absent or corrupt."""
        content = (self.upload_directory / digest).read_bytes()
        if compute_digest(content) != digest:  # corrupt; a new upload replaces it
            raise FileNotFoundError
        return content


def list_directory(directory: Path) -> list[os.DirEntry[str]]:
    """Return the entries of `directory`, or none if it has been deleted."""
    try:
        with os.scandir(directory) as entries:
            return list(entries)
    except FileNotFoundError, NotADirectoryError:
        return []


def _generate_directory_name() -> str:
    return secrets.token_hex(_DIRECTORY_NAME_BYTES)


class SessionStore:
    """Creates and deletes session directories, under a file lock that all web processes share."""

    def __init__(self, config: ServerConfig) -> None:
        self.root, self._idle_timeout_seconds = config.root, config.idle_timeout_seconds
        self._sessions_directory = self.root / "visitors"
        self._trash_directory = self.root / "trash"
        self.example_cache_directory = self.root / "examples"
        self._managed_directories = (
            config.data,
            self.root,
            self._sessions_directory,
            self._trash_directory,
            self.example_cache_directory,
        )
        self.create_directories()

    def create_directories(self) -> None:
        """Create the top-level directories, which an administrator may delete at any time."""
        for directory in self._managed_directories:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Hold the inter-process lock on the storage root."""
        self.create_directories()
        with FileLock(self.root / "lock", mode=0o600).acquire(poll_interval=0.01):
            yield

    def get_by_token(self, token: str) -> Session:
        """Return the session of `token`. Its directory name is a hash, so it reveals no cookie."""
        name = hashlib.sha256(token.encode()).digest()[:_DIRECTORY_NAME_BYTES].hex()
        return Session(self._sessions_directory / name)

    def list_sessions(self) -> list[Session]:
        """Return every session that has a directory."""
        return [
            Session(Path(entry.path))
            for entry in list_directory(self._sessions_directory)
            if entry.is_dir()
        ]

    def list_cache_directories(self) -> list[Path]:
        """Return the examples' cache directory, and that of each session that has one."""
        directories = (session.find_cache_directory() for session in self.list_sessions())
        return [self.example_cache_directory, *filter(None, directories)]

    def touch_session(self, session: Session) -> None:
        """Reset the session's idle timer, or delete its data if they have already expired."""
        self._remove_if_expired(session)
        with suppress(FileNotFoundError):
            os.utime(session.directory)

    def ensure_cache_directory(self, session: Session) -> Path:
        """Return the session's cache directory, and create it if it is absent."""
        if cache_directory := session.find_cache_directory():
            return cache_directory
        with self.acquire_lock():
            cache_directory = (
                session.find_cache_directory()
                or session.directory / "cache" / _generate_directory_name()
            )
            cache_directory.mkdir(parents=True, exist_ok=True)
        return cache_directory

    def delete_session(self, session: Session) -> None:
        """Delete the session's uploads and results."""
        with self.acquire_lock():
            self._remove_directory(session)

    def remove_expired_sessions(self) -> None:
        """Delete expired sessions, and temporary files left by a crash."""
        for session in self.list_sessions():
            try:
                self._remove_if_expired(session)
            except OSError as error:
                log_failure(error)
        with self.acquire_lock():
            self._clear_trash()

    def create_temporary_directory(self) -> Path:
        """Create a directory that is valid only while the lock is held."""
        (directory := self._trash_directory / _generate_directory_name()).mkdir()
        return directory

    def _remove_if_expired(self, session: Session) -> None:
        if self._has_expired(session):
            with self.acquire_lock():
                if self._has_expired(session):
                    self._remove_directory(session)

    def _has_expired(self, session: Session) -> bool:
        try:
            return time.time() - session.directory.stat().st_mtime > self._idle_timeout_seconds
        except FileNotFoundError:
            return False

    def _remove_directory(self, session: Session) -> None:
        """Rename the directory before deleting it, so that running jobs cannot add files to it."""
        try:
            session.directory.rename(self._trash_directory / _generate_directory_name())
        except FileNotFoundError:
            return
        except OSError:  # the disk is full, or Windows has a file open
            shutil.rmtree(session.directory, ignore_errors=True)
            if session.directory.exists():
                # marks it as expired for the next cleanup
                os.utime(session.directory, (0, 0))
                raise
        self._clear_trash()

    def _clear_trash(self) -> None:
        for entry in list_directory(self._trash_directory):
            shutil.rmtree(entry.path, ignore_errors=True)  # the next cleanup retries
