// State edits that buttons, controls, charts and tables share.
window.curvekin ??= {};
(function (curvekin) {
  curvekin.setViewOption = (name, value) => curvekin.updateState(({ looks }) => (looks[name] = value));

  curvekin.setSetting = (name, value) => curvekin.updateState(({ analysis }) => (analysis.settings[name] = value));

  // Replaces the `name=value` entries for `name` in a list setting.
  curvekin.assignSetting = (setting, name, values) => curvekin.updateState(({ analysis: { settings } }) => {
    const prefix = `${name}=`.toLowerCase();
    const otherEntries = (settings[setting] || []).filter((entry) => !entry.toLowerCase().startsWith(prefix));
    settings[setting] = [...otherEntries, ...values.map((value) => `${name}=${value}`)];
    if (!settings[setting].length) delete settings[setting];
  });

  // The server validates each entry, and only then lets it supersede an earlier correction.
  curvekin.submitCorrections = (...entries) =>
    curvekin.updateState(({ analysis }) => analysis.pending_corrections.push(...entries));
})(window.curvekin);
