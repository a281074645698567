"""Secrets that processes share through files that only their owner can read."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock


def load_or_create_secret(path: Path, generate: Callable[[], str]) -> str:
    """Return the text of `path`. If it is absent, first write `generate()` to it atomically."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            if not path.exists():
                descriptor, temporary_path = tempfile.mkstemp(dir=path.parent)
                with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                    file.write(generate())
                Path(temporary_path).replace(path)
    return path.read_text(encoding="utf-8").strip()
