"""Recovery of a real server from SIGKILL and from failed writes."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from tests.support.http_client import DashboardClient
from tests.support.server_helpers import (
    CSV_CONTENT,
    OTHER_CSV_CONTENT,
    ROOT,
    has_clustering_result,
    wait_until,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

# This server warns and then hangs while it writes a file that starts with b"halt". It starts with
# macOS's default limit on open files.
SERVER_SCRIPT = """
import resource, shutil, sys, time, warnings
from curvekin.cli.parser import run_cli

def copy(source, target, *args, original=shutil.copyfileobj):
    if source.read(4) == b"halt":
        warnings.warn("halt".upper())
        target.write(b"half"), target.flush(), time.sleep(600)
    source.seek(0), original(source, target, *args)

shutil.copyfileobj = copy
resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
run_cli(["serve", "--port", "0", "--no-browser", "--data", sys.argv[1]])
"""


@contextmanager
def start_server_and_kill_on_exit(directory):
    command = sys.executable, "-c", SERVER_SCRIPT, directory
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            yield server.stdout.readline().split()[3], psutil.Process(server.pid)
        finally:
            workers = psutil.Process(server.pid).children()
            server.kill()
    wait_until(lambda: not any(map(is_alive, workers)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_stored_data_survive_a_full_disk_and_a_kill_during_an_upload(
    tmp_path, start_instance, capfd
):
    def read_stored_files():
        return [path.read_bytes() for path in (tmp_path / "data").glob("*/**/*") if path.is_file()]

    view = {"settings": {"method": "shape", "k": 4}, "skip_validation": True}
    with start_server_and_kill_on_exit(tmp_path / "data") as (address, process):
        client = DashboardClient(address)
        uploads = client.store_upload(CSV_CONTENT)
        assert process.rlimit(psutil.RLIMIT_NOFILE)[0] > 256

        # Writes now fail in the kernel, partway through the file.
        _, hard_limit = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (2000, hard_limit))
        with pytest.raises(requests.HTTPError, match="507"):
            client.store_upload(OTHER_CSV_CONTENT)
        page = client.wait_for_view(uploads, **view)
        assert has_clustering_result(json.dumps(page))
        process.rlimit(psutil.RLIMIT_FSIZE, (hard_limit, hard_limit))

        # One upload is still arriving, and another is half written.
        partial_upload = socket.create_connection(("127.0.0.1", urlsplit(address).port))
        partial_upload.sendall(
            b"POST /uploads HTTP/1.1\r\nContent-Length: 9000000\r\n\r\n" + bytes(10**6)
        )
        with pytest.raises(requests.Timeout):
            files = [("files", ("a.csv", OTHER_CSV_CONTENT)), ("files", ("b.csv", b"halt"))]
            client.session.post(f"{address}uploads", files=files, timeout=0.5)
        wait_until(lambda: b"half" in read_stored_files())
    partial_upload.close()
    log = capfd.readouterr().err
    assert ("UserWarning" in log, "HALT" in log) == (True, False)

    restarted = start_instance()
    assert [path.read_bytes() for path in restarted.list_files("*/*/uploads/*")] == [CSV_CONTENT]
    assert b"half" not in read_stored_files()
    tab = restarted.open_tab()
    tab.client.set_cookie("curvekin_visitor", client.session.cookies["curvekin_visitor"])
    assert tab.wait_for_view(uploads, **view) == page
