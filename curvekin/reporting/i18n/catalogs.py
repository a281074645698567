"""Update of the gettext catalogs from the source.

`python -m curvekin.reporting.i18n.catalogs` rewrites each catalog. It lists the untranslated
messages, and exits with status 1 if there are any.
"""

import sys
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from curvekin.reporting.i18n.translation import LOCALE_DIRECTORY

_PROJECT_ROOT = Path(__file__).parents[3]
_SOURCE_DIRECTORIES = ("algorithms", "components", "curvekin")
# The one-based positions of each function's message arguments. None means the first.
_KEYWORDS = {"_": None, "N_": None, "ngettext": (1, 2), "ngettext_noop": (1, 2)}


def extract_source_catalog(root: Path = _PROJECT_ROOT) -> Catalog:
    """Extract the messages of all gettext calls in the source directories under `root`."""
    catalog = Catalog()
    for directory in _SOURCE_DIRECTORIES:
        for file, line, message_id, *_ in extract_from_dir(root / directory, keywords=_KEYWORDS):
            catalog.add(message_id, locations=[(f"{directory}/{file}", line)])
    return catalog


def read_catalog(path: Path) -> Catalog:
    """Parse the PO file at `path`, raising an error if it is invalid."""
    with path.open("rb") as file:
        return read_po(file, abort_invalid=True)


def find_untranslated(catalog: Catalog) -> list[Message]:
    """Return the messages that are fuzzy or have an empty translation."""
    return [
        message
        for message in catalog
        if message.id and (message.fuzzy or not all(list_plural_forms(message.string)))
    ]


def list_plural_forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    """Return the forms of a message ID or translation as a list."""
    return list(text) if isinstance(text, tuple | list) else [text or ""]


def update_catalog(path: Path, source: Catalog) -> list[Message]:
    """Merge `source` into the PO file at `path`, and return the untranslated messages.

    A reworded message keeps the closest old translation, which is marked fuzzy and is not used.
    """
    catalog = read_catalog(path)
    catalog.update(source, update_creation_date=False)
    for message in catalog:
        message.flags &= {"fuzzy"}
    with path.open("wb") as file:
        # Sorted and without locations, so that moving code does not change the file.
        write_po(file, catalog, width=0, no_location=True, sort_output=True, ignore_obsolete=True)
    return find_untranslated(catalog)


def main() -> int:
    """Update all catalogs, print the untranslated messages and return the exit status."""
    source = extract_source_catalog()
    untranslated = [
        (path, message)
        for path in LOCALE_DIRECTORY.glob("*.po")
        for message in update_catalog(path, source)
    ]
    for path, message in untranslated:
        file, line = message.locations[0]
        print(f"{path.name}: {file}:{line}: {list_plural_forms(message.id)[0]}")
    print(f"{len(untranslated)} of {len(source)} texts need translating")
    return bool(untranslated)


if __name__ == "__main__":
    sys.exit(main())
