"""HTTP client that sends the same requests as the dashboard's scripts, without a browser."""

import base64
import io
import json
from typing import Any

import requests

CALLBACK_PATH = "_dash-update-component"


def build_view_request(uploads: list[dict[str, str]], **overrides: Any) -> dict[str, Any]:
    """Build a Groups page request. `example`, `corrections` and `settings` go into its spec."""
    defaults = {"example": None, "corrections": [], "settings": {"method": "shape"}}
    spec = {"uploads": uploads} | {name: overrides.pop(name, defaults[name]) for name in defaults}
    view = {"page": "groups", "looks": {}, "columns": 3, "language": "en"}
    return {"analysis": spec, **view, "tab": "a", "serial": 1, "cancelled": False, **overrides}


class DashboardClient:
    """One browser session, with its own cookies."""

    def __init__(self, address: str) -> None:
        self.address, self.session = address, requests.Session()
        self.session.trust_env = False

    def post(self, path: str, **content: Any) -> Any:
        response = self.session.post(self.address + path, timeout=300, **content)
        response.raise_for_status()
        return response.json()

    def log_in(self, code: str) -> None:
        self.session.post(self.address, data={"code": code}, timeout=300).raise_for_status()

    def store_upload(self, content: bytes, name: str = "table.csv") -> list[dict[str, str]]:
        return self.post("uploads", files={"files": (name, io.BytesIO(content))})["uploads"]

    def request_view(self, uploads: list[dict[str, str]], **overrides: Any) -> dict[str, Any]:
        """Return one reply: a job's progress, or what differs from the fingerprints in `shown`."""
        fingerprints = overrides.pop("shown", None)
        body = {
            "output": "reply.data",
            "outputs": {"id": "reply", "property": "data"},
            "inputs": [
                {
                    "id": "request",
                    "property": "data",
                    "value": build_view_request(uploads, **overrides),
                }
            ],
            "state": [{"id": "shown", "property": "data", "value": fingerprints}],
        }
        return self.post(CALLBACK_PATH, json=body)["response"]["reply"]["data"]

    def wait_for_view(self, uploads: list[dict[str, str]], **overrides: Any) -> dict[str, Any]:
        """Poll `request_view` until the job ends."""
        while "step" in (reply := self.request_view(uploads, **overrides)):
            pass
        return reply

    def fetch_page_text(self, uploads: list[dict[str, str]], **overrides: Any) -> str:
        """Return the final reply as JSON text."""
        return json.dumps(self.wait_for_view(uploads, **overrides), ensure_ascii=False)

    def request_download(
        self, file: str, uploads: list[dict[str, str]], **overrides: Any
    ) -> dict[str, Any]:
        """Return one reply to a download: its progress, a `refusal`, or its `content`."""
        request = build_view_request(uploads, file=file, **overrides)
        body = {
            "output": "..download.data...download-reply.data..",
            "outputs": [
                {"id": component_id, "property": "data"}
                for component_id in ("download", "download-reply")
            ],
            "inputs": [{"id": "download-request", "property": "data", "value": request}],
        }
        response = self.post(CALLBACK_PATH, json=body)["response"]
        reply = response["download-reply"]["data"]
        if "download" in response:
            reply["content"] = base64.b64decode(response["download"]["data"]["content"])
        return reply

    def download(
        self, file: str, uploads: list[dict[str, str]], **overrides: Any
    ) -> dict[str, Any]:
        """Poll `request_download` until the job ends."""
        while "step" in (reply := self.request_download(file, uploads, **overrides)):
            pass
        return reply
