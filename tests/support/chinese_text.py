"""Detects untranslated words and Western punctuation in Chinese output."""

import gettext
import re
from contextlib import contextmanager
from functools import cache

from curvekin.reporting.i18n.catalogs import extract_source_catalog, list_plural_forms
from curvekin.reporting.i18n.translation import current_catalog, load_catalog

_HAN_CHARACTER, _CHINESE_PUNCTUATION = "[\u4e00-\u9fff]", "[，。、；：？（）]"
_PUNCTUATION_ERROR = re.compile(
    rf"{_HAN_CHARACTER}[,;:.](?!\d)|{_HAN_CHARACTER} ?\(|[,;:] {_HAN_CHARACTER}"
    rf"|{_HAN_CHARACTER} +{_HAN_CHARACTER}|{_CHINESE_PUNCTUATION} +\S"
    rf"|{_HAN_CHARACTER} +{_CHINESE_PUNCTUATION}"
)
_PLACEHOLDER = re.compile(r"({.*?}|%(?:\(\w+\))?[sr])")
# Units and names, which are the same in Chinese
_UNTRANSLATED_TERMS = re.compile(r"mL|kg|min|bpm|beat|km|mmHg|ms|missForest|Curvekin|Big|Windows")


def find_punctuation_errors(text):
    """Return each Western punctuation mark or space that Chinese typography forbids."""
    return _PUNCTUATION_ERROR.findall(text)


def find_english_words(text):
    """Return the Latin-script words in `text`, except abbreviations, units and product names."""
    return [word for word in re.findall("[A-Za-z]{2,}", text) if _is_english(word)]


def _is_english(word):
    return not word.isupper() and not _UNTRANSLATED_TERMS.fullmatch(word)


@cache
def get_source_message_ids():
    """Return the (singular[, plural]) IDs of every message extracted from the source."""
    return {tuple(list_plural_forms(message.id)) for message in extract_source_catalog()}


class _MaskedTranslations(gettext.NullTranslations):
    def info(self):
        return load_catalog("zh").info()

    def gettext(self, message):
        return _mask_translation(load_catalog("zh").gettext(message), message)

    def ngettext(self, singular, plural, count):
        return _mask_translation(
            load_catalog("zh").ngettext(singular, plural, count), singular, plural
        )


def _mask_translation(text, *message_ids):
    if message_ids not in get_source_message_ids():
        return text  # not extracted, so it cannot be translated
    parts = _PLACEHOLDER.split(text)
    if text in message_ids and re.search("[a-z] [a-z]|[a-z][.,:]", "".join(parts[::2])):
        # A missing translation is reported by the catalog's test, so it is masked here.
        parts[::2] = ["文" * bool(part) for part in parts[::2]]
    parts[::2] = [re.sub("[A-Za-z]", "0", part) for part in parts[::2]]
    return "".join(parts)


@contextmanager
def mask_latin_letters():
    """Use Chinese with the catalog's Latin letters masked, so any that remain bypassed gettext."""
    token = current_catalog.set(_MaskedTranslations())
    try:
        yield
    finally:
        current_catalog.reset(token)
