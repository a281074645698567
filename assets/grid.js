// Cell renderers, formatters and comparators for AG Grid. React escapes the rendered values.
window.dashAgGridComponentFunctions = {
  GroupCell: ({ value, data }) =>
    React.createElement("span", { className: "swatch", style: { "--swatch": data.color } }, value),
  ButtonCell: ({ value, data: { action: [action, ...args] } }) =>
    React.createElement(
      "button",
      { type: "button", className: "button link", "data-action": action, "data-arguments": JSON.stringify(args) },
      value,
    ),
};

window.dashAgGridFunctions = {
  // Natural order of text cells: 9 sorts before 10, and 60.25 before 60.5.
  compareNaturally: (first, second) =>
    (first && second && first - second) || first.localeCompare(second, undefined, { numeric: true }),
  compareBlanksLast(first, second, _firstRow, _secondRow, isDescending) {
    const blankOrder = (typeof first !== "number") - (typeof second !== "number");
    return (isDescending ? -blankOrder : blankOrder) || first - second || 0;
  },
  // If `digits` is null, the value is a duration in seconds. An unreliable value ends with "?".
  formatMeasure({ value, data, colDef }, digits) {
    if (value === null || value === undefined) return "–";
    const seconds = Math.round(value);
    const text = digits === null
      ? `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`
      : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
    return data[`${colDef.field}_reason`] ? `${text}?` : text;
  },
};

// Keyboard focus lands on a cell and not on its button, so Enter is forwarded.
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches(".ag-cell")) target.querySelector("button")?.click();
});
