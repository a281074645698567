"""Session cookies, host and origin checks, and security headers."""

import ipaddress
import re
import secrets
from collections.abc import Iterable, Mapping

from flask import Flask, Response, abort, g, request

from curvekin.reporting.i18n.translation import _
from curvekin.server.config import MEGABYTE, ServerConfig
from curvekin.server.web.proxy import UNTRUSTED_PROXY_KEY, add_proxy_middleware

MAX_CALLBACK_BYTES = 20 * MEGABYTE
_PORT_PATTERN = re.compile(r":\d+$")
_SESSION_COOKIE = "curvekin_visitor"
_TOKEN_PATTERN = re.compile(r"[0-9a-f]{64}")
_COOKIE_MAX_AGE_SECONDS = 400 * 86_400  # the longest that browsers allow


def get_session_token() -> str:
    """Return the request's session token, or a new random one. It is the only client identity."""
    if "token" not in g:
        g.token = parse_session_token(request.cookies) or secrets.token_hex(32)
    return str(g.token)


def parse_session_token(cookies: Mapping[str, str]) -> str | None:
    """Return the session token in `cookies`, or None if it is absent or malformed."""
    token = cookies.get(_SESSION_COOKIE, "")
    return token if _TOKEN_PATTERN.fullmatch(token) else None


def set_cookie(response: Response, name: str, value: str) -> None:
    """Set a long-lived HttpOnly cookie, scoped to the URL prefix."""
    response.set_cookie(
        name,
        value,
        max_age=_COOKIE_MAX_AGE_SECONDS,
        path=f"{request.script_root}/",
        httponly=True,
        samesite="Lax",
        secure=request.is_secure,
    )


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback address."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def register_security_hooks(
    server: Flask, config: ServerConfig, script_hashes: Iterable[str]
) -> None:
    """Add the request checks and response headers. `script_hashes` allows inline scripts."""
    server.config["MAX_CONTENT_LENGTH"] = MAX_CALLBACK_BYTES
    server.wsgi_app = add_proxy_middleware(server.wsgi_app, config)  # type: ignore[method-assign, assignment]
    policy = (
        f"default-src 'self'; script-src 'self' {' '.join(script_hashes)}; "
        "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; font-src 'self' data:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
    )

    @server.before_request
    def validate_request_origin() -> None:
        # Load balancers probe by IP address, and the response holds no user data.
        if request.endpoint == "get_health":
            return
        if request.environ.get(UNTRUSTED_PROXY_KEY):
            abort(403, _("To serve through a proxy, start Curvekin with --hosts and --proxy."))
        # Flask's own TRUSTED_HOSTS cannot hold an IPv6 address.
        host = _PORT_PATTERN.sub("", request.host).strip("[]").lower()
        if host not in config.hosts and not is_loopback(host):
            abort(400, _("To reach Curvekin by this name, list the name in CURVEKIN_HOSTS."))
        if _is_cross_site_request():
            abort(403)

    @server.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = policy
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "same-origin"
        if "token" in g or (response.mimetype == "text/html" and response.status_code == 200):
            response.headers["Cache-Control"] = "no-store"
            set_cookie(response, _SESSION_COOKIE, get_session_token())
        return response


def _is_cross_site_request() -> bool:
    """Return whether another site made the request, other than by top-level navigation."""
    origin = request.headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != request.host:
        return True
    is_navigation = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    return (
        request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site") and not is_navigation
    )
