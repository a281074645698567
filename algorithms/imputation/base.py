"""Options and result types shared by all imputers."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from curvekin.algorithms._typing import FloatArray
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.parallel import run_tasks


class NoObservationsError(ValueError):
    """Raised when every value is missing."""


def _ignore_progress(_fraction: float) -> None:
    pass


@dataclass(frozen=True)
class ImputationOptions:
    """Options common to all imputers.

    `draw_count` is the number of multiple imputations, and `tree_count` the size of each random
    forest. `progress` receives the completed fraction, and may raise to cancel. Without an
    `executor`, tasks run in the calling thread.
    """

    seed: int = 0
    draw_count: int = 0
    tree_count: int = 100
    executor: Executor | None = None
    progress: Callable[[float], None] = _ignore_progress

    def slice_progress(self, start: float, end: float) -> ImputationOptions:
        """Return options for a step that advances this progress from `start` to `end`."""
        return replace(
            self, progress=lambda fraction: self.progress(start + fraction * (end - start))
        )

    def split_progress(self, weights: Sequence[float]) -> list[ImputationOptions]:
        """Return options for consecutive steps whose relative durations are `weights`."""
        edges = (np.cumsum([0, *weights]) / (sum(weights) or 1)).tolist()
        return list(map(self.slice_progress, edges[:-1], edges[1:], strict=True))

    def run_tasks[Result](
        self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Yield `function(*task)` for each task, in order."""
        if self.executor is None or len(tasks) == 1:
            return (function(*task) for task in tasks)
        return run_tasks(self.executor, function, tasks)


@dataclass(frozen=True)
class ElbowCurve:
    """CMFP's k-means inertias for K = 1, 2, ..., and the selected K."""

    inertias: FloatArray
    k: int


@dataclass(frozen=True)
class ImputerSelection:
    """Holdout scores from which `auto` selected its imputer.

    `errors` holds each candidate's RMSE on the `holdout_count` held-out observations, in standard
    deviations of their variable, and `variable_errors` the RMSE per variable in its original unit.
    `skipped` names the imputers that exceed the cost budget. `insignificantly_better` names those
    with a lower error than the selected one, but not significantly so. With too few observations to
    hold out, no candidate is evaluated.
    """

    holdout_count: int = 0
    errors: dict[str, float] = field(default_factory=dict)
    variable_errors: dict[str, FloatArray] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()
    insignificantly_better: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImputationResult:
    """`values[row, variable]`, imputed by `method`.

    `lower_bounds` and `upper_bounds` are 95% prediction intervals, NaN in observed cells.
    `draws[draw, row, variable]` are complete data sets for multiple imputation. All three are None
    for an imputer without a probability model.
    """

    method: str
    values: FloatArray
    lower_bounds: FloatArray | None = None
    upper_bounds: FloatArray | None = None
    draws: FloatArray | None = None
    elbow: ElbowCurve | None = None
    selection: ImputerSelection | None = None

    def map_arrays(
        self,
        transform_estimates: Callable[[FloatArray], FloatArray],
        transform_bounds: Callable[[FloatArray], FloatArray],
    ) -> ImputationResult:
        """Apply `transform_estimates` to values and draws, and `transform_bounds` to bounds."""
        return replace(
            self,
            values=transform_estimates(self.values),
            draws=None if self.draws is None else transform_estimates(self.draws),
            lower_bounds=None if self.lower_bounds is None else transform_bounds(self.lower_bounds),
            upper_bounds=None if self.upper_bounds is None else transform_bounds(self.upper_bounds),
        )


type ImputationFunction = Callable[[Observations, ImputationOptions], ImputationResult]


@dataclass(frozen=True)
class Imputer:
    """An imputation function, and an estimate of its CPU seconds from the size of the data.

    `impute` receives consecutively numbered subjects and nonconstant variables, standardized to
    mean 0 and standard deviation 1 unless `uses_original_units` is true. Its output for observed
    cells is ignored.
    """

    impute: ImputationFunction
    estimate_cost: Callable[[Observations, ImputationOptions], float]
    is_probabilistic: bool = False
    uses_original_units: bool = False
