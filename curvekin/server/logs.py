"""Logging of errors, warnings and outages that never includes user data."""

import logging
import traceback
import warnings
from dataclasses import dataclass

_LOGGER = logging.getLogger("curvekin")


def log_failure(error: BaseException) -> None:
    """Log the type and traceback of `error`, but not its message, which can contain user data."""
    frames = traceback.format_tb(error.__traceback__) + getattr(error, "worker_frames", [])
    _LOGGER.error("%s\n%s", type(error).__name__, "".join(frames))


def redact_warnings() -> None:
    """Omit the message from warnings, since it can contain user data. Call once per process."""

    def format_redacted_warning(
        message: object, category: type[Warning], filename: str, lineno: int, line: object = None
    ) -> str:
        return f"{filename}:{lineno}: {category.__name__}\n"

    warnings.formatwarning = format_redacted_warning


@dataclass
class OutageLogger:
    """Logs `message` once per outage, however many failures are recorded."""

    message: str
    is_active: bool = False

    def record_failure(self) -> None:
        """Log `message` unless an outage is already active."""
        if not self.is_active:
            self.is_active = True
            _LOGGER.warning(self.message)

    def record_recovery(self) -> None:
        """End the outage, so that the next failure is logged."""
        self.is_active = False
