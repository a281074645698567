// Adapts the page for print: charts scale, <details> elements open, and tables show every row and tooltip.
(function () {
  let restoreCallbacks = [];

  function scaleCharts() {
    for (const graph of document.querySelectorAll(".dash-graph")) {
      for (const layer of graph.querySelectorAll(".main-svg")) {
        const size = ["width", "height"].map((side) => layer.getAttribute(side));
        graph.style.setProperty("--aspect-ratio", size.join(" / "));
        layer.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
        restoreCallbacks.push(() => layer.removeAttribute("viewBox"));
      }
    }
  }

  function openDetails() {
    for (const details of document.querySelectorAll("#results details:not([open])")) {
      details.open = true;
      restoreCallbacks.push(() => { details.open = false; });
    }
  }

  // A grid renders only the rows and columns in its viewport, so a plain table replaces it.
  function replaceGrids() {
    for (const container of document.querySelectorAll(`#results [id*='"kind":"table"']`)) {
      const grid = dash_ag_grid.getApi(JSON.parse(container.id));
      const replacement = buildPrintTable(grid, container.closest("[data-filter-caption]")?.dataset.filterCaption);
      container.after(replacement);
      restoreCallbacks.push(() => replacement.remove());
    }
  }

  function appendElement(parent, tagName, textContent = "") {
    return parent.appendChild(Object.assign(document.createElement(tagName), { textContent }));
  }

  // Keeps the grid's sort order and filter. The tooltips of `printsTooltip` columns become footnotes.
  function buildPrintTable(grid, filterCaption) {
    const wrapper = Object.assign(document.createElement("div"), { className: "print-only print-table" });
    if (filterCaption && grid.isAnyFilterPresent()) appendElement(wrapper, "p", filterCaption);
    const table = Object.assign(appendElement(wrapper, "table"), { className: "data-table" });
    // A column without a heading holds buttons.
    const columns = grid.getAllDisplayedColumns().filter((column) => column.getColDef().headerName);
    const headerRow = table.createTHead().insertRow();
    for (const column of columns) appendElement(headerRow, "th", column.getColDef().headerName);
    const body = table.createTBody();
    const footnoteNumbers = new Map();
    grid.forEachNodeAfterFilterAndSort((rowNode) => {
      const row = body.insertRow();
      for (const colKey of columns) {
        const cell = appendElement(row, "td", grid.getCellValue({ rowNode, colKey, useFormatter: true }) ?? "");
        const { context, tooltipField } = colKey.getColDef();
        const footnote = context?.printsTooltip && rowNode.data[tooltipField];
        if (!footnote) continue;
        if (!footnoteNumbers.has(footnote)) footnoteNumbers.set(footnote, footnoteNumbers.size + 1);
        appendElement(cell, "sup", `[${footnoteNumbers.get(footnote)}]`);
      }
    });
    for (const [footnote, number] of footnoteNumbers) {
      appendElement(wrapper, "p", `[${number}] ${footnote}`).className = "hint";
    }
    return wrapper;
  }

  function restoreScreenLayout() {
    for (const restore of restoreCallbacks) restore();
    restoreCallbacks = [];
  }

  window.addEventListener("beforeprint", () => {
    restoreScreenLayout();
    scaleCharts();
    openDetails();
    replaceGrids();
  });
  window.addEventListener("afterprint", restoreScreenLayout);
})();
