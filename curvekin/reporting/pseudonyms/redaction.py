"""Redaction of names and identifiers in free text, such as cluster names and headings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from curvekin.cohort.identifiers.headings import is_measurement_word
from curvekin.cohort.vocabulary import SUBJECT_NAMES
from curvekin.reporting.pseudonyms.allowlist import is_allowlisted_value, is_role_word

REDACTED = "…"

_TOKEN_PATTERN = re.compile(r"(?:[^\W\d_\u3400-\u9fff][\u0300-\u036f]*)+|\d+|[\u3400-\u9fff]")
_HAN_PATTERN = re.compile(r"[\u3400-\u9fff]+")
_WORD_PATTERN = re.compile(rf"(?:[^\W\d_\u3400-\u9fff][\u0300-\u036f]*)+|{_HAN_PATTERN.pattern}")
_MIN_SUBSTRING_LENGTH = 4
_MAX_PHRASE_LENGTH = 8
# A word in more names than this is a prefix such as “runner”, and is not identifying.
_MAX_NAMES_PER_WORD = 3
_MIN_ID_DIGITS = 4
# Longer numbers are redacted even if no column contains them.
_MAX_UNKNOWN_DIGITS = 4

type Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Redactor:
    """Replaces normalized phrases by a pseudonym or `REDACTED`.

    `short_ids` are numeric subject names that are too short to distinguish from other numbers.
    `fragments` are all words of the names, and all pairs of adjacent Han characters in them.
    """

    replacements: dict[Phrase, str]
    short_ids: frozenset[str]
    fragments: frozenset[str]

    @classmethod
    def build(cls, pseudonyms: Mapping[str, str], withheld_cells: Iterable[str]) -> Redactor:
        """Build a redactor from a name-to-pseudonym mapping and the withheld cells."""
        cells = {cell: REDACTED for cell in withheld_cells if not is_allowlisted_value(cell)}
        full_phrases = {
            _tokenize(text): replacement for text, replacement in (cells | dict(pseudonyms)).items()
        }
        parts = dict[Phrase, str]()
        # Counted separately, or a roster that repeats the names would make them look common.
        for texts in (pseudonyms, cells):
            counts = Counter(token for phrase in set(map(_tokenize, texts)) for token in phrase)
            parts |= {
                (token,): REDACTED for token, count in counts.items() if _is_name_part(token, count)
            }
        short_ids = (_tokenize(name) for name in pseudonyms if name.isdecimal())
        return cls(
            parts
            | {
                phrase: replacement
                for phrase, replacement in full_phrases.items()
                if _is_distinctive(phrase)
            },
            frozenset(token for phrase in short_ids for token in phrase),
            frozenset(fragment for text in (*pseudonyms, *cells) for fragment in _split_name(text)),
        )

    def redact_text(self, text: str) -> str:
        """Replace each name or name part, ignoring case, accents and punctuation."""
        matches, pieces, offset = list(_TOKEN_PATTERN.finditer(text)), [], 0
        tokens = [_normalize_token(match[0]) for match in matches]
        for start, match in enumerate(matches):
            for stop in range(min(start + _MAX_PHRASE_LENGTH, len(tokens)), start, -1):
                replacement = self.replacements.get(tuple(tokens[start:stop]))
                if stop == start + 1 and match[0].isdecimal() and match[0][_MAX_UNKNOWN_DIGITS:]:
                    replacement = replacement or REDACTED
                if replacement and match.start() >= offset:
                    pieces += [text[offset : match.start()], replacement]
                    offset = matches[stop - 1].end()
        return "".join([*pieces, text[offset:]])

    def redact_cluster_name(self, name: str) -> str:
        """Redact a user-typed `name` more strictly than other text.

        Inflected, joined, short and frequent parts of names are removed too. So are short IDs,
        since a pseudonym in “Top 10” would identify subject 10.
        """
        text = re.sub(
            r"(?<![SN\d])\d+|(?<=[SN])\d{1,4}(?!\d)",
            lambda match: REDACTED if _normalize_token(match[0]) in self.short_ids else match[0],
            self.redact_text(name),
        )
        return _WORD_PATTERN.sub(
            lambda match: REDACTED if self._contains_fragment(match[0]) else match[0], text
        )

    def _contains_fragment(self, word: str) -> bool:
        word = _normalize_token(word)
        min_length = 2 if _HAN_PATTERN.match(word) else _MIN_SUBSTRING_LENGTH
        return word in self.fragments or any(
            word[start:stop] in self.fragments
            for start in range(len(word))
            for stop in range(start + min_length, len(word) + 1)
        )


def _split_name(name: str) -> Iterator[str]:
    """Yield the normalized fragments of `name` that can identify a person."""
    for word in map(_normalize_token, _WORD_PATTERN.findall(name)):
        if _HAN_PATTERN.match(word):
            yield from map("".join, pairwise(word))
        elif word[1:] and not (
            is_measurement_word(word)
            or is_role_word(word)
            or is_allowlisted_value(word)
            or word in SUBJECT_NAMES
        ):
            # Inflection can replace the last letter.
            yield from (word, *([word[:-1]] if len(word) > _MIN_SUBSTRING_LENGTH + 1 else []))


def _normalize_token(token: str) -> str:
    if token.isdecimal():
        return unicodedata.normalize("NFKC", token).lstrip("0") or "0"
    decomposed = unicodedata.normalize("NFKD", token.casefold())
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def _tokenize(text: str) -> Phrase:
    return tuple(map(_normalize_token, _TOKEN_PATTERN.findall(text)))[:_MAX_PHRASE_LENGTH]


def _is_distinctive(phrase: Phrase) -> bool:
    """Return False for a single letter or a short number, which rarely refers to a subject."""
    joined = "".join(phrase)
    return len(joined) >= (_MIN_ID_DIGITS if joined.isdecimal() else 2)


def _is_name_part(token: str, name_count: int) -> bool:
    if name_count > _MAX_NAMES_PER_WORD:
        return False
    if token.isdecimal():
        return len(token) >= _MIN_ID_DIGITS
    return len(token) > 2 and not is_measurement_word(token) and not is_role_word(token)
