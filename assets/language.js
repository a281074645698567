// The language switch. The server translates all text, by the language in a cookie.
window.curvekin ??= {};
(function (curvekin) {
  const YEAR_SECONDS = 365 * 86400;

  curvekin.setLanguage = function (language) {
    document.cookie = `curvekin_language=${language}; max-age=${YEAR_SECONDS}; path=/; samesite=lax`;
    curvekin.sendRequest();
  };

  // Runs whenever a reply's language differs from the page's, as after a switch in another tab.
  curvekin.applyLocaleUpdates = function ({ language, localeUpdates }) {
    document.documentElement.lang = language;
    curvekin.showAlert("");
    for (const [id, properties] of localeUpdates) dash_clientside.set_props(id, properties);
    setTimeout(curvekin.history.updateButtons);
  };
})(window.curvekin);
