"""The allowlist of attributes that a pseudonymized export keeps by default."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from curvekin.cohort import vocabulary
from curvekin.cohort.identifiers.headings import (
    is_identifier_heading,
    is_measurement_heading,
    is_number_word,
)
from curvekin.cohort.io.tables.column_roles import find_subject_columns, is_outcome_heading
from curvekin.cohort.model import EXERCISE_END_ATTRIBUTE, EXERCISE_START_ATTRIBUTE
from curvekin.cohort.vocabulary import normalize_heading, normalize_name, tokenize_heading

_MAX_CATEGORY_COUNT = 12
_MAX_MEASUREMENT = 10_000

_UNKNOWN_VALUES = "unknown other none na missing unbekannt andere 未知 不详 其他"
# A column passes if all of its values are in one set. Mixed sets could be names: Winter, White.
_VALUE_SETS = tuple(
    frozenset(map(normalize_name, f"{words} {_UNKNOWN_VALUES}".split()))
    for words in (
        " ".join(vocabulary.SEX_BY_ALIAS)
        + " men women boy girl diverse nonbinary d x h hombre mujer "
        "masculino femenino feminino masculin féminin uomo donna femmina vrouw mies nainen "
        "男性 女性 м ж муж жен мужской женский",
        "yes no y n x true false ja nein nei nej oui non si sí sim não да нет 是 否 有 无 "
        "positive negative pos neg present absent 阳性 阴性",
        "alive dead died death deceased survived survivor nonsurvivor censored transplant "
        "transplanted discharged recovered improved unchanged worse worsened stable relapse "
        "remission lost withdrawn completed dropout responder nonresponder lebend verstorben "
        "存活 生存 死亡 出院 治愈 痊愈 好转 显效 有效 无效 恶化 失访",
        "control case treatment treated untreated placebo intervention active sham drug healthy "
        "patient kontrolle 对照 对照组 治疗组 试验组 实验组 观察组 干预组 健康",
        "low medium moderate high mild severe normal abnormal average sufficient deficient "
        "轻度 中度 重度 正常 异常 低 中 高 充足 一般 不足",
        "left right both links rechts 左 右",
        "spring summer autumn fall winter frühling sommer herbst 春 夏 秋 冬 春季 夏季 秋季 冬季",
        "never former current smoker nonsmoker exsmoker",
        "elite subelite amateur recreational trained untrained professional junior senior",
        "urban rural suburban metropolitan rising settled 城镇 农村",
        "africa americas asia europe oceania",
        "pre post before after baseline followup 治疗前 治疗后",
    )
)
# Under these whole headings, any few repeated values are categories.
_CATEGORY_HEADINGS = frozenset(
    map(
        normalize_name,
        "sport sportart discipline disziplin diagnosis diagnose disease ethnic ethnicity race "
        "protocol ergometer simulated_as 诊断 证型 体质 民族 运动项目".split(),
    )
)
# Under headings with these words, values may be short codes such as `3`, `B` or `IIa`.
_CODE_WORDS = frozenset(
    "group arm trt treatment stage grade class category label type level study cohort condition "
    "education gruppe 组别 分组 分期 分级".split()
)
_SHORT_CODE = re.compile(r"(?:(?:group|arm|class|stage|type) ?)?(?:\d|[a-h]|[iv]{1,3}[abc]?)组?")
_PERSON_WORDS = frozenset(
    "name initials born birth birthday date coach trainer doctor physician nurse operator parent "
    "mother father contact runner rider player swimmer".split()
)


def is_allowlisted_value(text: str) -> bool:
    """Return whether `text` is a known category value, such as a sex or an outcome."""
    return any(normalize_name(text) in value_set for value_set in _VALUE_SETS)


def is_role_word(word: str) -> bool:
    """Return whether `word` describes a column's contents, and so is not a personal name."""
    return word in _PERSON_WORDS or word in _CODE_WORDS or word in _CATEGORY_HEADINGS


def is_allowlisted_attribute(heading: str, cells: Sequence[str]) -> bool:
    """Return whether the heading and every cell are recognized. Anything else is withheld.

    >>> is_allowlisted_attribute("Raucher", ["ja", "nein"])
    True
    >>> is_allowlisted_attribute("Läufer", ["Jo"])
    False
    """
    counts = Counter(cell for cell in cells if cell)
    if heading in (EXERCISE_START_ATTRIBUTE, EXERCISE_END_ATTRIBUTE):
        return True
    is_row_number = normalize_heading(heading) in vocabulary.ROW_NUMBER_NAMES
    if is_row_number or is_identifier_heading(heading) or find_subject_columns([heading]):
        return False
    normalized = set(map(normalize_name, counts))
    if any(normalized <= value_set for value_set in _VALUE_SETS):
        return True
    known_cells = [cell for cell in counts if normalize_name(cell) not in _UNKNOWN_VALUES.split()]
    numbers = pd.to_numeric(pd.Series(known_cells).str.replace(",", "."), errors="coerce").to_numpy(
        float
    )
    if set(numbers) <= {0, 1}:
        return True
    if not _PERSON_WORDS.isdisjoint(tokenize_heading(heading)) and not is_measurement_heading(
        heading
    ):
        return False
    if np.isfinite(numbers).all() and _is_measurement_column(heading, numbers):
        return True
    return _is_categorical_column(heading, counts)


def _is_measurement_column(heading: str, numbers: np.ndarray) -> bool:
    # A long number under `height` is a misplaced cell, and one under `total` may be anything.
    is_numbering = any(map(is_number_word, tokenize_heading(heading)[1:][-1:]))
    return (
        is_measurement_heading(heading)
        and not is_numbering
        and bool(np.abs(numbers).max() < _MAX_MEASUREMENT)
    )


def _is_categorical_column(heading: str, counts: Counter[str]) -> bool:
    if len(counts) > _MAX_CATEGORY_COUNT:
        return False
    if normalize_heading(heading) in _CATEGORY_HEADINGS:
        return all(
            (count > 1 and not re.search(r"\d{3}|\d[-/.]\d|@", value))
            or is_allowlisted_value(value)
            for value, count in counts.items()
        )
    has_code_heading = (
        is_outcome_heading(heading)
        or normalize_heading(heading) in vocabulary.SEX_NAMES
        or not _CODE_WORDS.isdisjoint(tokenize_heading(heading))
    )
    if has_code_heading:
        return all(
            _SHORT_CODE.fullmatch(value.casefold()) or is_allowlisted_value(value)
            for value in counts
        )
    is_repeated = 2 * len(counts) <= counts.total()
    return is_repeated and set(counts) <= {"0", "1", "2"}
