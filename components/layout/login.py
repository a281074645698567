"""Login page for a shared server's access code, in plain HTML without Dash."""

from flask import render_template_string

from curvekin.components.layout.retention_notice import describe_data_retention
from curvekin.reporting.i18n.translation import _, get_language_tag
from curvekin.server.config import ServerConfig

_LOGIN_TEMPLATE = """<!DOCTYPE html>
<html lang="{{ language }}">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Curvekin</title>
<link rel="icon" href="assets/logo.svg">
<link rel="stylesheet" href="assets/base.css">
<link rel="stylesheet" href="assets/login.css">
</head>
<body>
<form id="entry" method="post">
<div class="brand"><img src="assets/logo.svg" alt="">Curvekin</div>
<h1><label for="code">{{ title }}</label></h1>
<p>{{ lead }}</p>
<input id="code" name="code" required autofocus autocomplete="off" autocapitalize="none"
 spellcheck="false" maxlength="200">
{% if error_message %}<p class="warning" role="alert">{{ error_message }}</p>{% endif %}
<button class="button primary">{{ submit_label }}</button>
<p class="hint">{{ retention }}</p>
</form>
</body>
</html>"""


def render_login_page(config: ServerConfig, error_message: str) -> str:
    """Return the page's HTML, with `error_message` as an alert unless it is empty."""
    return render_template_string(
        _LOGIN_TEMPLATE,
        language=get_language_tag(),
        title=_("Access code"),
        lead=_("This server is for invited visitors. Its host has the code."),
        error_message=error_message,
        submit_label=_("Open Curvekin"),
        retention=describe_data_retention(config),
    )
