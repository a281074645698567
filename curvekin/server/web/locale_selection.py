"""Selects each request's locale from the language cookie, or else from `Accept-Language`."""

from flask import Flask, g, request

from curvekin.reporting.i18n.translation import LANGUAGES, current_catalog, load_catalog

# The language switch in the page header sets this cookie.
_LANGUAGE_COOKIE = "curvekin_language"


def register_locale_selector(server: Flask) -> None:
    """Activate the selected translation catalog for the duration of each request."""

    def select_locale() -> None:
        # Werkzeug's `best_match` would put an exact `en` before a preferred `zh-CN`.
        accepted = sorted(request.accept_languages, key=lambda entry: -entry[1])
        browser_languages = [tag.partition("-")[0].lower() for tag, quality in accepted if quality]
        cookie_language = request.cookies.get(_LANGUAGE_COOKIE, "")
        language = next(
            (code for code in (cookie_language, *browser_languages) if code in LANGUAGES), "en"
        )
        g.catalog_token = current_catalog.set(load_catalog(language))

    # This hook runs first, because those of Dash and `security` produce translated text.
    server.before_request_funcs.setdefault(None, []).insert(0, select_locale)

    @server.teardown_request
    def reset_locale(_error: BaseException | None) -> None:
        if token := g.pop("catalog_token", None):
            current_catalog.reset(token)
