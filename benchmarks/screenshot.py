"""Takes every screenshot in the manual, from simulated data."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page

from tests.support.dashboard import Dashboard, launch_chromium, start_server
from tests.support.synthetic_data import make_clinic_visits

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
_SHARED_SERVER_COMMAND = (
    sys.executable,
    "-m",
    "curvekin",
    "serve",
    "--port",
    "0",
    "--hosts",
    "127.0.0.1",
)


def _take(name: str, view: Page | Locator) -> None:
    (view.page if isinstance(view, Locator) else view).mouse.move(0, 0)
    view.screenshot(path=PICTURES / f"{name}.webp", type="webp", quality=90, animations="disabled")


def _open_page(browser: Browser) -> Page:
    return browser.new_page(viewport={"width": 1366, "height": 820}, locale="en-GB")


def main() -> None:
    with tempfile.TemporaryDirectory() as data, launch_chromium() as browser:
        with start_server(Path(data)) as address:
            coach = Dashboard(_open_page(browser), address)
            coach.click("Running squad")
            _take("groups", coach.page)
            coach.open("squad")
            _take("squad", coach.page)
            coach.open("subject")
            _take("athlete", coach.page)

            researcher = Dashboard(_open_page(browser), address)
            researcher.click("Afternoon vitals")
            _take("zongqi", researcher.page)

            make_clinic_visits().to_csv(visits := Path(data) / "simulated.csv", index=False)
            analyst = Dashboard(_open_page(browser), address)
            analyst.upload([visits])
            associations = analyst.page.locator(".associations")
            _take("outcome", analyst.page.locator(".card", has=associations))

        with start_server(Path(data), _SHARED_SERVER_COMMAND) as address:
            (page := _open_page(browser)).goto(address)
            _take("access", page.locator("#entry"))


if __name__ == "__main__":
    main()
