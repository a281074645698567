"""Measures the dashboard in a browser."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import Browser

from benchmarks.end_to_end.measured_tab import TIMEOUT_MS, MeasuredTab
from benchmarks.end_to_end.measurement import ResultTable, measure_resources
from benchmarks.end_to_end.scenarios import InputFiles, Scenario
from curvekin.analyses.imputation.registry import IMPUTERS
from tests.support.dashboard import Dashboard, start_server

_VIEWPORT = {"width": 1366, "height": 768}
_EXAMPLES = "Running squad", "Afternoon vitals"
# About the time that a person takes to read the first screen
_INITIAL_DELAY_MS = 2_000
_SAME_FOREST_AS_CMFP = "mfp", "missforest"
_RESAMPLING_VIEWS = "With fewer readings", "Feasibility study"


def measure_startup(browser: Browser, table: ResultTable) -> None:
    """Measure start-up until an example is clustered, with an empty and a filled numba cache."""
    for example in _EXAMPLES:
        with (
            tempfile.TemporaryDirectory() as cache_directory,
            patch.dict(os.environ, NUMBA_CACHE_DIR=cache_directory),
        ):
            _measure_start(browser, table, "First start", example)
    _measure_start(browser, table, "Later start", _EXAMPLES[0])


def _measure_start(browser: Browser, table: ResultTable, name: str, example: str) -> None:
    with ExitStack() as stack:
        page = stack.enter_context(browser.new_context(viewport=_VIEWPORT)).new_page()
        with measure_resources() as total:
            with measure_resources() as first_page:
                dashboard = Dashboard(page, stack.enter_context(_start_temporary_server()))
            page.set_default_timeout(TIMEOUT_MS)
            dashboard.click(example)
        table.add(f"{name}, to the first page", 1, first_page)
        table.add(f"{name}, to the groups of *{example}*", 1, total)


@contextmanager
def _start_temporary_server() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as directory, start_server(Path(directory)) as address:
        yield address
        if log := (Path(directory) / "log.txt").read_text():
            raise RuntimeError(log)


def measure_scenario(
    browser: Browser, table: ResultTable, scenario: Scenario, files: InputFiles, scale: int
) -> None:
    """Measure every step of `scenario` on a new server, so that its memory use is isolated."""
    with _start_temporary_server() as address, browser.new_context(viewport=_VIEWPORT) as context:
        tab = MeasuredTab(Dashboard(context.new_page(), address), table, scale)
        tab.page.wait_for_timeout(_INITIAL_DELAY_MS)
        with tab.record_step("Upload, to the groups"):
            tab.dashboard.upload([files.cohort])
        tab.measure_sliders("Groups")
        tab.measure_downloads()
        tab.measure_views(
            "Groups", excluded=() if scenario.opens_resampling_views else _RESAMPLING_VIEWS
        )
        _measure_prediction_and_comparison(tab, scenario, files)
        for name in scenario.pages:
            tab.change_state("(state.looks = value)", {})
            with tab.record_step(f"Open {name}"):
                tab.dashboard.open(name.lower())
            tab.measure_downloads()
            if name == "Gaps":
                _measure_imputers(tab)
            tab.measure_sliders(name)
            tab.measure_views(name)
        if scenario.methods:
            tab.change_state("Object.assign(state, value)", {"page": "groups", "looks": {}})
        for method in scenario.methods:
            with tab.record_step(f"Method `{method}`"):
                tab.change_settings(method=method)
            tab.measure_views(f"`{method}`", excluded=_RESAMPLING_VIEWS)


def _measure_prediction_and_comparison(
    tab: MeasuredTab, scenario: Scenario, files: InputFiles
) -> None:
    view_script = "(state.looks = value)"
    tab.change_state(view_script, {"tab": "placing"})
    with tab.record_step("Place a tenth as many new subjects"):
        tab.dashboard.upload([files.new_subjects], "Choose new files")
    tab.measure_downloads()
    with tab.record_step(f"Compare with `{scenario.comparison_method}`"):
        tab.change_state(view_script, {"tab": "compare", "against": scenario.comparison_method})
    tab.change_state("Object.assign(state.analysis, value)", {"newcomers": []})


def _measure_imputers(tab: MeasuredTab) -> None:
    for imputer in IMPUTERS:
        if tab.scale > 1 and imputer in _SAME_FOREST_AS_CMFP:
            continue
        with tab.record_step(f"Imputer `{imputer}`"):
            tab.change_settings(filler=imputer)
    tab.change_settings(filler=None)
