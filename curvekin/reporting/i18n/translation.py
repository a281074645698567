"""gettext functions that translate with the catalog of the current request or job."""

import gettext
import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from curvekin.cohort.errors import Diagnostic

# A diagnostic with a `count` field has a (singular, plural) pair.
MessageTemplates = dict[type[Diagnostic], str | tuple[str, str]]

# Native names by language code. The first is the source language.
LANGUAGES = {"en": "English", "zh": "中文"}
LOCALE_DIRECTORY = Path(__file__).parents[1] / "locale"

# Each request and job has its own context, so sessions can use different languages.
current_catalog: ContextVar[gettext.NullTranslations] = ContextVar("catalog")
_ENGLISH_CATALOG = gettext.NullTranslations()


@cache
def load_catalog(language: str) -> gettext.NullTranslations:
    """Compile the PO file of `language` in memory, so that there is no MO file to become stale."""
    if language == "en":
        return _ENGLISH_CATALOG
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = io.BytesIO()
    with (LOCALE_DIRECTORY / f"{language}.po").open("rb") as source:
        write_mo(compiled, read_po(source, abort_invalid=True))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)


@contextmanager
def use_locale(language: str) -> Iterator[None]:
    """Translate into `language` within the `with` block."""
    token = current_catalog.set(load_catalog(language))
    try:
        yield
    finally:
        current_catalog.reset(token)


def get_language_tag() -> str:
    """Return the current language as a tag for `<html lang>`."""
    return current_catalog.get(_ENGLISH_CATALOG).info().get("language", "en").replace("_", "-")


def _(text: str) -> str:
    """Translate `text` into the current language."""
    # gettext maps the empty message ID to the catalog's header.
    return text and current_catalog.get(_ENGLISH_CATALOG).gettext(text)


def ngettext(singular: str, plural: str, count: int) -> str:
    """Translate the plural form for `count`, cast because gettext warns about NumPy integers."""
    return current_catalog.get(_ENGLISH_CATALOG).ngettext(singular, plural, int(count))


def ngettext_noop(singular: str, plural: str) -> tuple[str, str]:
    """Mark both forms of a text for translation where it is declared."""
    return singular, plural
