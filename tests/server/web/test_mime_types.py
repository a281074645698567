"""MIME types of the served static files."""

import mimetypes
import re
from pathlib import PurePosixPath

from tests.support.server_helpers import ROOT

EXPECTED_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def test_served_types_ignore_the_system_configuration(start_instance, monkeypatch):
    mimetypes.init()
    for extension in EXPECTED_TYPES:
        monkeypatch.setitem(mimetypes.types_map, extension, "text/plain")
    client = start_instance().open_tab().client
    paths = re.findall(r'src="(/_dash-component-suites/[^"?]+)', client.get("/").text)
    assert paths
    paths += [f"/assets/{path.name}" for path in (ROOT / "assets").glob("[!.]*.*")]
    for path in paths:
        with client.get(path) as response:
            assert response.mimetype == EXPECTED_TYPES[PurePosixPath(path).suffix], path
