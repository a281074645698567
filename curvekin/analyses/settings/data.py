"""Settings for loading, preprocessing and exporting data. `Settings` inherits them."""

from dataclasses import dataclass

from curvekin.analyses.settings.fields import (
    AssignmentListDomain,
    ChoiceDomain,
    HeaderListDomain,
    RangeDomain,
    Setting,
    Stage,
    TextDomain,
    declare_setting,
)
from curvekin.cohort.errors import N_


@dataclass(frozen=True)
class DataSettings:
    """Values of the loading, preprocessing and export settings. None means automatic."""

    start: str | None = declare_setting(
        Setting(
            N_("From"),
            N_("A time of day such as 13:00, on any date. For other times, a number or a date."),
            TextDomain("TIME"),
            stage=Stage.PREPROCESSING,
        )
    )
    end: str | None = declare_setting(
        Setting(
            N_("Until"),
            N_("Later readings are left out."),
            TextDomain("TIME"),
            stage=Stage.PREPROCESSING,
        )
    )
    align: str | None = declare_setting(
        Setting(
            N_("Line subjects up by"),
            N_("For dated readings. Automatic looks at how staggered the subjects’ starts are."),
            ChoiceDomain(
                {
                    "calendar": N_("The calendar"),
                    "clock": N_("The time of day"),
                    "start": N_("Their first reading"),
                }
            ),
            stage=Stage.PREPROCESSING,
        )
    )
    bin_width: float | None = declare_setting(
        Setting(
            N_("Bin width"),
            N_(
                "Average readings over steps this long: minutes for clock times and dates, "
                "and otherwise the time column’s own unit."
            ),
            RangeDomain(0.001, 1_000_000, 0.001),
            stage=Stage.PREPROCESSING,
        )
    )
    max_missing: int = declare_setting(
        Setting(
            N_("Most missing, %"),
            N_("A subject who lacks more than this share of readings is set aside."),
            RangeDomain(0, 100, 1),
            default=100,
            stage=Stage.PREPROCESSING,
        )
    )
    encoding: str | None = declare_setting(
        Setting(
            N_("Text encoding"),
            N_("Choose one if names look garbled."),
            ChoiceDomain(
                {
                    "utf-8": "UTF-8",
                    "utf-16": "UTF-16",
                    "gb18030": "GB18030 (GBK)",
                    "big5": "Big5",
                    "cp1252": "Windows-1252",
                }
            ),
            stage=Stage.LOADING,
            is_advanced=True,
        )
    )
    decimal: str | None = declare_setting(
        Setting(
            N_("Decimal mark"),
            N_("Settles whether 1,234 is about one or about a thousand."),
            ChoiceDomain({"point": N_("Point: 1.5"), "comma": N_("Comma: 1,5")}),
            stage=Stage.LOADING,
            is_advanced=True,
        )
    )
    date_order: str | None = declare_setting(
        Setting(
            N_("Date order"),
            N_("Settles whether 01/02/2026 is in February or January."),
            ChoiceDomain({"day-first": N_("Day first"), "month-first": N_("Month first")}),
            stage=Stage.LOADING,
            is_advanced=True,
        )
    )
    short_times: str | None = declare_setting(
        Setting(
            N_("Short times"),
            N_("Settles whether 12:30 is a time of day or a stopwatch reading."),
            ChoiceDomain({"hh:mm": N_("Hours and minutes"), "mm:ss": N_("Minutes and seconds")}),
            stage=Stage.LOADING,
            is_advanced=True,
        )
    )
    columns: tuple[str, ...] | None = declare_setting(
        Setting(
            N_("Columns"),
            N_(
                "What the column with this heading holds, in every file: subject, time, attribute, "
                "ignored, variable or a variable’s name. A unit may follow, as in “vo2 (L/min)”."
            ),
            AssignmentListDomain("--column", "HEADING=MEANING"),
            stage=Stage.LOADING,
        )
    )
    only: tuple[str, ...] | None = declare_setting(
        Setting(
            N_("Keep only"),
            N_("Keep the subjects with an attribute’s value, such as sex=female or age>=18."),
            AssignmentListDomain("--only", "ATTRIBUTE=VALUE"),
            stage=Stage.LOADING,
        )
    )
    keep_columns: tuple[str, ...] | None = declare_setting(
        Setting(
            N_("Kept columns"),
            N_("Include this column in coded exports, even if it is not known to be harmless."),
            HeaderListDomain("--keep-column"),
            stage=Stage.EXPORT,
        )
    )
    withhold_columns: tuple[str, ...] | None = declare_setting(
        Setting(
            N_("Withheld columns"),
            N_("Leave this column out of coded exports."),
            HeaderListDomain("--withhold-column"),
            stage=Stage.EXPORT,
        )
    )
