"""Locale-aware joining of text. Chinese uses full-width marks, and no space between sentences."""

from collections.abc import Iterable

from curvekin.reporting.i18n.translation import _


def get_sentence_separator() -> str:
    """Return the separator between sentences.

    It is derived from a template, because gettext treats an empty translation as missing.
    """
    return _("{sentence} {next_sentence}").format(sentence="", next_sentence="")


def join_sentences(sentences: Iterable[str]) -> str:
    """Join the non-empty `sentences`."""
    return get_sentence_separator().join(filter(None, sentences))


def join_clauses(parts: Iterable[str]) -> str:
    """Join the non-empty clauses. In Chinese, their comma differs from that of a list."""
    comma = _("{clause}, {next_clause}").format(clause="", next_clause="")
    return comma.join(filter(None, parts))


def join_items(items: Iterable[str]) -> str:
    """Join the items of a list with the enumeration comma."""
    return _(", ").join(items)


def append_period(text: str) -> str:
    """End `text` with the locale's period."""
    return _("{sentence}.").format(sentence=text)


def append_parenthetical(text: str, parenthetical: str) -> str:
    """Append `parenthetical` in parentheses, unless it is empty."""
    return _("{text} ({aside})").format(text=text, aside=parenthetical) if parenthetical else text


def append_unit(name: str, unit: str) -> str:
    """Format a column heading as `name, unit`, or as `name` if `unit` is empty."""
    return _("{label}, {unit}").format(label=name, unit=unit) if unit else name


def prepend_title(title: str, text: str) -> str:
    """Format `title: text` with the locale's colon."""
    return _("{title}: {text}").format(title=title, text=text)
