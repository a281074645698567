"""Errors caused by server limits or configuration. Errors in the data are `InputError`."""

from curvekin.reporting.i18n.translation import _


class RequestRejectedError(Exception):
    """A rejection with a message for the user.

    It holds the untranslated `template` and its `fields`, because it may be raised in a thread or
    process that lacks the user's locale.
    """

    def __init__(self, template: str, fields: dict[str, object] | None = None) -> None:
        super().__init__(template, fields or {})

    @property
    def message(self) -> str:
        """The formatted message, in the current locale."""
        template, fields = self.args
        return _(template).format(**fields)
