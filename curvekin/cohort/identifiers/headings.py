"""Keyword-based classification of column headings as measurements or identifiers."""

import re

from curvekin.cohort import vocabulary
from curvekin.cohort.vocabulary import (
    find_quantity,
    find_standard_unit,
    normalize_name,
    split_unit,
    tokenize_heading,
)


def _build_word_set(*texts: str) -> frozenset[str]:
    return frozenset(normalize_name(word) for text in texts for word in text.split())


# These match whole words only, because they are short or occur inside personal names.
_MEASUREMENT_WORDS = _build_word_set(
    " ".join((*vocabulary.MASS_NAMES, *vocabulary.HEIGHT_NAMES, *vocabulary.AGE_NAMES)),
    "apache sofa saps talla years",
    "edad età idade leeftijd ikä wiek возраст вес рост altura estatura paino pituus lengte",
    "bmi imc bsa fat waist hip lean bone bmd girth length size volume area mass bp rpe mmse",
    "alb alp alk alt ast bili bun cd4 cd8 chol ck crp egfr esr gfr ggt hb hba1c hct hdl hgb hrv",
    "inr ldh ldl ph plt psa rbc tsh wbc iron urea fev1 fvc pef ftp vt1 vt2 vo2max vo2peak rmssd",
    "sdnn sodium calcium oxygen blood serum plasma urine cell cells viral copies acid gas heart",
    "steps step schritte pasos pas passi stappen steg skritt askeleet kroki шаги sleep pain",
    "pop gdp gnp gni bip pib income salary wage cost costs price sales revenue exports imports",
    "births deaths cases urban rural growth life energy kcal work load force flow dose usage",
    "score index level rate ratio share percent count counts total sum mean peak average",
    "value marker signal activity stress depth duration hours minutes pace lap rain wind",
)
# These match anywhere in a heading, for compound words and for scripts without spaces.
_MEASUREMENT_STEMS = re.compile(
    "platelet|plaquet|piastrin|thromb[oe]|tromboc|trombos|trombot|cyte|zyte|cito|leuk|leuc|lymph"
    "|neutroph|globin|gluc|gluk|glyc|lactat|laktat|creatin|kreatin|bilirub|albumin|cholest|colest"
    "|ferritin|tropon|cortisol|insulin|protein|vitamin|phosph|chlorid|natrium|kalium|potassium"
    "|magnesium|protime|pressure|druck|temperat|densit|concentr|frequen|saturat|intensit|cadence"
    "|distan|strecke|altitude|elevation|calori|kalori|energi|precip|humid|populat|poblaci|bevolk"
    "|grosse|große|größe|gewicht|puls|einwohner|einkommen|expectanc|schooling|anzahl|тромбоцит|населен"
    "|血|细胞|蛋白|酶|胆|肌|尿|糖|脂|酸|钠|钾|钙|步数|步频|距离|热量|睡眠|人口|产值|总值|收入|支出"
    "|消费|投资|面积|总额|数量|人数|指数|评分|得分|浓度|密度|水平|比重|率|压|量|围|值"
)
_QUALIFIER_WORDS = _build_word_set(
    "of per in at number day daily week year annual hour minute min max capita air ambient body"
)
_IDENTIFIER_WORDS = _build_word_set(
    "id uid uuid mrn ssn nhs nhi cpr bsn dni cpf accession barcode serial passport phone "
    "telephone tel mobile fax zip zipcode postcode plz bib dob kennung identifier identifiant"
)
# `cell number` and `number of steps` are counts, so these need a word from `_RECORD_WORDS`.
_NUMBER_WORDS = _build_word_set("no nr num number code key ref numero número")
_RECORD_WORDS = _build_word_set(
    "record rec case chart file sample specimen lab order visit encounter admission episode "
    "hospital patient subject participant athlete member account insurance license licence "
    "device tube kit study test postal dossier historia fall"
)
_IDENTIFIER_PATTERN = re.compile(
    r"(?:nummer|(?<!信)号|号码|编码|代码|条码)$|身份证|电话|手机|邮编|номер|telefon"
    rf"|^(?:{'|'.join(sorted(_RECORD_WORDS))})(?:id|no|nr|num|number)$"
)
_UNIT_PATTERN = re.compile(
    r"(?:[mµμnkcd]?(?:g|l|m|mol|u|iu|s|v|j|pa|hz|cal)|hpa|rpm|spm|ppm|usd|eur|cny|thousands|millions)"
    r"|[\w^*×.²³µ ]{0,8}(?:/[\w.²³ ]{1,6})+|[%‰°$€¥].{0,3}|[万亿千]?[元人个次步米吨克]",
    re.IGNORECASE,
)


def is_unit(text: str) -> bool:
    """Return whether `text` is a unit, as opposed to other bracketed text.

    >>> is_unit("10^9/L"), is_unit("万人"), is_unit("hospital")
    (True, True, False)
    """
    return bool(find_standard_unit(text) or _UNIT_PATTERN.fullmatch(text))


def is_measurement_word(word: str) -> bool:
    """Return whether `word` is a known measurement name or contains a measurement stem."""
    normalized = normalize_name(word)
    return bool(
        normalized in _MEASUREMENT_WORDS
        or find_quantity(word)
        or _MEASUREMENT_STEMS.search(normalized)
    )


def is_number_word(word: str) -> bool:
    """Return whether the normalized `word` means "number" or "code", as `nr` does."""
    return word in _NUMBER_WORDS


def is_identifier_heading(heading: str) -> bool:
    """Return whether `heading` names an identifier, such as a record or phone number.

    >>> [is_identifier_heading(text) for text in ("RecordNo", "住院号", "cell number", "NO")]
    [True, True, False, False]
    """
    tokens = [normalize_name(word) for word in tokenize_heading(heading)]
    return bool(
        not _IDENTIFIER_WORDS.isdisjoint(tokens[-1:])
        or (
            not _NUMBER_WORDS.isdisjoint(tokens)
            and not (_RECORD_WORDS | _IDENTIFIER_WORDS).isdisjoint(tokens)
            and "of" not in tokens
        )
        or _IDENTIFIER_PATTERN.search("".join(tokens))
    )


def is_measurement_heading(heading: str) -> bool:
    """Return whether `heading` has a unit or a measurement's name, and names no identifier."""
    name, unit = split_unit(heading)
    return not is_identifier_heading(heading) and (
        is_unit(unit) or any(map(is_measurement_word, (name, *tokenize_heading(name))))
    )


def is_unambiguous_measurement(heading: str) -> bool:
    """Return whether `heading` has a unit, or consists only of words for a measurement.

    Any other word can turn it into an identifier's heading, in any language.

    >>> [is_unambiguous_measurement(text) for text in ("steps per day", "Glucose Auftrag")]
    [True, False]
    """
    name, unit = split_unit(heading)
    words = (word for word in tokenize_heading(name) if word not in _QUALIFIER_WORDS)
    return is_measurement_heading(heading) and bool(
        is_unit(unit)
        or find_quantity(name)
        or all(is_measurement_word(word) or is_unit(word) or word.isdecimal() for word in words)
    )
