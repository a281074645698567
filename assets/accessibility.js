// Sets the ARIA labels and roles that Dash's controls lack and expose no properties for.
window.curvekin ??= {};
(function (curvekin) {
  const UNLABELED_SELECTOR = ".field :is([role=slider], input:not([type=radio], [type=checkbox])):not([aria-label])";
  const getLabel = (field) => field.ariaLabel ?? field.querySelector("legend").textContent;
  const patchAll = (selector, patch) => document.querySelectorAll(selector).forEach(patch);

  new MutationObserver(() => {
    patchAll(UNLABELED_SELECTOR, (control) => {
      control.ariaLabel = getLabel(control.closest(".field"));
      // A dropdown receives keyboard focus through an input that is marked as hidden.
      control.removeAttribute("aria-hidden");
    });
    // Dash references the label by id, which fails for an id that contains a space.
    patchAll(".field .dash-dropdown:not([title])", (dropdown) => {
      dropdown.title = getLabel(dropdown.closest(".field"));
    });
    // Listbox roles would override the roles of the native checkboxes and radio buttons.
    patchAll(".dash-options-list[role]:not(.dash-dropdown-options)", (list) => list.removeAttribute("role"));
    patchAll(".dash-options-list:not(.dash-dropdown-options) > [role]", (option) => {
      option.removeAttribute("role");
    });
    patchAll(".dash-options-list-option:not([role])[aria-selected]", (option) => {
      option.removeAttribute("aria-selected");
    });
    patchAll(".dash-input-stepper:not([title])", (stepper) => {
      const label = curvekin.getConfigValue(stepper.matches(".dash-stepper-increment") ? "increase" : "decrease");
      Object.assign(stepper, { title: label, ariaLabel: label });
      stepper.removeAttribute("aria-controls");
    });
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["aria-selected"] });
})(window.curvekin);
