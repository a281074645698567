"""Known quantities, heading aliases and units, with functions that normalize headings."""

import math
import re
import unicodedata
from dataclasses import dataclass, field

from curvekin.cohort.errors import N_


@dataclass(frozen=True)
class Quantity:
    """A known physiological variable.

    `aliases` is space-separated. `conversion_factors` maps other units to their multiplier to
    `unit`. `typical_range` bounds the upper quantile of the values in `unit`, and is used to infer
    a missing unit.
    """

    name: str
    label: str
    unit: str
    aliases: str
    typical_range: tuple[float, float]
    conversion_factors: dict[str, float] = field(default_factory=dict)


_LITER_FACTORS = {"L/min": 1000.0}
_KILOPASCAL_FACTORS = {"kPa": 7.50062}
_UNBOUNDED_RANGE = (-math.inf, math.inf)

_GAS_EXCHANGE = (
    Quantity(
        "vo2", N_("VO₂"), "mL/min", "vo2abs vo2stpd 摄氧量 耗氧量", (150, 8000), _LITER_FACTORS
    ),
    Quantity("vo2_kg", N_("VO₂ per kg"), "mL/kg/min", "vo2rel vo2kgstpd 公斤摄氧量", (8, 110)),
    Quantity(
        "vco2", N_("VCO₂"), "mL/min", "vco2abs vco2stpd 二氧化碳排出量", (120, 9000), _LITER_FACTORS
    ),
    Quantity("ve", N_("Ventilation"), "L/min", "vebtps ventilation 通气量 每分通气量", (3, 300)),
    Quantity("mets", N_("METs"), "", "met 代谢当量", (0.5, 32)),
    Quantity("vd_vt", N_("VD/VT"), "", "vdvtest", (0.02, 1), {"%": 0.01}),
    Quantity("rer", N_("RER"), "", "rq nprq 呼吸商 呼吸交换率", (0.5, 3)),
    Quantity("sv", N_("Stroke volume"), "mL", "strokevolume 每搏输出量", (15, 280)),
    Quantity(
        "vt", N_("Tidal volume"), "L", "vtbtps vtex tidalvolume 潮气量", (0.15, 7), {"mL": 0.001}
    ),
    Quantity("bf", N_("Breathing rate"), "/min", "rf af", (4, 120)),
    Quantity("fetco2", N_("End-tidal CO₂"), "%", "fco2et feetco2", (1, 12)),
    Quantity("peto2", N_("PetO₂"), "mmHg", "", (50, 160), _KILOPASCAL_FACTORS),
    Quantity("petco2", N_("PetCO₂"), "mmHg", "", (15, 80), _KILOPASCAL_FACTORS),
)
_VITAL_SIGNS = (
    Quantity(
        "hr",
        N_("Heart rate"),
        "bpm",
        "heartrate hf herzfrequenz hjertefrekvens hjärtfrekvens pulse pulserate puls "
        "心率 脉搏 脉率",
        (25, 260),
    ),
    Quantity("rr_interval", N_("Beat interval"), "ms", "rri ibi rr间期", (250, 2500), {"s": 1e3}),
    Quantity(
        "resp",
        N_("Breathing rate"),
        "/min",
        "respiratoryrate resprate respiration respirationrate breathingrate atemfrequenz "
        "呼吸 呼吸频率 呼吸率 呼吸次数",
        (4, 90),
    ),
    Quantity("spo2", N_("SpO₂"), "%", "o2sat oxygensaturation 血氧 血氧饱和度", (50, 101)),
    Quantity("sao2", N_("SaO₂"), "%", "", (50, 101)),
    Quantity(
        "temp",
        N_("Temperature"),
        "°C",
        "temperature temperatur bodytemp bodytemperature 体温",
        (30, 45),
    ),
    Quantity(
        "map", N_("Mean arterial pressure"), "mmHg", "meanarterialpressure 平均动脉压", (30, 200)
    ),
    Quantity("sbp", N_("Systolic pressure"), "mmHg", "systolic sysbp 收缩压", (50, 280)),
    Quantity("dbp", N_("Diastolic pressure"), "mmHg", "diastolic diabp 舒张压", (25, 160)),
)
_LOAD_QUANTITIES = (
    Quantity("speed", N_("Speed"), "", "geschw geschwindigkeit hastighet 速度", _UNBOUNDED_RANGE),
    Quantity("grade", N_("Grade"), "", "incline steig steigung stigning 坡度", _UNBOUNDED_RANGE),
    Quantity("power", N_("Power"), "W", "watt watts leistung 功率", (5, 2500)),
)
QUANTITIES = {
    quantity.name: quantity for quantity in (*_GAS_EXCHANGE, *_VITAL_SIGNS, *_LOAD_QUANTITIES)
}

