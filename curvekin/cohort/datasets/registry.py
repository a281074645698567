"""The registry of example cohorts. All are synthetic: no real subject's data is bundled."""

from collections.abc import Callable

from curvekin.cohort.datasets.panel import make_panel_cohort
from curvekin.cohort.datasets.squad import make_squad_cohort
from curvekin.cohort.datasets.vitals import make_vitals_cohort
from curvekin.cohort.model import Cohort

EXAMPLES: dict[str, Callable[[], Cohort]] = {
    "squad": make_squad_cohort,
    "vitals": make_vitals_cohort,
    "panel": make_panel_cohort,
}
