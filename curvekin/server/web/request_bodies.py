"""Keeps the request bodies of unauthenticated clients off the disk.

waitress buffers a whole body before it calls the application, and has no per-request limit. So
this module extends its parser, through the `channel_class` and `parser_class` attributes.
"""

from collections.abc import Callable, Mapping
from typing import Any

from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from werkzeug.wrappers import Request

from curvekin.server.web.authentication import MAX_LOGIN_FORM_BYTES


class TruncatingBuffer(OverflowableBuffer):
    """Keeps the first `max_bytes` in memory, and discards the rest.

    The body is still read to its end, because a browser whose upload is interrupted reports a
    network error in place of the response.
    """

    def __init__(self, max_bytes: int) -> None:
        super().__init__(overflow=max_bytes + 1)
        self._max_bytes = max_bytes
        self._received_bytes = 0

    def append(self, data: bytes) -> None:
        if self._received_bytes < self._max_bytes:
            super().append(data[: self._max_bytes - self._received_bytes])
        self._received_bytes += len(data)

    def __len__(self) -> int:
        """Count discarded bytes too: this becomes a chunked request's Content-Length."""
        return self._received_bytes


def limit_unauthenticated_bodies(
    server: Any, is_authenticated: Callable[[Mapping[str, str]], bool]
) -> None:
    """Make the waitress `server` truncate a request's body unless `is_authenticated(cookies)`."""

    class Parser(HTTPRequestParser):
        def parse_header(self, header_plus: bytes) -> None:
            super().parse_header(header_plus)
            if self.body_rcv is not None:
                cookies = Request({"HTTP_COOKIE": self.headers.get("COOKIE", "")}).cookies
                if not is_authenticated(cookies):
                    self.body_rcv.buf = TruncatingBuffer(MAX_LOGIN_FORM_BYTES)

    class Channel(HTTPChannel):
        parser_class = Parser

    server.channel_class = Channel
