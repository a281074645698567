"""Prints an API call's progress and diagnostics to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from curvekin.api.runtime import open_runtime
from curvekin.cli.flag_hints import format_with_flag_hints
from curvekin.cohort.errors import Diagnostic

_PROGRESS_DELAY_SECONDS = 1.0
_PROGRESS_INTERVAL_SECONDS = 0.1


def print_warning(diagnostic: Diagnostic) -> None:
    """Print `diagnostic`, with the flags that resolve it, to standard error."""
    print(format_with_flag_hints(diagnostic), file=sys.stderr)


@contextmanager
def open_console_runtime() -> Iterator[None]:
    """Open an API runtime that prints diagnostics, and shows a progress bar on a terminal."""
    with tqdm(
        delay=_PROGRESS_DELAY_SECONDS,
        leave=False,
        disable=None,
        miniters=0,
        mininterval=_PROGRESS_INTERVAL_SECONDS,
        total=100,
        bar_format="{desc} {percentage:3.0f}% {bar:30} {elapsed}",
    ) as progress_bar:

        def report_progress(step: str, fraction: float) -> None:
            progress_bar.set_description_str(step, refresh=False)
            # The increment is negative when a new step starts.
            progress_bar.update(round(100 * fraction) - progress_bar.n)

        with open_runtime(on_progress=report_progress, on_diagnostic=print_warning):
            yield
