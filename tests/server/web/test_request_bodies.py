"""A real shared server on loopback stores no request body of a client without the access code."""

import json
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from curvekin.analyses.spec import compute_digest
from curvekin.server.web.request_bodies import TruncatingBuffer
from tests.support.dashboard import start_server
from tests.support.http_client import DashboardClient
from tests.support.server_helpers import ROOT, wait_until

CODE = "open-sesame"
BODY = bytes(20_000_000)  # larger than the socket buffers, so sending it makes the server read
TIMEOUT_SECONDS = 60


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("request_bodies")


@pytest.fixture(scope="module")
def address(data_directory):
    command = sys.executable, "-m", "curvekin", "serve", "--hosts", "localhost", "--port", "0"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CURVEKIN_ACCESS_CODE", CODE)
        patch.setenv("TMPDIR", str(data_directory))
        with start_server(data_directory, command, ROOT) as server_address:
            yield server_address
    assert (data_directory / "log.txt").read_text() == ""


def count_buffered_bytes(directory):
    """Return the total size of the unlinked files that child processes hold in `directory`."""
    total = 0
    for process in psutil.Process().children():
        for descriptor in Path(f"/proc/{process.pid}/fd").glob("*"):
            try:
                target = descriptor.readlink()
                if target.parent == directory and target.name.endswith("(deleted)"):
                    total += descriptor.stat().st_size
            except FileNotFoundError:  # closed meanwhile
                continue
    return total


def start_upload(address, cookie, *, is_chunked):
    """Send all but the end of a request. Return its connection and the remaining bytes."""
    connection = HTTPConnection(urlsplit(address).netloc, timeout=TIMEOUT_SECONDS)
    connection.putrequest("POST", "/uploads")
    connection.putheader("Cookie", cookie)
    if is_chunked:
        connection.putheader("Transfer-Encoding", "chunked")
        connection.endheaders(b"%x\r\n%b\r\n" % (len(BODY), BODY))
        return connection, b"0\r\n\r\n"
    connection.putheader("Content-Length", len(BODY) + 1)
    connection.endheaders(BODY)
    return connection, b"\0"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("is_chunked", [False, True])
def test_only_an_authenticated_upload_is_buffered(address, data_directory, is_chunked):
    client = DashboardClient(address)
    client.log_in(CODE)
    valid_cookie = "; ".join(map("=".join, client.session.cookies.items()))
    expired_cookie = valid_cookie.replace(client.session.cookies["curvekin_pass"], "0" * 64)
    wait_until(lambda: count_buffered_bytes(data_directory) == 0)
    with ExitStack() as stack:
        uploads = [
            start_upload(address, cookie, is_chunked=is_chunked)
            for cookie in ("", expired_cookie, "curvekin_pass=\xff")
        ]
        for connection, _remainder in uploads:
            stack.enter_context(closing(connection))
        assert count_buffered_bytes(data_directory) == 0
        for connection, remainder in uploads:
            connection.send(remainder)
            response = connection.getresponse()
            assert response.status == 403
            assert json.load(response) == {"error": "Reload the page, and enter the access code."}
    with closing(start_upload(address, valid_cookie, is_chunked=is_chunked)[0]):
        wait_until(lambda: count_buffered_bytes(data_directory) > len(BODY) // 2)


def test_a_large_authenticated_upload_is_not_truncated(address):
    client = DashboardClient(address)
    client.log_in(CODE)
    assert client.store_upload(BODY)[0]["digest"] == compute_digest(BODY)


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(("padding", "expected_status"), [(0, 200), (10_000, 413)])
def test_the_login_form_is_never_read_truncated(address, is_chunked, padding, expected_status):
    form = f"code={CODE}&padding={'x' * padding}".encode()
    response = DashboardClient(address).session.post(
        address,
        data=iter([form]) if is_chunked else form,
        headers={"Content-Type": "application/x-www-form-urlencoded"},
        timeout=TIMEOUT_SECONDS,
    )
    assert response.status_code == expected_status


def test_the_buffer_keeps_only_its_limit_in_memory():
    buffer = TruncatingBuffer(5)
    for data in (b"abc", b"defg", b"hij"):
        buffer.append(data)
    assert (len(buffer), buffer.getfile().read(), buffer.overflowed) == (10, b"abcde", False)
