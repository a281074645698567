"""Every diagnostic type has a valid, translatable message template."""

import gettext
from dataclasses import fields
from string import Formatter

import pytest

from curvekin.cohort.errors import Diagnostic
from curvekin.reporting.i18n.catalogs import extract_source_catalog
from curvekin.reporting.i18n.formatting import format_message
from curvekin.reporting.i18n.translation import current_catalog
from curvekin.reporting.messages.registry import MESSAGES


def list_template_forms(template):
    return (template,) if isinstance(template, str) else tuple(filter(None, template))


def test_every_diagnostic_type_has_a_template():
    assert set(Diagnostic.__subclasses__()) == MESSAGES.keys()


@pytest.mark.parametrize(
    "diagnostic_type", MESSAGES, ids=lambda diagnostic_type: diagnostic_type.__name__
)
def test_template_placeholders_are_diagnostic_fields(diagnostic_type):
    placeholders = {
        name
        for form in list_template_forms(MESSAGES[diagnostic_type])
        for _, name, *_ in Formatter().parse(form)
    }
    assert placeholders - {None} <= {field.name for field in fields(diagnostic_type)}


def test_every_template_is_extracted_for_translation():
    extracted = {
        form for message in extract_source_catalog() for form in list_template_forms(message.id)
    }
    assert {
        form for template in MESSAGES.values() for form in list_template_forms(template)
    } <= extracted


def test_messages_use_the_current_catalog():
    class UppercaseTranslations(gettext.NullTranslations):
        def gettext(self, message):
            return message.upper()

    diagnostic = next(
        diagnostic_type for diagnostic_type in MESSAGES if not fields(diagnostic_type)
    )()
    english, token = format_message(diagnostic), current_catalog.set(UppercaseTranslations())
    try:
        assert format_message(diagnostic) == english.upper() != english
    finally:
        current_catalog.reset(token)
