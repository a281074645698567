// A modal dialog that prompts for a name. `options` holds its translated labels and `maxLength`.
window.curvekin ??= {};
window.curvekin.promptForName = function (options, value, onSubmit) {
  const createElement = (tagName, properties, ...children) => {
    const element = Object.assign(document.createElement(tagName), properties);
    element.append(...children);
    return element;
  };
  const input = createElement("input", { value, maxLength: options.maxLength, placeholder: options.placeholder });
  const cancelButton = createElement("button", { type: "button", className: "button" }, options.cancel);
  const saveButton = createElement("button", { className: "button primary" }, options.save);
  const form = createElement("form", { method: "dialog" },
    createElement("label", {}, options.label, input),
    createElement("div", { className: "buttons" }, cancelButton, saveButton));
  const dialog = createElement("dialog", { className: "name-dialog", ariaLabel: options.label }, form);
  form.onsubmit = () => onSubmit(input.value);
  cancelButton.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  input.select();
};
