"""Cluster, impute and screen physiological curves.

Start with `read_cohort`, `cluster_cohort`, `impute_cohort` and `screen_squad`. The scikit-learn
estimators are in `curvekin.estimators`. Public names are imported on first access, so importing
this package loads no numerical library.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

# The wheel nests `algorithms`, `components` and `app` in this package. In a checkout they are
# its siblings.
if not (Path(__file__).parent / "algorithms").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

__all__ = [
    "ClusterAnalysis",
    "ClusterComparison",
    "CurveClusterer",
    "CurveImputer",
    "CurvekinError",
    "ImputationAnalysis",
    "LoadedCohort",
    "SquadAnalysis",
    "__version__",
    "cluster_cohort",
    "impute_cohort",
    "open_runtime",
    "read_cohort",
    "screen_squad",
]

_MODULE_BY_NAME = {
    "ClusterAnalysis": "api.clustering",
    "ClusterComparison": "api.comparison",
    "CurveClusterer": "estimators",
    "CurveImputer": "estimators",
    "CurvekinError": "api.errors",
    "ImputationAnalysis": "api.imputation",
    "LoadedCohort": "api.loading",
    "SquadAnalysis": "api.screening",
    "cluster_cohort": "api.clustering",
    "impute_cohort": "api.imputation",
    "open_runtime": "api.runtime",
    "read_cohort": "api.loading",
    "screen_squad": "api.screening",
}

if TYPE_CHECKING:
    from curvekin.api.clustering import ClusterAnalysis, cluster_cohort
    from curvekin.api.comparison import ClusterComparison
    from curvekin.api.errors import CurvekinError
    from curvekin.api.imputation import ImputationAnalysis, impute_cohort
    from curvekin.api.loading import LoadedCohort, read_cohort
    from curvekin.api.runtime import open_runtime
    from curvekin.api.screening import SquadAnalysis, screen_squad
    from curvekin.estimators import CurveClusterer, CurveImputer

    __version__: str
else:
    # Hidden from type checkers, which would otherwise accept any misspelled attribute.
    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})
