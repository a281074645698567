// Synchronizes the values of Dash's controls with the tab's state, in both directions.
window.curvekin ??= {};
(function (curvekin) {
  // The last value read from or written to each control, by name
  const syncedValues = {};

  const isEqual = (first, second) => JSON.stringify(first ?? null) === JSON.stringify(second ?? null);
  const makeId = (name) => ({ kind: "control", name });
  const getProperties = (name) => dash_component_api.getLayout(makeId(name))?.props;

  // A control's name is a setting's name, or one of these prefixes and the target of its value.
  const handlersByPrefix = {
    view: (option, value) => curvekin.setViewOption(option, value),
    assign(target, value) {
      const [setting, name, template] = JSON.parse(target);
      const values = [value ?? ""].flat().map((text) => template.replace("{}", () => text.trim()));
      curvekin.assignSetting(setting, name, values.filter(Boolean));
    },
    edit(target, value) {
      const [action, subject, attribute] = JSON.parse(target);
      // A number input reports unparsable text as null, so null never removes a correction.
      if (isEqual(value, null)) curvekin.sendRequest();
      else curvekin.submitCorrections({ action, subject, attribute, value });
    },
  };

  curvekin.applyControlValue = function (name, value) {
    const [, prefix, target] = name.match(/^(\S+) (.*)/s) ?? [];
    if (prefix) handlersByPrefix[prefix](target, value);
    else curvekin.setSetting(name, value);
  };

  // Dash commits a slider's number input only on blur, and not on Enter or an arrow key.
  document.addEventListener("change", ({ target }) => {
    if (target.matches(".dash-range-slider-input")) {
      target.dispatchEvent(new FocusEvent("focusout", { bubbles: true }));
    }
  });

  // Dash clamps that number to the slider's range. A correction is submitted as typed, to be rejected.
  let unclampedValue = null;
  document.addEventListener("focusout", ({ target }) => {
    if (!target.matches?.(".dash-range-slider-input")) return;
    const { rangeOverflow, rangeUnderflow } = target.validity;
    if (rangeOverflow || rangeUnderflow) unclampedValue = target.valueAsNumber;
  }, true);
  for (const type of ["pointerdown", "input"]) document.addEventListener(type, () => (unclampedValue = null), true);

  // Applies the value of each control that the user has changed.
  curvekin.readControls = function () {
    for (const [name, syncedValue] of Object.entries(syncedValues)) {
      const control = getProperties(name);
      if (!control?.id?.kind || isEqual(control.value, syncedValue)) continue;
      syncedValues[name] = control.value;
      curvekin.applyControlValue(name, name.startsWith("edit ") ? unclampedValue ?? control.value : control.value);
      unclampedValue = null;
    }
  };

  // The server's values include its automatic choices, which must not be read back as the user's.
  curvekin.writeControls = function (values) {
    for (const [name, value] of Object.entries(values)) {
      syncedValues[name] = value;
      if (!isEqual(getProperties(name).value, value)) dash_clientside.set_props(makeId(name), { value });
    }
  };
})(window.curvekin);