# Values outside these ranges are sensor artifacts.
PLAUSIBLE_RANGES = {
    "hr": (15, 300),
    "rr_interval": (200, 4000),
    "spo2": (30, 100),
    "sao2": (30, 100),
    "temp": (25, 45),
    "resp": (1, 120),
    "map": (10, 250),
    "sbp": (20, 350),
    "dbp": (5, 250),
    **{quantity.name: (1e-9, math.inf) for quantity in _GAS_EXCHANGE},
}

PAPER_INDICATORS = ("vo2", "vco2", "hr", "ve", "mets", "vd_vt", "rer", "sv")
# Protocol-controlled variables, which do not measure the athlete's response
LOAD_VARIABLES = tuple(quantity.name for quantity in _LOAD_QUANTITIES)
# Aliases that are unambiguous only in a table with a VO2 column
CPET_ALIASES = {
    "r": "rer",
    **dict.fromkeys(("v", "tmspd", "treadmillspeed"), "speed"),
    **dict.fromkeys(("tmgrd", "treadmillgrade", "treadmillelevation"), "grade"),
}
# Aliases that denote power only if the unit is watts
POWER_ALIASES = "p load load1 last work workr workrate wr belastung belastning 负荷".split()

# Normalized headings for each column role, most likely first
SUBJECT_NAMES = (
    "subject subjectid id patientid patient participantid participant test testid athleteid "
    "athlete personid person userid user pid proband deltaker 编号 受试者 患者 name navn namn 姓名 "
    "province country countryname city region 地区 省份 城市"
).split()
PERSONAL_NAMES = (
    "name firstname lastname surname vorname nachname navn namn 姓名 "
    "dob dateofbirth birthdate birthday geburtsdatum geburtstag 出生日期"
).split()
ELAPSED_TIME_UNITS = {
    **dict.fromkeys(("time", "t", "zeit", "tid", "时间", "elapsedtime", "elapsed"), ""),
    **dict.fromkeys(("seconds", "second", "sec", "秒"), "s"),
    **dict.fromkeys(("minutes", "minute", "min", "分钟"), "min"),
    **dict.fromkeys(("hours", "hour", "小时"), "h"),
    **dict.fromkeys(("timestamp", "datetime", "timepoint", "times", "时间点"), ""),
    **dict.fromkeys(("clocktime", "clock", "uhrzeit", "时刻"), ""),
}
DATE_NAMES = ["date", "datum", "dato", "日期"]
AGE_NAMES = ["age", "alter", "alder", "年龄"]
CALENDAR_UNITS = {
    **dict.fromkeys(DATE_NAMES, ""),
    **dict.fromkeys(("day", "days", "天"), "day"),
    **dict.fromkeys(("week", "weeks", "周"), "week"),
    **dict.fromkeys(("year", "years", "jahr", "年份", "年度", "年"), "year"),
    **dict.fromkeys(("month", "months", "月份"), "month"),
    **dict.fromkeys(("visit", "period", "wave"), "visit"),
    **dict.fromkeys(AGE_NAMES, "age"),
}
TIME_UNITS = ELAPSED_TIME_UNITS | CALENDAR_UNITS
BASELINE_NAMES = "baseline bl pre before 基线 基线值 治疗前".split()
VARIABLE_NAMES = (
    "variable variablename parameter indicator indicatorname seriesname measure metric signal "
    "channel 指标 指标名称 变量"
).split()
VALUE_NAMES = "value valuenum result reading wert verdi 数值 值 测量值".split()
UNIT_NAMES = ["unit", "units", "einheit", "enhet", "单位"]
ROW_NUMBER_NAMES = ["unnamed0", "index", "row", "no", "nr", "序号"]
MASS_NAMES = (
    "masskg mass bodymass weight weightkg bodyweight gewicht vekt vikt vægt poids peso 体重"
).split()
HEIGHT_NAMES = "heightcm height grosse groesse høyde højde langd taille altezza 身高".split()
SEX_NAMES = ["sex", "gender", "geschlecht", "kjønn", "køn", "kon", "sexe", "sesso", "性别"]
OUTCOME_NAMES = "outcome status event died death dead mortality survived 结局 转归 死亡".split()
SUMMARY_ROW_NAMES = "total totals sum mean average summe gesamt 合计 总计 平均 平均值".split()

