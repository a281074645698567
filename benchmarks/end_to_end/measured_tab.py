"""A browser tab that measures each action until its last chart is drawn."""

import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import attrgetter

from benchmarks.end_to_end.measurement import Measurement, ResultTable, measure_resources
from tests.support.dashboard import Dashboard

_MAX_KEY_PRESSES = 3
TIMEOUT_MS = 300_000
_MAX_REPLY_SIZE_SCRIPT = """() => {
    const replies = performance.getEntriesByType("resource").filter(
        (item) => item.initiatorType === "fetch"
    );
    performance.clearResourceTimings();
    performance.setResourceTimingBufferSize(10000);
    return Math.max(0, ...replies.map((item) => item.decodedBodySize));
}"""
_OBSERVE_CHARTS_SCRIPT = """() => {
    window.chartsAt = null;
    window.observer?.disconnect();
    const pending = ".dash-graph--pending, .dash-graph:not(:has(.main-svg))";
    // A timer set during a frame runs once that frame is painted.
    const check = () => requestAnimationFrame(() => setTimeout(() => {
        if (document.querySelector(pending)) check();
        else chartsAt ??= Date.now() / 1000;
    }));
    window.observer = new MutationObserver(() => document.body.dataset.busy === "true" && check());
    observer.observe(document.body, { attributeFilter: ["data-drawn"] });
}"""
_BUTTON_ARGUMENTS_SCRIPT = (
    "(buttons) => buttons.map((item) => JSON.parse(item.dataset.arguments).join(' '))"
)


@dataclass
class MeasuredTab:
    """Discovers sliders, views and downloads on the page, so that new ones are measured too."""

    dashboard: Dashboard
    table: ResultTable
    scale: int
    _seen: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.page = self.dashboard.page
        self.page.set_default_timeout(TIMEOUT_MS)

    @contextmanager
    def record_step(self, name: str) -> Iterator[Measurement]:
        """Measure the block, and add it to the table as `name`."""
        with self._measure_step() as measurement:
            yield measurement
        self.table.add(name, self.scale, measurement)

    def change_settings(self, **settings: object) -> None:
        """Update the analysis settings, and wait for the render."""
        self.change_state("Object.assign(state.analysis.settings, value)", settings)

    def change_state(self, script: str, value: object) -> None:
        """Evaluate the JavaScript `script` on `state` and `value`, and wait for the render."""
        with self.dashboard.expect_render():
            self.page.evaluate(f"(value) => curvekin.updateState((state) => {script})", value)

    def measure_sliders(self, page_name: str) -> None:
        """Record the median of a few key presses on each slider, each to an uncached value."""
        initial_settings = self.page.evaluate("curvekin.state.analysis.settings")
        fields = self.page.locator("fieldset:has([role=slider]):visible")
        for label in fields.locator("legend").all_text_contents():
            slider = self.dashboard.get_field(label).get_by_role("slider")
            low, current, high = (
                float(slider.get_attribute(f"aria-value{end}") or 0)
                for end in ("min", "now", "max")
            )
            key, presses = "ArrowRight" if high - current >= current - low else "ArrowLeft", []
            slider.focus()
            while len(presses) < _MAX_KEY_PRESSES and sum(press.seconds for press in presses) < 1.5:
                with self._measure_step() as measurement, self.dashboard.expect_render():
                    self.page.keyboard.press(key)
                presses.append(measurement)
                if float(slider.get_attribute("aria-valuenow") or 0) in (low, high):
                    break
            median = sorted(presses, key=attrgetter("seconds"))[len(presses) // 2]
            median.reply_bytes = max(press.reply_bytes for press in presses)
            self.table.add(f"{page_name}: slider *{label}*", self.scale, median)
            self.change_state("(state.analysis.settings = value)", initial_settings)

    def measure_views(self, page_name: str, excluded: Container[str] = ()) -> None:
        """Open each view not yet measured, and run its study with the lowest replicate count."""
        buttons = self.page.locator(".tab-bar nav button")
        titles = buttons.all_text_contents()
        for title in self._select_unseen([name for name in titles[1:] if name not in excluded]):
            with self.record_step(f"{page_name}: *{title}*"), self.dashboard.expect_render():
                buttons.nth(titles.index(title)).click()
            study = self.page.locator("""[data-arguments*='"study ']""").first
            if study.count() and self.scale == 1:
                with (
                    self.record_step(f"{page_name}: *{study.inner_text()}*"),
                    self.dashboard.expect_render(),
                ):
                    study.click()
        if titles:
            with self.dashboard.expect_render():
                buttons.first.click()

    def measure_downloads(self) -> None:
        """Download each file not yet measured."""
        buttons = self.page.locator(":is(#workspace, #export) [data-action=downloadFile]")
        files = buttons.evaluate_all(_BUTTON_ARGUMENTS_SCRIPT)
        for file in self._select_unseen(files):
            with self.record_step(f"Download {file}") as measurement:
                with self.page.expect_download() as download:
                    buttons.nth(files.index(file)).dispatch_event("click")
                measurement.reply_bytes = download.value.path().stat().st_size

    def _select_unseen(self, names: list[str]) -> list[str]:
        unseen = [name for name in dict.fromkeys(names) if name not in self._seen]
        self._seen.update(unseen)
        return unseen

    @contextmanager
    def _measure_step(self) -> Iterator[Measurement]:
        self.page.evaluate(_MAX_REPLY_SIZE_SCRIPT)
        self.page.evaluate(_OBSERVE_CHARTS_SCRIPT)
        with measure_resources() as measurement:
            start = time.time()
            yield measurement
        if charts_at := self.page.evaluate("chartsAt"):
            measurement.chart_seconds = min(charts_at - start, measurement.seconds)
        measurement.reply_bytes = measurement.reply_bytes or self.page.evaluate(
            _MAX_REPLY_SIZE_SCRIPT
        )
        if self.page.locator(".error-card:visible, #alert:visible").count():
            measurement.status = "(refused)"
