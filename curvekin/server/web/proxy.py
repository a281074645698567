"""WSGI middleware for trusted reverse proxies and the URL prefix."""

import ipaddress
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.middleware.proxy_fix import ProxyFix
from werkzeug.utils import redirect

from curvekin.server.config import ServerConfig

UNTRUSTED_PROXY_KEY = "curvekin.untrusted_proxy"
_PROXY_HEADER_PREFIXES = ("HTTP_X_FORWARDED_", "HTTP_FORWARDED", "HTTP_X_REAL_IP", "HTTP_VIA")


def add_proxy_middleware(app: WSGIApplication, config: ServerConfig) -> WSGIApplication:
    """Wrap `app` to apply `X-Forwarded-*` headers from trusted proxies, and `config.prefix`.

    A request that any other peer forwards is flagged with `UNTRUSTED_PROXY_KEY` in its environ.
    """
    proxied_app, prefix = ProxyFix(app, x_host=1), config.prefix

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_forwarded = any(name.startswith(_PROXY_HEADER_PREFIXES) for name in environ)
        is_trusted = is_forwarded and _is_trusted_proxy(environ["REMOTE_ADDR"], config)
        environ[UNTRUSTED_PROXY_KEY] = is_forwarded and not is_trusted
        if prefix:
            # The page uses relative URLs, so its path needs the trailing slash.
            path = environ["PATH_INFO"]
            if path == prefix or (path == "/" and not is_forwarded):
                return redirect(f"{prefix}/")(environ, start_response)
            # A proxy may already have stripped the prefix.
            environ["PATH_INFO"] = path[len(prefix) :] if path.startswith(f"{prefix}/") else path
            environ["SCRIPT_NAME"] = prefix
        return (proxied_app if is_trusted else app)(environ, start_response)

    return handle_request


def _is_trusted_proxy(peer: str, config: ServerConfig) -> bool:
    return any(ipaddress.ip_address(peer) in network for network in config.proxy)
