"""Actions and assertions shared by the browser tests."""

import re

from axe_playwright_python.sync_playwright import Axe

TABLET_VIEWPORT = {"width": 768, "height": 1024}

# Collecting only violations saves most of axe-core's run time.
_AXE_OPTIONS = {"resultTypes": ["violations"]}


def download_export(dashboard, item, directory):
    """Save the export menu's `item` into `directory`, and return its path."""
    dashboard.page.locator("#export summary").click()
    with dashboard.page.expect_download() as download:
        dashboard.page.locator("#export .item", has_text=re.compile(f"^{item}")).click()
    download.value.save_as(path := directory / download.value.suggested_filename)
    return path


def download_chart_image(dashboard, chart, image_format):
    """Return the bytes of `chart`, downloaded in `image_format`."""
    with dashboard.page.expect_download() as download:
        dashboard.page.locator(f"[data-name={chart}] [data-image-format={image_format}]").press(
            "Enter"
        )
    assert download.value.suggested_filename == f"{chart}.{image_format}"
    return download.value.path().read_bytes()


def open_tab(dashboard, name):
    """Switch to the view tab `name`, and wait for its render."""
    with dashboard.expect_render():
        dashboard.page.locator(".tab-bar").get_by_role("button", name=name).click()


def assert_accessible(page):
    """Assert that `page` has no serious axe-core violation and no horizontal overflow."""
    violations = Axe().run(page, options=_AXE_OPTIONS).response["violations"]
    serious = [
        violation for violation in violations if violation["impact"] in ("serious", "critical")
    ]
    assert not serious, [(violation["id"], violation["nodes"][0]["html"]) for violation in serious]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