SEX_BY_ALIAS = {
    **dict.fromkeys("m male man mannlich mann mand homme maschio 男".split(), "male"),
    **dict.fromkeys("f w k female woman weiblich kvinne kvinna kvinde femme 女".split(), "female"),
}
PHASE_NAMES = ["phase", "fase", "fas", "阶段"]
EXERCISE_CLOCK_NAMES = ["extime", "exercisetime"]
EXERCISE_PHASES = (
    "exercise startexercise test load work ramp belastung last arbeid arbete belastning 运动"
).split()
RECOVERY_PHASES = (
    "recovery stopexercise cooldown erholung restitusjon restitution aterhamtning 恢复"
).split()

KILOGRAMS_PER_UNIT = {"": 1.0, "kg": 1.0, "lb": 0.45359237, "斤": 0.5}
CENTIMETERS_PER_UNIT = {"cm": 1.0, "": 1.0, "m": 100.0, "in": 2.54}
SECONDS_PER_UNIT = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0}
PER_MINUTE_UNITS = {"/min", "bpm"}
# Accepted units of a quantity, besides its `unit` and `conversion_factors`
EXTRA_UNITS = {
    "vo2": ("mL/kg/min",),
    "temp": ("°F",),
    "speed": ("km/h", "mph", "m/s"),
    "grade": ("%",),
}

_UNIT_SPELLINGS = {
    "s": "sec secs second seconds sek 秒",
    "ms": "msec 毫秒",
    "min": "mins minute minutes 分钟 分",
    "h": "hour hours hrs 小时",
    "day": "days 天",
    "week": "weeks 周",
    "month": "months",
    "year": "years yrs 年 岁",
    "mL/min": "mlmin1 ml/m 毫升/分",
    "L/min": "lmin1 l/m lpm 升/分",
    "mL/kg/min": "ml/min/kg mlkg1min1 mlmin1kg1 ml/kg/m",
    "/min": "1/min min1 次/分 次/分钟 次/min breaths/min br/min b/min brpm",
    "bpm": "beats/min slag/min schläge/min",
    "°C": "c degc celsius 摄氏度",
    "°F": "degf fahrenheit",
    "W": "watt watts 瓦",
    "kg": "kgs kilo kilos kilogram kilograms 公斤 千克",
    "lb": "lbs pound pounds 磅",
    "斤": "市斤",
    "km/h": "kph km/t",
    "mL": "ml/beat",
    "L": "l(btps)",
    **dict.fromkeys(("mph", "mmHg", "kPa", "cm", "mm:ss", "hh:mm", "hh:mm:ss"), ""),
}
# Units that `normalize_name` would make ambiguous or empty
_EXACT_UNITS = {"%": "%", "vol%": "%", "/min": "/min", "m/s": "m/s", "°f": "°F"}
_TRAILING_UNIT = re.compile(r"(.+?)[(\[]((?:[^()\[\]]|\([^()]*\))*)[)\]]")
_NUMBERED = re.compile(r"[^\W_]+_\d+")
_QUALIFIERS = {"btps", "stpd", "est"}
_MAX_HEADING_LENGTH = 200


