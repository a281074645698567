"""Application factory of the Dash app. `python app.py` serves it."""

import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__" and find_spec("dash") is None:
    # A fresh clone lacks the dependencies; run.py installs them and starts the server.
    launcher = Path(__file__).with_name("run.py")
    sys.exit(subprocess.call([sys.executable, launcher, "serve", "--no-browser"]))

from dash import Dash

from curvekin.components.callbacks import register_callbacks
from curvekin.components.layout.login import render_login_page
from curvekin.components.layout.shell import INDEX_TEMPLATE, LocalizedDash, build_shell
from curvekin.server.config import HOSTS_REQUIRED_MESSAGE, ServerConfig
from curvekin.server.errors import RequestRejectedError
from curvekin.server.services import Services
from curvekin.server.web.authentication import get_access_code, require_access_code
from curvekin.server.web.callback_validation import validate_callbacks
from curvekin.server.web.locale_selection import register_locale_selector
from curvekin.server.web.mime_types import register_standard_mime_types
from curvekin.server.web.routes import register_routes
from curvekin.server.web.security import is_loopback, register_security_hooks
from curvekin.server.wsgi import serve_app

APP_DIRECTORY = Path(__file__).resolve().parent


def create_app(services: Services) -> Dash:
    """Build the app with its layout, callbacks, routes and security hooks."""
    config = services.config
    register_standard_mime_types()
    app = LocalizedDash(
        __name__,
        title="Curvekin",
        update_title="",
        assets_folder=str(APP_DIRECTORY / "assets"),
        routes_pathname_prefix="/",
        requests_pathname_prefix=f"{config.prefix}/",
        index_string=INDEX_TEMPLATE,
        suppress_callback_exceptions=True,
        add_log_handler=False,
        enable_mcp=False,
    )
    app.layout = partial(build_shell, config)
    register_callbacks(app, services)
    register_locale_selector(app.server)
    register_security_hooks(app.server, config, app.csp_hashes())
    if config.needs_access_code:
        render_form = partial(render_login_page, config)
        require_access_code(app.server, get_access_code(config), services.secret, render_form)
    validate_callbacks(app.server, app.callback_map)
    register_routes(app.server, services)
    return app


def run_server(
    config: ServerConfig,
    host: str = "127.0.0.1",
    port: int | None = None,
    *,
    open_browser: bool = False,
) -> None:
    """Serve the app until interrupted. A non-loopback `host` requires a shared `config`."""
    if not (config.is_shared or is_loopback(host)):
        raise RequestRejectedError(HOSTS_REQUIRED_MESSAGE)
    services = Services(config)
    try:
        serve_app(create_app(services).server, services, host, port, open_browser=open_browser)
    finally:
        services.shutdown()


if __name__ == "__main__":
    run_server(ServerConfig.load())
