"""The registry of imputers: one `ImputerSpec` per imputer, read by every layer.

This module must not import numerical libraries, so that `--help` starts quickly. `dispatch` imports
an imputer's module on first use.
"""

from dataclasses import dataclass

from curvekin.cohort.errors import N_


@dataclass(frozen=True)
class ImputerSpec:
    """An imputer's untranslated label, and the `module:name` of its `Imputer` object.

    `reference` is the key of the work that a report cites for it.
    """

    label: str
    entry_point: str
    reference: str | None = None


_PACKAGE = "curvekin.algorithms.imputation"

# The order determines the order of the options and each imputer's color.
IMPUTERS = {
    "gp": ImputerSpec(N_("Gaussian process"), f"{_PACKAGE}.gp.imputer:GP_IMPUTER"),
    "cmfp": ImputerSpec("CMFP", f"{_PACKAGE}.missforest:CMFP_IMPUTER", "gao_li"),
    "mfp": ImputerSpec("MFP", f"{_PACKAGE}.missforest:MFP_IMPUTER", "gao_li"),
    "missforest": ImputerSpec(
        "missForest", f"{_PACKAGE}.missforest:MISSFOREST_IMPUTER", "missforest"
    ),
    "pace": ImputerSpec("PACE", f"{_PACKAGE}.pace:PACE_IMPUTER", "yao"),
    "sfi": ImputerSpec("SFI", f"{_PACKAGE}.low_rank:SFI_IMPUTER"),
    "hfi": ImputerSpec("HFI", f"{_PACKAGE}.low_rank:HFI_IMPUTER"),
    "hotdeck": ImputerSpec(N_("Hot deck"), f"{_PACKAGE}.baselines:HOTDECK_IMPUTER"),
    "mean": ImputerSpec(N_("Mean"), f"{_PACKAGE}.baselines:MEAN_IMPUTER"),
    "linear": ImputerSpec(N_("Straight lines"), f"{_PACKAGE}.baselines:LINEAR_IMPUTER"),
}
