// The clientside callbacks that `components/callbacks.py` registers with Dash.
window.curvekin ??= {};
window.dash_clientside ??= {};
(function (curvekin) {
  const PRELOAD_DELAY_MS = 200;

  // Dash loads Plotly when the first graph mounts. Briefly mounting one starts that before any result.
  function preloadPlotly() {
    const graph = { namespace: "dash_core_components", type: "Graph", props: {} };
    dash_clientside.set_props("plotly-preloader", { children: graph });
    setTimeout(() => dash_clientside.set_props("plotly-preloader", { children: null }));
  }

  // Each event is cleared before it is handled, so that an identical one triggers the callback again.
  function consumeEvents(property, handleEvent) {
    dash_clientside.callback_context.inputs_list[0].forEach(({ id, value }, index) => {
      if (!value) return;
      dash_clientside.set_props(id, { [property]: null });
      handleEvent(value, id.name, index);
    });
  }

  function toggleSelection(subject) {
    curvekin.setViewOption("selected", curvekin.state.looks.selected === subject ? null : subject);
  }

  const unescapeHtml = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

  window.dash_clientside.curvekin = {
    initialize() {
      curvekin.restoreState();
      curvekin.sendRequest();
      setTimeout(preloadPlotly, PRELOAD_DELAY_MS);
    },
    applyReply(reply) {
      // Dash reports a changed control with a delay, and the reply must not revert that change.
      curvekin.readControls();
      if (!reply || !curvekin.isCurrentReply(reply)) return;
      if (reply.language) curvekin.applyLocaleUpdates(reply);
      for (const [id, properties] of reply.updates || []) dash_clientside.set_props(id, properties);
      curvekin.writeControls(reply.values || {});
      curvekin.handleReplyStatus(reply);
    },
    handleControlChange: () => curvekin.readControls(),
    handleDownloadReply: (reply) => void curvekin.handleDownloadReply(reply),
    handleChartClick: (_clicks, figures) => consumeEvents("clickData", ({ points: [point] }, _name, index) => {
      const { targetControl, selectsSubject, rowsAreSubjects } = figures[index].layout.meta;
      const subject = rowsAreSubjects ? String(point.y) : point.text;
      if (subject) {
        if (selectsSubject) toggleSelection(unescapeHtml(subject));
      } else if (targetControl && typeof point.customdata === "number") {
        curvekin.applyControlValue(targetControl, point.customdata);
      }
    }),
    handleCellClick: () => consumeEvents("cellClicked", ({ rowId, colId }, table) => {
      if (table === "members" || (table === "subjects" && colId === "id")) toggleSelection(rowId);
      else if (table === "predictions" && !colId.startsWith("type ")) curvekin.setViewOption("newcomer", rowId);
      else if (table === "outliers") toggleSelection(rowId.slice(rowId.indexOf(" ") + 1));
    }),
    handleCellEdit: () => consumeEvents("cellValueChanged", (edits, table) => {
      const action = table === "predictions" ? "type_in_new" : "type_in";
      // Dropping the table's fingerprint resends its rows even if unchanged, which replaces the cell's text.
      const { [table]: _stale, ...fingerprints } = dash_component_api.getLayout("shown").props.data;
      dash_clientside.set_props("shown", { data: fingerprints });
      curvekin.submitCorrections(...edits.map(({ rowId, colId, value }) =>
        ({ action, subject: rowId, attribute: colId.slice("type ".length), value: value ?? "" })));
    }),
  };
})(window.curvekin);
