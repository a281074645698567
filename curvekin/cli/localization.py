"""Detects the command line's language, and localizes argparse's messages and line wrapping."""

import argparse
import locale
import os
import re
import textwrap
from collections.abc import Sequence

from curvekin.cohort.errors import N_
from curvekin.reporting.i18n.translation import LANGUAGES, _, ngettext

# In gettext's order of precedence
_LOCALE_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_WIDE_CHARACTER_PATTERN = "[\u2e80-\u9fff\uff00-\uff60]"

# The argparse messages that this parser can produce, marked for extraction
ARGPARSE_MESSAGES = (
    N_("usage: "),
    N_("positional arguments"),
    N_("options"),
    N_("%(heading)s:"),
    N_("show this help message and exit"),
    N_("%(prog)s: error: %(message)s\n"),
    N_("argument %(argument_name)s: %(message)s"),
    N_("the following arguments are required: %s"),
    N_("unrecognized arguments: %s"),
    N_("expected one argument"),
    N_("expected at least one argument"),
    N_("ignored explicit argument %r"),
    N_("ambiguous option: %(option)s could match %(matches)s"),
    N_("invalid choice: %(value)r (choose from %(choices)s)"),
    N_("invalid choice: %(value)r, maybe you meant %(closest)r? (choose from %(choices)s)"),
)


def detect_language(arguments: Sequence[str]) -> str:
    """Return `--language` or else the locale's language, before the localized parser is built."""
    parser = argparse.ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument("--language", nargs="?")
    requested = parser.parse_known_args(arguments)[0].language
    if requested in LANGUAGES:
        return str(requested)
    # Windows sets none of the variables, and has locale names such as "Chinese (Simplified)_China".
    locale_names = (*map(os.environ.get, _LOCALE_VARIABLES), locale.setlocale(locale.LC_CTYPE))
    return (
        "zh" if next(filter(None, locale_names), "").lower().startswith(("zh", "chinese")) else "en"
    )


def translate_argparse() -> None:
    """Route argparse's messages through the current catalog.

    argparse has no hook for this. By default it uses gettext's process-wide domain, which needs
    compiled catalog files.
    """
    vars(argparse).update(_=_, ngettext=ngettext)


class HelpFormatter(argparse.HelpFormatter):
    """Wraps help text in which a CJK character is two columns wide and allows a line break."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        # Pad each wide character to two columns: with a tab to allow a break, or a NUL to prevent
        # one.
        padded = re.sub(f"({_WIDE_CHARACTER_PATTERN})", "\\1\t", " ".join(text.split()))
        padded = re.sub("\t(?=[，。、；：）”])|(?<=（)\t", "\0", padded)
        lines = textwrap.wrap(padded, width, expand_tabs=False, replace_whitespace=False)
        return [re.sub("[\t\0]", "", line) for line in lines]

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return "\n".join(indent + line for line in self._split_lines(text, width - len(indent)))
