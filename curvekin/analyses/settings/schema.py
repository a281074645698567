"""The `Settings` dataclass, from which controls, flags, validation and cache keys are derived.

This module must not import numerical libraries, so that `--help` starts quickly.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from curvekin.analyses import diagnostics
from curvekin.analyses.imputation.registry import IMPUTERS
from curvekin.analyses.methods.registry import METHODS
from curvekin.analyses.settings.data import DataSettings
from curvekin.analyses.settings.fields import (
    BooleanDomain,
    ChoiceDomain,
    NameListDomain,
    RangeDomain,
    Setting,
    Stage,
    TextDomain,
    declare_setting,
)
from curvekin.cohort.errors import N_, InputError

MAX_CLUSTERS = 20
MAX_MASKED_PERCENT = 90
EXPERIMENT_SETTINGS = ("missing", "missing_pattern")
EXPORT_SETTINGS = ("keep_columns", "withhold_columns")
# These affect imputed or pseudonymized tables, and never the clusters.
TABLE_SETTINGS = ("draws", "step", *EXPORT_SETTINGS)
# These affect the screening table. No clustering method uses them.
SQUAD_SETTINGS = ("rank_by", "no_clean")

METHOD_LABELS = {name: method.label for name, method in METHODS.items()}


@dataclass(frozen=True)
class Settings(DataSettings):
    """Values of all analysis settings. None selects the automatic value."""

    k: int | None = declare_setting(
        Setting(
            N_("Number of groups, K"),
            N_("How many groups to form."),
            RangeDomain(1, MAX_CLUSTERS, 1),
        )
    )
    indicators: tuple[str, ...] | None = declare_setting(
        Setting(
            N_("Indicators"), N_("The variables that subjects are compared on."), NameListDomain()
        )
    )
    scale: str = declare_setting(
        Setting(
            N_("Compare by"),
            N_("Shape only standardises each curve alone, which erases who is higher or lower."),
            ChoiceDomain({"pooled": N_("Level and shape"), "subject": N_("Shape only")}),
            default="pooled",
        )
    )
    within: str | None = declare_setting(
        Setting(
            N_("Group within"),
            N_("Compare only the subjects who share a value, such as one sex."),
            TextDomain("ATTRIBUTE=VALUE"),
        )
    )
    epsilon: float | None = declare_setting(
        Setting(
            N_("Smoothing, ε"),
            N_("Wiggles smaller than this many standard deviations are ignored."),
            RangeDomain(0, 1, 0.05),
        )
    )
    window: int = declare_setting(
        Setting(
            N_("Warping window, %"),
            N_("How far two curves may shift in time to match, as a percentage of their length."),
            RangeDomain(0, 100, 1),
            default=10,
        )
    )
    fit: str = declare_setting(
        Setting(
            N_("Fit the score"),
            N_("A fit at each time hides the common trend, and one per subject hides levels."),
            ChoiceDomain(
                {
                    "pooled": N_("Once, for all"),
                    "time": N_("At each time"),
                    "subject": N_("For each subject"),
                }
            ),
            default="pooled",
            is_advanced=True,
        )
    )
    outliers: str = declare_setting(
        Setting(
            N_("Outlying readings"),
            N_("As published, they are kept out of the weights but stay in the scores."),
            ChoiceDomain({"default": N_("Use the trend"), "published": N_("As published")}),
            default="default",
            is_advanced=True,
        )
    )
    basis: int | None = declare_setting(
        Setting(
            N_("Basis functions"),
            N_("More of them let a fitted curve bend more."),
            RangeDomain(4, 20, 1),
        )
    )
    basis_kind: str = declare_setting(
        Setting(
            N_("Kind of basis"),
            N_("Fourier suits cycles, and wavelets suit sudden changes."),
            ChoiceDomain(
                {
                    "bspline": N_("B-spline"),
                    "fourier": N_("Fourier"),
                    "wavelet": N_("Haar wavelet"),
                }
            ),
            default="bspline",
        )
    )
    missing: int = declare_setting(
        Setting(
            N_("Remove readings, %"),
            N_("An experiment, to see how the groups hold. It never changes what is saved."),
            RangeDomain(0, MAX_MASKED_PERCENT, 5),
            default=0,
        )
    )
    missing_pattern: str = declare_setting(
        Setting(
            N_("How readings are removed"),
            N_("Real gaps tend to come in runs, which are harder to bridge."),
            ChoiceDomain({"runs": N_("In runs"), "random": N_("At random")}),
            default="runs",
            is_advanced=True,
        )
    )
    zongqi: bool = declare_setting(
        Setting(
            N_("Zongqi reading"),
            N_("Name three groups sufficient, average and deficient. It is not a diagnosis."),
            BooleanDomain(),
            default=False,
        )
    )
    method: str | None = declare_setting(
        Setting(
            N_("Method"), N_("How to find groups."), ChoiceDomain(METHOD_LABELS), is_advanced=True
        )
    )
    points: str = declare_setting(
        Setting(
            N_("Threshold points"),
            N_("The published rule reduces a slow rise to a single point."),
            ChoiceDomain({"default": N_("Keep ramps"), "published": N_("As published")}),
            default="default",
            is_advanced=True,
        )
    )
    dimensions: int | None = declare_setting(
        Setting(
            N_("Dimensions, h"),
            N_("How many directions the group means may differ in, at most K − 1."),
            RangeDomain(1, MAX_CLUSTERS - 1, 1),
            is_advanced=True,
        )
    )
    spread: str | None = declare_setting(
        Setting(
            N_("Spread and noise"),
            N_("Whether some groups may fluctuate more than others."),
            ChoiceDomain({"shared": N_("The same in all groups"), "group": N_("Each group’s own")}),
            is_advanced=True,
        )
    )
    tails: str = declare_setting(
        Setting(
            N_("Erratic subjects"),
            N_("The published model lets a few erratic subjects take a whole group."),
            ChoiceDomain({"default": N_("Allow for"), "published": N_("As published")}),
            default="default",
            is_advanced=True,
        )
    )
    keep_all: bool = declare_setting(
        Setting(
            N_("Keep faulty and isolated subjects"),
            N_("Use every curve as it is. One bad test can then take a whole group."),
            BooleanDomain(),
            default=False,
            is_advanced=True,
        )
    )
    seed: int = declare_setting(
        Setting(
            N_("Random seed"),
            N_("The same seed gives the same groups."),
            RangeDomain(0, 2**32 - 1, 1),
            default=0,
            is_advanced=True,
        )
    )
    rank_by: str | None = declare_setting(
        Setting(
            N_("Rank by"),
            N_("Automatic is VO₂peak per kg, or VO₂peak if most tests have no body mass."),
            ChoiceDomain(
                {
                    "vo2peak_ml_kg_min": N_("VO₂peak per kg"),
                    "vo2peak_ml_min": N_("VO₂peak"),
                    "vt2_ml_kg_min": N_("VO₂ per kg at VT2"),
                    "speed_peak_km_h": N_("Peak speed"),
                    "power_peak_w": N_("Peak power"),
                }
            ),
            methods=("squad",),
        )
    )
    no_clean: bool = declare_setting(
        Setting(
            N_("Keep errant breaths"),
            N_("Measure with every breath as recorded, coughs and swallows included."),
            BooleanDomain(),
            default=False,
            methods=("squad",),
        )
    )
    filler: str | None = declare_setting(
        Setting(
            N_("Filling method"),
            N_("Automatic hides some readings, and takes the method that restores them best."),
            ChoiceDomain({name: imputer.label for name, imputer in IMPUTERS.items()}),
            stage=Stage.IMPUTATION,
        )
    )
    use_filled: bool = declare_setting(
        Setting(
            N_("Use filled data"),
            N_("Fill all gaps before finding groups."),
            BooleanDomain(),
            default=False,
            stage=Stage.IMPUTATION,
        )
    )
    draws: int = declare_setting(
        Setting(
            N_("Multiple imputations"),
            N_("How many complete data sets to draw, for statistics that allow for the doubt."),
            RangeDomain(0, 100, 1),
            default=0,
            stage=Stage.IMPUTATION,
        )
    )
    step: str | None = declare_setting(
        Setting(
            N_("Step"),
            N_(
                "Fill a regular grid with this step, such as 0.5 or 5min. A bare number is in the "
                "time column’s unit, which is seconds for clock times and dates."
            ),
            TextDomain("STEP"),
            stage=Stage.IMPUTATION,
        )
    )

    @classmethod
    def parse(cls, raw_values: Mapping[str, object]) -> Settings:
        """Validate raw values from a browser, a command line or the API."""
        for name in raw_values.keys() - SETTING_DECLARATIONS.keys():
            raise InputError(
                diagnostics.UnknownChoice("settings", name, tuple(SETTING_DECLARATIONS))
            )
        values = {
            name: SETTING_DECLARATIONS[name].parse(name, value)
            for name, value in raw_values.items()
        }
        return cls(**values)  # type: ignore[arg-type]

    def get_stage_values(self, stage: Stage, method: str | None = None) -> dict[str, object]:
        """Return the values of the settings of `stage`, limited to those that `method` uses."""
        return {name: getattr(self, name) for name in get_setting_names(stage, method)}

    def get_result_settings(self) -> dict[str, object]:
        """Return every value that a result can depend on, for a cache key."""
        return {name: value for name, value in vars(self).items() if name not in EXPORT_SETTINGS}


def _attach_methods(name: str, setting: Setting) -> Setting:
    """Add the methods whose registry entry lists the setting `name`."""
    methods = (method for method, spec in METHODS.items() if name in spec.settings)
    return replace(setting, methods=(*setting.methods, *methods))


SETTING_DECLARATIONS: dict[str, Setting] = {
    field.name: _attach_methods(field.name, field.metadata["setting"]) for field in fields(Settings)
}


def get_setting_names(stage: Stage, method: str | None = None) -> list[str]:
    """Return the names of the settings of `stage`, limited to those that `method` uses."""
    return [
        name
        for name, setting in SETTING_DECLARATIONS.items()
        if setting.stage is stage and (method is None or method in (setting.methods or (method,)))
    ]
