"""Completeness and consistency of the Chinese catalog, and the command that updates it."""

import re
from string import Formatter

import pytest
from babel.messages import Catalog

from curvekin.cohort.diagnostics.reading import FileRejected, NoReadableFiles, TooManyFiles
from curvekin.reporting.i18n.catalogs import (
    extract_source_catalog,
    find_untranslated,
    list_plural_forms,
    read_catalog,
    update_catalog,
)
from curvekin.reporting.i18n.formatting import format_message, format_truncated_list
from curvekin.reporting.i18n.translation import LOCALE_DIRECTORY, _, use_locale
from tests.support.chinese_text import find_punctuation_errors, get_source_message_ids


@pytest.fixture(scope="module")
def chinese_catalog():
    return read_catalog(LOCALE_DIRECTORY / "zh.po")


def extract_placeholders(text):
    named_fields = {part[1:] for part in Formatter().parse(text) if part[1] is not None}
    return named_fields | set(re.findall(r"%(?:\(\w+\))?[sr]", text))


def test_no_message_is_untranslated_fuzzy_or_stale(chinese_catalog):
    source_ids, catalog_ids = (
        get_source_message_ids(),
        {tuple(list_plural_forms(message.id)) for message in chinese_catalog},
    )
    assert source_ids - catalog_ids == set(), "not in the catalog"
    assert catalog_ids - source_ids == set(), "no longer in the source"
    assert [message.id for message in find_untranslated(chinese_catalog)] == []


def test_translations_keep_placeholders_and_use_chinese_punctuation(chinese_catalog):
    for message in chinese_catalog:
        if message.id and (translation := list_plural_forms(message.string)[0]):
            assert extract_placeholders(translation) == extract_placeholders(
                list_plural_forms(message.id)[-1]
            ), message.id
            assert find_punctuation_errors(re.sub(r"{.*?}|%\(\w+\)", "x", translation)) == [], (
                message.id
            )


def test_sentences_and_lists_are_joined_in_chinese():
    causes = tuple(FileRejected(name, TooManyFiles(9)) for name in "ab")
    with use_locale("zh"):
        assert format_message(NoReadableFiles(causes)) == (
            "未能读取任何数据。a未能读取。文件数超过了9个的上限。b未能读取。文件数超过了9个的上限。"
        )
        assert format_truncated_list(["甲", "乙"], 2) == "甲、乙"
        assert _("") == ""
    assert format_truncated_list(["a", "b"], 2) == "a, b"


def test_extraction_finds_f_strings_and_plurals_with_their_locations(tmp_path):
    (tmp_path / "components").mkdir()
    code = "a = f\"<b>{_('One')}</b>\"\nb = ngettext('cat', 'cats', 2), _(name), other('no')"
    (tmp_path / "components" / "page.py").write_text(code)
    catalog = extract_source_catalog(tmp_path)
    assert {message.id: message.locations for message in catalog if message.id} == {
        "One": [("components/page.py", 1)],
        ("cat", "cats"): [("components/page.py", 2)],
    }


def test_update_lists_untranslated_drops_stale_messages_and_is_idempotent(tmp_path):
    path, source = tmp_path / "zh.po", Catalog()
    header = (LOCALE_DIRECTORY / "zh.po").read_text("utf-8").partition("\n\n")[0]
    translations = {"Kept": "保留", "Gone": "没了", "Choose a folder": "选择文件夹"}
    entries = [
        f'msgid "{text}"\nmsgstr "{translation}"' for text, translation in translations.items()
    ]
    path.write_text("\n\n".join([header, *entries]), "utf-8")
    for text in ("Kept", "Choose the folder", "{count} new"):
        source.add(text, locations=[("page.py", 7)])
    assert {message.id for message in update_catalog(path, source)} == {
        "Choose the folder",
        "{count} new",
    }
    content = path.read_text("utf-8")
    assert content.startswith(header) and "保留" in content
    assert "Gone" not in content and "page.py" not in content
    update_catalog(path, source)
    assert path.read_text("utf-8") == content
