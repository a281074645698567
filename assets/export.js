// The Export menu, and saving a chart as an image.
window.curvekin ??= {};
(function (curvekin) {
  const PNG_SCALE = 4;
  const LEGEND_HEIGHT = 30;

  document.addEventListener("click", ({ target }) => {
    const menu = document.getElementById("export");
    if (menu && (!menu.contains(target) || target.closest(".item:not(.switch)"))) menu.open = false;
    const columnSwitch = target.closest("#export [data-column]");
    if (columnSwitch) toggleColumn(columnSwitch);
    const button = target.closest("[data-image-format]");
    if (button) saveImage(button.closest(".chart"), button.dataset.imageFormat);
  });

  document.addEventListener("keydown", ({ key }) => {
    const menu = document.querySelector("#export[open]");
    if (key !== "Escape" || !menu) return;
    menu.open = false;
    menu.querySelector("summary").focus();
  });

  // The settings list only the columns that differ from their default. The state decides the
  // direction, since the switch shows the last reply, which may be older than the last click.
  function toggleColumn({ dataset: { column, keptByDefault } }) {
    const [override, opposite] = keptByDefault === "true"
      ? ["withhold_columns", "keep_columns"] : ["keep_columns", "withhold_columns"];
    const isOther = (heading) => heading.toLowerCase() !== column.toLowerCase();
    curvekin.updateState(({ analysis: { settings } }) => {
      const isOverridden = !(settings[override] || []).every(isOther);
      for (const name of [override, opposite]) {
        settings[name] = (settings[name] || []).filter(isOther);
        if (name === override && !isOverridden) settings[name].push(column);
        if (!settings[name].length) delete settings[name];
      }
    });
  }

  // The list is one tab stop, and the arrow keys move within it.
  function updateTabStop(current) {
    for (const columnSwitch of document.querySelectorAll("#export [data-column]")) {
      columnSwitch.tabIndex = columnSwitch === current ? 0 : -1;
    }
  }

  document.addEventListener("focusin", ({ target }) => {
    if (target.matches("#export [data-column]")) updateTabStop(target);
  });

  document.addEventListener("keydown", (event) => {
    if (!event.target.matches?.("#export [data-column]")) return;
    const { nextElementSibling, previousElementSibling, parentElement } = event.target;
    const targets = {
      ArrowDown: nextElementSibling,
      ArrowUp: previousElementSibling,
      Home: parentElement.firstElementChild,
      End: parentElement.lastElementChild,
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    targets[event.key]?.focus();
  });

  curvekin.updatePseudonymSwitch = function () {
    const isEnabled = Boolean(curvekin.state.looks.codes);
    document.body.dataset.pseudonyms = isEnabled;
    document.querySelector("#export .switch")?.setAttribute("aria-checked", isEnabled);
  };
  // The menu is rebuilt when the language changes.
  document.addEventListener("toggle", ({ target }) => target.id === "export" && curvekin.updatePseudonymSwitch(), true);

  function saveImage(chart, format) {
    const plot = chart.querySelector(".js-plotly-plot");
    const { data, layout } = structuredClone({ data: plot.data, layout: plot.layout });
    let height = plot.clientHeight;
    if (curvekin.state.looks.codes) {
      const { pseudonymized } = layout.meta;
      if (!pseudonymized) return; // The reply with the labels is pending.
      for (const [axis, changes] of Object.entries(pseudonymized.axes)) Object.assign(layout[axis], changes);
      data.forEach((trace, index) => (trace.name = pseudonymized.names[index] || undefined));
      for (const [index, text] of Object.entries(pseudonymized.texts)) data[index].text = text;
    }
    // The page's legend is outside the chart, so the image needs Plotly's.
    if (!layout.showlegend && data.some(({ name }) => name)) {
      data.forEach((trace) => (trace.showlegend = Boolean(trace.name)));
      Object.assign(layout, { showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" } });
      layout.margin.t += LEGEND_HEIGHT;
      height += LEGEND_HEIGHT;
    }
    const size = { width: plot.clientWidth, height, scale: format === "png" ? PNG_SCALE : 1 };
    Plotly.downloadImage({ data, layout }, { format, filename: chart.dataset.name, ...size });
  }
})(window.curvekin);
