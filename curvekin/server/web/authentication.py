"""Access-code login for shared mode. A successful login sets an HMAC token in a cookie."""

import hmac
import ipaddress
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

from flask import Flask, abort, redirect, request
from flask.typing import ResponseReturnValue

from curvekin.reporting.i18n.translation import _
from curvekin.server.config import ServerConfig
from curvekin.server.secret_files import load_or_create_secret
from curvekin.server.web.security import get_session_token, parse_session_token, set_cookie

_AUTH_COOKIE = "curvekin_pass"
# This omits characters that look alike, such as 1, i and l.
_ACCESS_CODE_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"
# Many users may share one address behind NAT.
_MAX_FAILURES_PER_CLIENT, _MAX_TOTAL_FAILURES, _RATE_LIMIT_WINDOW_SECONDS = 20, 200, 60
MAX_LOGIN_FORM_BYTES = 4096


def get_access_code(config: ServerConfig) -> str:
    """Return the configured code, or else a generated one that persists across restarts."""

    def generate_code() -> str:
        return "-".join(
            "".join(secrets.choice(_ACCESS_CODE_ALPHABET) for _index in range(4))
            for _index in range(3)
        )

    return config.access_code or load_or_create_secret(config.root / "access-code", generate_code)


class LoginRateLimiter:
    """Limits failed logins in a sliding window, per client and in total."""

    def __init__(self) -> None:
        self._failures: deque[tuple[float, object]] = deque()
        self._lock = threading.Lock()

    def check_attempt(self, address: str, is_correct: Callable[[], bool]) -> bool | None:
        """Return `is_correct()`, or None if a limit is reached.

        Beyond a limit even the correct code is rejected, since guessing could otherwise continue.
        """
        client_key = _get_rate_limit_key(address)
        with self._lock:
            while (
                self._failures
                and time.monotonic() - self._failures[0][0] > _RATE_LIMIT_WINDOW_SECONDS
            ):
                self._failures.popleft()
            failure_count = sum(key == client_key for _time, key in self._failures)
            if (
                failure_count >= _MAX_FAILURES_PER_CLIENT
                or len(self._failures) >= _MAX_TOTAL_FAILURES
            ):
                return None
            if not (is_accepted := is_correct()):
                self._failures.append((time.monotonic(), client_key))
            return is_accepted


def _get_rate_limit_key(address: str) -> object:
    """Return the /64 network of an IPv6 address, which one subscriber holds, or else `address`."""
    try:
        return ipaddress.IPv6Network((address, 64), strict=False)
    except ValueError:
        return address


def _compute_auth_token(session_token: str, code: str, secret: bytes) -> str:
    """Sign `session_token` and `code`, so that changing the code invalidates every token."""
    message = f"pass {session_token} {code.strip().casefold()}".encode(errors="replace")
    return hmac.new(secret, message, "sha256").hexdigest()


def has_valid_auth_token(cookies: Mapping[str, str], code: str, secret: bytes) -> bool:
    """Return whether `cookies` hold a session token and its authentication token for `code`."""
    token = parse_session_token(cookies)
    return token is not None and hmac.compare_digest(
        cookies.get(_AUTH_COOKIE, "").encode(errors="replace"),
        _compute_auth_token(token, code, secret).encode(),
    )


def require_access_code(
    server: Flask, code: str, secret: bytes, render_form: Callable[[str], str]
) -> None:
    """Require a login on `server`. `render_form(error_message)` returns the login page."""
    rate_limiter = LoginRateLimiter()

    @server.before_request
    def authenticate_request() -> ResponseReturnValue | None:
        # Static files hold no user data, and should stay cacheable.
        is_static = request.path.startswith(("/assets/", "/_dash-component-suites/"))
        if request.endpoint in ("get_health", "log_in") or (is_static and request.method == "GET"):
            return None
        get_session_token()  # renews the cookie, and keeps the response out of caches
        if has_valid_auth_token(request.cookies, code, secret):
            return None
        if request.method == "GET" and request.path == "/":
            return render_form("")
        message = _("Reload the page, and enter the access code.")
        if request.endpoint != "upload_files":
            abort(403, message)
        return {"error": message}, 403  # the upload script displays `error`

    @server.post("/")
    def log_in() -> ResponseReturnValue:
        request.max_content_length = MAX_LOGIN_FORM_BYTES
        submitted = _compute_auth_token(get_session_token(), request.form.get("code", ""), secret)
        expected = _compute_auth_token(get_session_token(), code, secret)
        is_accepted = rate_limiter.check_attempt(
            request.remote_addr or "", lambda: hmac.compare_digest(submitted, expected)
        )
        if is_accepted is None:
            message = _("There were too many wrong codes. Wait a minute, and try again.")
            return render_form(message), 429
        if not is_accepted:
            return render_form(_("That is not the code. Check it, and try again.")), 403
        response = server.make_response(redirect(f"{request.script_root}/", 303))
        set_cookie(response, _AUTH_COOKIE, submitted)
        return response
