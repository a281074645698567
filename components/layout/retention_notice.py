"""Notice of where uploads are stored and how long they are retained."""

from curvekin.reporting.i18n.punctuation import join_sentences
from curvekin.reporting.i18n.translation import _, ngettext
from curvekin.server.config import ServerConfig


def describe_data_retention(config: ServerConfig) -> str:
    """Return the notice for a local or a shared server."""
    if config.is_shared:
        location = _(
            "Your files are stored on this shared server. No other visitor can open them, "
            "but its host can."
        )
    else:
        location = _(
            "Your files stay on the computer that runs Curvekin, and only this browser can open "
            "them."
        )
    return join_sentences([location, _describe_retention_period(config.idle_hours)])


def _describe_retention_period(hours: float) -> str:
    if hours > 48 and not hours % 24:
        template = _("They are kept until you delete them or leave them unused for {days} days.")
        return template.format(days=int(hours // 24))
    if not hours % 1:
        return ngettext(
            "They are kept until you delete them or leave them unused for {count} hour.",
            "They are kept until you delete them or leave them unused for {count} hours.",
            int(hours),
        ).format(count=int(hours))
    template = _("They are kept until you delete them or leave them unused for {minutes:g} min.")
    return template.format(minutes=round(60 * hours, 2))
