"""Runs the Flask application on waitress, and tunes the process for it."""

import ctypes
import logging
import platform
import signal
import socket
import sys
import threading
import webbrowser
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

from flask import Flask, request
from waitress.server import create_server

from curvekin.analyses.warmup import (
    finish_compilation_at_exit,
    warm_up_kernels,
    warm_up_sparse_model,
)
from curvekin.reporting.i18n.translation import _
from curvekin.server.config import format_url_host
from curvekin.server.logs import redact_warnings
from curvekin.server.services import Services
from curvekin.server.web.authentication import get_access_code, has_valid_auth_token
from curvekin.server.web.request_bodies import limit_unauthenticated_bodies
from curvekin.server.web.routes import get_max_request_bytes

DEFAULT_PORT = 8050
# A poll occupies a thread while it waits for its job, and a browser opens six connections.
_REQUEST_THREAD_COUNT = 64
_MAX_CONNECTIONS = 500
# Each large file of an upload stays open. macOS defaults to 256 and allows at most this many.
_MAX_OPEN_FILES = 10_240
_M_ARENA_MAX, _MAX_MALLOC_ARENAS = -8, 2
# After each release of the GIL, a request thread waits this long for a busy job thread.
_SWITCH_INTERVAL_SECONDS = 0.001
_FIRST_REQUEST_TIMEOUT_SECONDS = 3


def serve_app(
    server: Flask, services: Services, host: str, port: int | None, *, open_browser: bool
) -> None:
    """Serve until interrupted.

    If `port` is None, use `DEFAULT_PORT`; in personal mode, any free port if that is unavailable.
    """
    config = services.config
    if platform.libc_ver()[0] == "glibc":
        # The default is eight arenas per core, and each retains freed arrays.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, _MAX_MALLOC_ARENAS)
    listener = _create_listener(host, DEFAULT_PORT if port is None and config.is_shared else port)
    url_host = format_url_host({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
    address = f"http://{url_host}:{listener.getsockname()[1]}{config.prefix}/"
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress_server = create_server(
        server,
        sockets=[listener],
        threads=_REQUEST_THREAD_COUNT,
        connection_limit=_MAX_CONNECTIONS,
        asyncore_use_poll=True,
        max_request_body_size=2 * get_max_request_bytes(config),
        outbuf_overflow=sys.maxsize,  # a reply must not need the disk, which may be full
        clear_untrusted_proxy_headers=False,  # `validate_request_origin` rejects them
    )
    if config.needs_access_code:
        is_authenticated = partial(
            has_valid_auth_token, code=get_access_code(config), secret=services.secret
        )
        limit_unauthenticated_bodies(waitress_server, is_authenticated)
    redact_warnings()
    _raise_open_file_limit()
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    finish_compilation_at_exit()
    first_request = threading.Event()
    server.teardown_request(
        lambda _error: first_request.set() if request.method == "POST" else None
    )
    threading.Thread(target=_warm_up_pools, args=(services, first_request), daemon=True).start()
    print(_("Curvekin is at {address} (Ctrl+C stops it)").format(address=address), flush=True)
    if config.needs_access_code and not config.access_code:
        print(_("The access code is {code}").format(code=get_access_code(config)), flush=True)
    if config.open_demo:
        print(_("This is an open demo: whoever can reach it may use it."), flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    waitress_server.run()


def _raise_open_file_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        target = (
            _MAX_OPEN_FILES
            if hard_limit == resource.RLIM_INFINITY
            else min(hard_limit, _MAX_OPEN_FILES)
        )
        if 0 <= soft_limit < target:
            resource.setrlimit(resource.RLIMIT_NOFILE, (target, hard_limit))


def _create_listener(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family)
    except OSError:  # the port is in use, or reserved by Windows
        if port is None:
            return socket.create_server((host, 0), family=family)
        raise


def _warm_up_pools(services: Services, first_request: threading.Event) -> None:
    """Compile the kernels, after the first POST so that the first page load is not delayed."""
    first_request.wait(_FIRST_REQUEST_TIMEOUT_SECONDS)
    with suppress(RuntimeError, CancelledError):  # the server may shut down meanwhile
        warm_up_kernels(services.pools.create_executors("warmup", threading.Event())[0])
        # This comes last, so that the workers load the compiled model instead of recompiling it.
        services.pools.processes.warm_up(warm_up_sparse_model)
