"""Selection of the sparse model's basis size by cross-validation."""

from curvekin.algorithms.basis import MIN_BASIS_SIZE, Basis
from curvekin.algorithms.containers import Observations
from curvekin.algorithms.parallel import run_tasks
from curvekin.algorithms.sparse.model_selection import compute_cross_validation_error
from curvekin.analyses import diagnostics
from curvekin.analyses.context import ExecutionContext
from curvekin.analyses.methods.registry import MAX_COEFFICIENTS
from curvekin.cohort.errors import N_, InputError

MAX_AUTOMATIC_BASIS_SIZE = 10
BASIS_ERROR_TOLERANCE = 0.01


def list_basis_sizes(variable_count: int, requested_size: int | None) -> list[int]:
    """List the published range of sizes within `MAX_COEFFICIENTS`, extended to `requested_size`."""
    max_size = MAX_COEFFICIENTS // variable_count
    if (requested_size or MIN_BASIS_SIZE) > max_size:
        raise InputError(
            diagnostics.TooManyCoefficients(
                variable_count, requested_size or MIN_BASIS_SIZE, MAX_COEFFICIENTS
            )
        )
    return list(
        range(MIN_BASIS_SIZE, max(min(max_size, MAX_AUTOMATIC_BASIS_SIZE), requested_size or 0) + 1)
    )


def cross_validate_bases(
    observations: Observations, bases: list[Basis], seed: int, context: ExecutionContext
) -> dict[int, float]:
    """Compute the cross-validation error of each basis, keyed by its size."""
    errors: dict[int, float] = {}
    results = run_tasks(
        context.process_executor,
        compute_cross_validation_error,
        [(observations, basis, seed) for basis in bases],
    )
    for basis in bases:
        context.progress(N_("Choosing the basis"), len(errors) / len(bases))
        errors[basis.size] = next(results)
    return errors


def select_best_basis_size(errors: dict[int, float]) -> int:
    """Select the smallest size whose error is within `BASIS_ERROR_TOLERANCE` of the minimum.

    >>> select_best_basis_size({4: 2.0, 5: 1.005, 6: 1.0})
    5
    """
    error_threshold = (1 + BASIS_ERROR_TOLERANCE) * min(errors.values())
    return min(size for size, error in errors.items() if error <= error_threshold)
