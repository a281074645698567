"""Time-sliced execution of cached steps, so that a page can show results incrementally."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from curvekin.analyses.context import CacheMissError, ExecutionContext

_TIME_SLICE_SECONDS = 0.5


def collect_partial_results[Name, Result](
    steps: Mapping[Name, Callable[[ExecutionContext], Result]],
    title: str,
    context: ExecutionContext,
) -> dict[Name, Result]:
    """Return the results of all cached steps, and of those run within one time slice.

    Each step caches its own result, so the next call resumes where this one stopped.
    """
    results: dict[Name, Result] = {}
    for name, step in steps.items():
        try:
            results[name] = step(replace(context, cached_only=True))
        except CacheMissError:
            if context.cached_only:
                raise

    def report_progress(_step: str, fraction: float) -> None:
        context.progress(title, (len(results) + fraction) / len(steps))

    deadline = time.monotonic() + _TIME_SLICE_SECONDS
    for name in [name for name in steps if name not in results]:
        report_progress(title, 0.0)
        results[name] = steps[name](replace(context, progress=report_progress))
        if time.monotonic() > deadline:
            break
    return {name: results[name] for name in steps if name in results}
