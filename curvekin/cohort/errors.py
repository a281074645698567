"""Typed diagnostics and the exception that carries them. `reporting` formats both as messages."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(frozen_default=True)
class Diagnostic:
    """Base class of notices and error causes. Each subclass becomes a frozen dataclass.

    Field names are the placeholders of the subclass's translated message.
    """

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


class InputError(Exception):
    """Raised for invalid data or settings that the user can correct. `cause` has the details."""

    def __init__(self, cause: Diagnostic) -> None:
        super().__init__(cause)
        self.cause = cause


def N_(text: str) -> str:  # noqa: N802
    """Mark `text` for gettext extraction and return it unchanged, to be translated on display."""
    return text
