"""The API's exception type, and the conversion of internal errors to it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from curvekin.cohort.errors import Diagnostic, InputError
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import LANGUAGES, use_locale
from curvekin.server.errors import RequestRejectedError


class CurvekinError(ValueError):
    """The data, settings or output paths are invalid. `diagnostic` is the typed cause, if any."""

    def __init__(self, message: str, diagnostic: Diagnostic | None = None) -> None:
        super().__init__(message)
        self.diagnostic = diagnostic


@contextmanager
def localize_messages(language: str | None = None) -> Iterator[None]:
    """Format messages in `language`, and re-raise internal errors as `CurvekinError`.

    None keeps the current language, which is English by default.
    """
    if language not in (None, *LANGUAGES):
        raise CurvekinError(f"language must be one of {list(LANGUAGES)}, got {language!r}")
    with use_locale(language) if language else nullcontext():
        try:
            yield
        except InputError as error:
            raise CurvekinError(format_message(error.cause), error.cause) from None
        except RequestRejectedError as error:
            raise CurvekinError(error.message) from None
