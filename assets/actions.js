// Click handlers of buttons. `data-action` names the handler, and `data-arguments` is its JSON argument list.
window.curvekin ??= {};
(function (curvekin) {
  // These describe the data and not the analysis, so they survive a reset of all settings.
  const PERSISTENT_SETTINGS = ["columns", "keep_columns", "withhold_columns"];
  const PERSISTENT_CORRECTIONS = ["type_in", "type_in_new", "remove", "move", "name_group"];

  const updateAnalysis = (edit) => curvekin.updateState(({ analysis }) => edit(analysis));

  function removeCorrections(analysis, isRemoved, lists = ["corrections", "pending_corrections"]) {
    for (const list of lists) analysis[list] = analysis[list].filter((correction) => !isRemoved(correction));
  }

  const actions = {
    openPage(page) {
      curvekin.updateState((state) => {
        // Tab names recur across pages, and some tabs start a long job.
        if (state.page !== page) delete state.looks.tab;
        state.page = page;
      });
      window.scrollTo(0, 0);
    },
    openSubject(subject) {
      curvekin.state.looks.selected = subject;
      actions.openPage("subject");
    },
    setViewOption: (name, value) => curvekin.setViewOption(name, value),
    setViewOptions: (options) => curvekin.updateState((state) => Object.assign(state.looks, options)),
    setLanguage: (language) => curvekin.setLanguage(language),
    pinClustering: () => curvekin.updateState(({ analysis: { settings, corrections }, looks }) => {
      Object.assign(looks, { pinned: structuredClone({ settings, corrections }), against: "pinned" });
    }),

    setSetting: (name, value) => curvekin.setSetting(name, value),
    assignSetting: (setting, name, values) => curvekin.assignSetting(setting, name, values),
    resetSetting: (name) => updateAnalysis(({ settings }) => delete settings[name]),
    resetAllSettings: () => updateAnalysis((analysis) => {
      const isPersistent = ([name]) => PERSISTENT_SETTINGS.includes(name);
      analysis.settings = Object.fromEntries(Object.entries(analysis.settings).filter(isPersistent));
      analysis.corrections = analysis.corrections.filter(({ action }) => PERSISTENT_CORRECTIONS.includes(action));
    }),
    useIndicators: (names) => curvekin.updateState((state) => {
      state.analysis.settings.indicators = names;
      state.looks.tab = "groups";
    }),

    // A null `action` removes the corrections that apply to `subject` as a whole.
    correctSubject(subject, action) {
      if (action) curvekin.submitCorrections({ action, subject });
      else updateAnalysis((analysis) =>
        removeCorrections(analysis, (correction) => correction.subject === subject && !correction.attribute));
    },
    resetCorrection: (action, subject, attribute) => updateAnalysis((analysis) => {
      removeCorrections(analysis, (correction) =>
        correction.action === action && correction.subject === subject && correction.attribute === attribute);
    }),
    renameCluster(dialogOptions, name, subject, attribute) {
      curvekin.promptForName(dialogOptions, name, (value) =>
        curvekin.submitCorrections({ action: "name_group", subject, attribute, value }));
    },

    undo: () => curvekin.history.step("undo"),
    redo: () => curvekin.history.step("redo"),
    resetAnalysis() {
      const { uploads, corrections } = curvekin.state.analysis;
      const needsConfirmation = uploads.length || corrections.length;
      if (needsConfirmation && !window.confirm(curvekin.getConfigValue("confirmStartOver"))) return;
      curvekin.updateState((state) => Object.assign(state, curvekin.createEmptyState()));
    },
    loadExample: (name) => curvekin.updateState((state) => {
      Object.assign(state, curvekin.createEmptyState()).analysis.example = name;
    }),

    chooseFiles: () => curvekin.openFileDialog({ multiple: true }, "uploads"),
    chooseDirectory: () => curvekin.openFileDialog({ multiple: true, webkitdirectory: true }, "uploads"),
    chooseRoster: () => curvekin.openFileDialog({}, "rosters"),
    chooseNewSubjects: (webkitdirectory) => curvekin.openFileDialog({ multiple: true, webkitdirectory }, "newcomers"),
    restoreFiles: (webkitdirectory) => curvekin.openFileDialog({ multiple: true, webkitdirectory }, "missing"),
    toggleFile: (name, digest) => updateAnalysis((analysis) => {
      const otherFiles = analysis.removed_files.filter((file) => file.name !== name || file.digest !== digest);
      const wasRemoved = otherFiles.length < analysis.removed_files.length;
      const batch = curvekin.getNextBatch(analysis);
      analysis.removed_files = wasRemoved ? otherFiles : [...otherFiles, { name, digest, batch }];
    }),
    removeMissingFiles: (digests) => updateAnalysis((analysis) => {
      const missing = new Set(digests);
      for (const list of ["uploads", "rosters", "newcomers", "removed_files"]) {
        analysis[list] = analysis[list].filter(({ digest }) => !missing.has(digest));
      }
    }),
    // Without `index`, removes all files. The new subjects' corrections are removed with the last file.
    removeNewSubjects: (index) => updateAnalysis((analysis) => {
      analysis.newcomers = index === undefined ? [] : analysis.newcomers.toSpliced(index, 1);
      if (analysis.newcomers.length) return;
      removeCorrections(analysis, ({ action }) => action === "type_in_new", ["corrections", "dormant_corrections"]);
    }),
    async deleteData() {
      if (!window.confirm(curvekin.getConfigValue("confirmDelete"))) return;
      curvekin.activeUpload?.abort();
      curvekin.cancelDownload();
      const response = await fetch("uploads", { method: "DELETE" }).catch(() => null);
      if (response?.ok) curvekin.clearState();
      else curvekin.showAlert(curvekin.getConfigValue("noResponse"));
    },

    printPage: () => window.print(),
    togglePseudonyms: () => curvekin.setViewOption("codes", !curvekin.state.looks.codes),
    downloadFile(name) {
      const isPrivate = curvekin.getConfigValue("privateExports").split(" ").includes(name);
      curvekin.startDownload(curvekin.state.looks.codes && !isPrivate ? `coded_${name}` : name);
    },

    retryRequest: () => curvekin.sendRequest(),
    dismissAlert: () => curvekin.showAlert(""),
    cancelTask() {
      if (curvekin.activeUpload) curvekin.activeUpload.abort();
      else if (!curvekin.cancelDownload() && !curvekin.revertUpload()) curvekin.sendRequest({ cancelled: true });
    },
  };

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-action]");
    if (button) actions[button.dataset.action](...JSON.parse(button.dataset.arguments));
  });
})(window.curvekin);
