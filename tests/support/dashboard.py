"""Starts the dashboard and drives it in Chromium, for benchmarks, screenshots and tests."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

_CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
# These remove automation overhead that no user's browser has: 2 of a first visit's 6 CPU seconds.
_CHROMIUM_FLAGS = (
    # With a debugger attached, the first stack trace in plotly.js would parse all of it again.
    "--js-flags=--no-enable-lazy-source-positions",
    # Each context would build the address bar's pop-ups. This list replaces Playwright's default,
    # so it repeats the relevant entries of that.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,"
    "OptimizationHints,MediaRouter,Translate,PaintHolding,DestroyProfileOnBrowserClose",
)
_TIMEOUT_MS = 60_000
_IS_IDLE_SCRIPT = """() => {
    const { busy, working } = document.body.dataset;
    const pending = `.dash-graph--pending, .dash-graph:not(:has(.main-svg)),
        .ag-root-wrapper:not(:has(.ag-header-cell))`;
    return busy === "false" && working !== "true" && !document.querySelector(pending);
}"""

_TO_PIXEL_SCRIPT = """(plot, [x, y]) => {
    plot.scrollIntoView({ block: "center" });
    const { xaxis, yaxis } = plot._fullLayout;
    const { left, top } = plot.getBoundingClientRect();
    return [left + xaxis._offset + xaxis.l2p(x), top + yaxis._offset + yaxis.l2p(y)];
}"""


def find_chromium() -> str | None:
    """Return the path of `$CHROMIUM`, or else of the first Chromium on `PATH`."""
    paths = map(shutil.which, (os.environ.get("CHROMIUM", ""), *_CHROMIUM_NAMES))
    return next(filter(None, paths), None)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Yield a headless Chromium."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=_CHROMIUM_FLAGS)


@contextmanager
def start_server(
    data_directory: Path, command: Sequence[str | Path] = (), working_directory: Path | None = None
) -> Iterator[str]:
    """Yield the address of a dashboard on a free port. Its stderr goes to `log.txt`."""
    command = command or (sys.executable, "-m", "curvekin", "serve", "--no-browser", "--port", "0")
    environment = os.environ | {"CURVEKIN_DATA": str(data_directory)}
    with (
        (data_directory / "log.txt").open("w") as log,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            env=environment,
            cwd=working_directory,
        ) as server,
    ):
        try:
            match = re.search(r"http://\S+", server.stdout.readline() if server.stdout else "")
            if not match:
                raise RuntimeError((data_directory / "log.txt").read_text())
            yield match[0]
        finally:
            server.terminate()


class Dashboard:
    """Page object for one browser tab. Each action waits for the render that it causes."""

    def __init__(self, page: Page, address: str | None) -> None:
        """Open `address`. If it is `None`, `page` must already show the dashboard."""
        self.page = page
        page.set_default_timeout(_TIMEOUT_MS)
        if address:
            page.goto(address)
        self.wait_until_idle()

    def wait_until_idle(self) -> None:
        self.page.wait_for_function(_IS_IDLE_SCRIPT)

    @contextmanager
    def expect_render(self) -> Iterator[None]:
        """On exit, wait until the block's request has been sent, answered and rendered."""
        last_serial = self.page.locator("body").get_attribute("data-answered")
        yield
        # `wait_for_function` polls every frame, whereas waiting for a selector backs off to 0.5 s.
        self.page.wait_for_function(
            "(last) => document.body.dataset.answered != last", arg=last_serial
        )
        self.wait_until_idle()

    def upload(self, paths: Sequence[Path], button: str = "Choose files") -> None:
        with self.expect_render():
            with self.page.expect_file_chooser() as chooser:
                self.page.get_by_role("button", name=button).click()
            chooser.value.set_files(list(paths))

    def drop(self, paths: Sequence[Path]) -> None:
        with self.expect_render():
            self.start_drop(paths)

    def start_drop(self, paths: Sequence[Path]) -> None:
        """Drop files or directories onto the page, without waiting for a render."""
        session = self.page.context.new_cdp_session(self.page)
        drag_data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for event_type in ("dragEnter", "dragOver", "drop"):
            event = {"type": event_type, "x": 400, "y": 300, "data": drag_data}
            session.send("Input.dispatchDragEvent", event)

    def download(self, button: str) -> Path:
        with self.page.expect_download() as download:
            self.page.get_by_role("button", name=button).first.click()
        return download.value.path()

    def open(self, page: str) -> None:
        with self.expect_render():
            self.page.locator(f"#top .step-{page}").click()

    def reload(self) -> None:
        self.page.reload()
        self.wait_until_idle()

    def click(self, name: str) -> None:
        with self.expect_render():
            self.page.get_by_role("button", name=name).first.click()

    def get_field(self, label: str) -> Locator:
        return self.page.get_by_role("group", name=label)

    def toggle_option(self, label: str, option: str) -> None:
        with self.expect_render():
            self.get_field(label).locator("label", has_text=option).first.click()

    def select_option(self, label: str, option: str) -> None:
        self.get_field(label).locator(".dash-dropdown").click()
        with self.expect_render():
            choices = self.page.locator(".dash-dropdown-content")
            choices.get_by_role("option", name=option, exact=True).click()

    def move_slider(self, label: str, key: str = "ArrowRight") -> None:
        with self.expect_render():
            self.get_field(label).get_by_role("slider").press(key)

    def enter_number(self, label: str, number: float) -> None:
        with self.expect_render():
            self.get_field(label).get_by_role("spinbutton").fill(str(number))
            self.page.keyboard.press("Enter")

    def get_number(self, label: str) -> float:
        return float(self.get_field(label).get_by_role("spinbutton").input_value())

    def click_chart(self, name: str, x: float, y: float) -> None:
        """Hover over the point (`x`, `y`), in data coordinates, and click it."""
        left, top = self.get_chart(name).evaluate(_TO_PIXEL_SCRIPT, [x, y])
        # Plotly's click targets the last hovered point, and its hover events are throttled.
        label = self.get_chart(name).locator(".hovertext").first
        self.page.mouse.move(0, 0)
        label.wait_for(state="detached")
        self.page.mouse.move(left, top)
        label.wait_for()
        with self.expect_render():
            self.page.mouse.click(left, top)

    def get_rows(self, table: str) -> Locator:
        return self.page.locator(f"""[id*='"{table}"'] .ag-row""")

    def get_chart(self, name: str) -> Locator:
        return self.page.locator(f""".dash-graph[id*='"{name}"'] .js-plotly-plot""")