def normalize_name(text: str) -> str:
    """Normalize case and width and strip spaces and punctuation, so `V'O₂` becomes `vo2`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


_QUANTITY_BY_ALIAS = {
    normalize_name(alias): quantity
    for quantity in QUANTITIES.values()
    for alias in (quantity.name, *quantity.aliases.split())
}
_UNIT_BY_SPELLING = {
    normalize_name(spelling): unit
    for unit, spellings in _UNIT_SPELLINGS.items()
    for spelling in (unit, *spellings.split())
    if spelling not in ("/min", "°F")
}


def find_quantity(name: str) -> Quantity | None:
    """Return the quantity with this name or alias, or None. Names with `%` never match."""
    return None if "%" in name else _QUANTITY_BY_ALIAS.get(normalize_name(name))


def find_standard_unit(text: str) -> str | None:
    """Return the standard spelling of a known unit, or None."""
    stripped = unicodedata.normalize("NFKC", text).casefold().replace(" ", "").strip("()[]")
    return _EXACT_UNITS.get(stripped) or _UNIT_BY_SPELLING.get(normalize_name(text))


def parse_unit(cell: str) -> str:
    """Return the unit in `cell`, in its standard spelling if known. Dashes mean no unit."""
    stripped = cell.strip()
    stripped = stripped[1:-1] if stripped[:1] + stripped[-1:] in ("()", "[]", "（）") else stripped
    return find_standard_unit(stripped) or stripped.strip("- ")


def split_unit(heading: str) -> tuple[str, str]:
    """Split a heading into its name and unit.

    >>> split_unit("VO2 [l/min]"), split_unit("vo2_ml_min"), split_unit("time_s")
    (('VO2', 'L/min'), ('vo2', 'mL/min'), ('time', 's'))
    >>> split_unit("hr_min"), split_unit("V'E (BTPS)"), split_unit("体温/℃")
    (('hr_min', ''), ("V'E BTPS", ''), ('体温', '°C'))
    """
    heading = heading.replace("（", "(").replace("）", ")").strip()
    if len(heading) > _MAX_HEADING_LENGTH or _NUMBERED.fullmatch(heading):
        return heading, ""
    if (bracketed := _TRAILING_UNIT.fullmatch(heading)) and (name := bracketed[1].strip()):
        if normalize_name(bracketed[2]) in _QUALIFIERS:
            return f"{name} {bracketed[2]}", ""
        return name, "°F" if bracketed[2] == "F" else parse_unit(bracketed[2])
    split_offsets = [match.start() for match in re.finditer(r"[_ /,%°℃]", heading)]
    if split_offsets and not find_quantity(heading):
        for offset in split_offsets:
            name, suffix = heading[:offset], heading[offset:].lstrip("_ /,")
            if (unit := find_standard_unit(suffix)) and _is_unit_of(name, unit, suffix):
                return name, unit
    return heading, ""


def _is_unit_of(name: str, unit: str, unit_text: str) -> bool:
    """Return whether an unbracketed suffix is a unit of `name` instead of part of the name."""
    if normalize_name(name) in ELAPSED_TIME_UNITS:
        return unit in SECONDS_PER_UNIT or unit in CALENDAR_UNITS
    quantity = find_quantity(name)
    if quantity is None:
        return False
    if quantity.name == "temp":
        return unit_text[0] in "°℃℉"
    valid_units = {quantity.unit, *quantity.conversion_factors, *EXTRA_UNITS.get(quantity.name, ())}
    return unit in valid_units or {unit, quantity.unit} <= PER_MINUTE_UNITS


def normalize_heading(heading: str) -> str:
    """Return the normalized name of `heading` without its unit, as used in the alias lists."""
    return normalize_name(split_unit(heading)[0])


def tokenize_heading(heading: str) -> list[str]:
    """Split the name of `heading` into lowercase words, at separators and camelCase boundaries.

    >>> tokenize_heading("RecordID"), tokenize_heading("age_at_visit (years)")
    (['record', 'id'], ['age', 'at', 'visit'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(heading)[0])
    return re.findall(r"[^\W_]+", spaced.casefold())
