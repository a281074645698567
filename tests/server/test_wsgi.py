"""Start-up, socket binding and shutdown of the server."""

import socket
import sys
from urllib.request import ProxyHandler, build_opener

import pytest

from curvekin.cli.parser import run_cli
from curvekin.server import wsgi
from tests.support.dashboard import start_server
from tests.support.server_helpers import ROOT


@pytest.mark.parametrize("command", [(), (sys.executable, "app.py")], ids=["serve", "app.py"])
def test_serves_on_loopback_and_exits_without_logging(tmp_path, command):
    with start_server(tmp_path, command, ROOT) as address:
        assert address.startswith("http://127.0.0.1:")
        with build_opener(ProxyHandler({})).open(address) as page:
            assert b"<title>Curvekin</title>" in page.read()
    assert (tmp_path / "log.txt").read_text() == ""


@pytest.mark.parametrize("arguments", [[], ["serve"]])
def test_the_socket_is_bound_only_to_loopback(tmp_path, monkeypatch, arguments):
    bound_hosts = []

    def record_host_and_interrupt(_app, sockets, **_options):
        with sockets[0] as listener:
            bound_hosts.append(listener.getsockname()[0])
        raise KeyboardInterrupt

    monkeypatch.setenv("CURVEKIN_DATA", str(tmp_path))
    monkeypatch.setattr(wsgi, "DEFAULT_PORT", 0)
    monkeypatch.setattr(wsgi, "create_server", record_host_and_interrupt)
    run_cli(arguments)
    assert bound_hosts == ["127.0.0.1"]


def test_an_occupied_port_is_replaced_unless_it_was_requested(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CURVEKIN_DATA", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as occupied:
        port = occupied.getsockname()[1]
        monkeypatch.setattr(wsgi, "DEFAULT_PORT", port)
        with wsgi._create_listener("127.0.0.1", None) as listener:
            assert listener.getsockname()[1] != port
        assert run_cli(["serve", "--no-browser", "--port", str(port)]) == 1
    assert str(port) in capsys.readouterr().err
