// A tab's state: the analysis record, the page and the view options (`looks`).
// Each change sends the whole state to the server, which replies with the updates to the page.
window.curvekin ??= {};
(function (curvekin) {
  const RESPONSE_TIMEOUT_MS = 20000;
  const SUBPLOT_WIDTH = 245;
  // Not stored, because a duplicated tab copies its session storage.
  const tab = Math.random().toString(36).slice(2);
  let serial = 0;
  let sentColumnCount = 0;
  let timeoutId;
  // The state before an upload, until the server has read the new files
  let stateBeforeUpload = null;
  // After a change, the first request skips validation. A second follows once the charts are rendered.
  let skipValidation = true;
  // Whether the displayed page is the reply to Cancel, which only a user's action replaces
  let isCancelled = false;
  // Whether another tab changed the analysis while this one was hidden
  let isStale = false;
  // Whether the alert refers to the last entry, and so ends with the next change
  let isAlertTransient = false;

  const getElement = (id) => document.getElementById(id);
  curvekin.getConfigValue = (name) => getElement("shell").dataset[name];

  const hasData = ({ analysis }) => Boolean(analysis.uploads.length || analysis.example);
  const canRevertUpload = () => Boolean(stateBeforeUpload) && hasData(stateBeforeUpload);

  function getChartColumnCount() {
    const width = window.innerWidth - (window.innerWidth > 900 ? 350 : 50);
    return Math.max(1, Math.min(4, Math.floor(width / SUBPLOT_WIDTH)));
  }

  curvekin.buildRequest = (overrides) => ({
    ...structuredClone(curvekin.state), tab, columns: getChartColumnCount(), skip_validation: skipValidation,
    cancelled: false, ...overrides,
  });

  curvekin.sendRequest = function (overrides) {
    const { analysis, page } = curvekin.state;
    const flags = document.body.dataset;
    flags.page = hasData(curvekin.state) ? page : "welcome";
    flags.simulated = Boolean(analysis.example);
    flags.busy = true;
    curvekin.updatePseudonymSwitch();
    curvekin.history.updateButtons();
    isCancelled = Boolean(overrides?.cancelled);
    isStale = false;
    sentColumnCount = getChartColumnCount();
    clearTimeout(timeoutId);
    timeoutId = setTimeout(() => curvekin.showAlert(curvekin.getConfigValue("noResponse")), RESPONSE_TIMEOUT_MS);
    const language = document.documentElement.lang;
    const upload = (stateBeforeUpload || analysis.reopened) && (canRevertUpload() ? "further" : "first");
    const data = curvekin.buildRequest({ serial: ++serial, upload, language, ...overrides });
    dash_clientside.set_props("request", { data });
  };

  curvekin.sendRequestWhenVisible = function () {
    stateBeforeUpload = null;
    skipValidation = isStale = true;
    // The reply to an earlier request must not be applied to the adopted analysis.
    serial++;
    clearTimeout(timeoutId);
    if (!document.hidden) curvekin.sendRequest();
  };

  document.addEventListener("visibilitychange", () => isStale && !document.hidden && curvekin.sendRequest());

  // `updateHistory` receives the snapshot from before `edit`, if the analysis changed.
  function applyEdit(edit, updateHistory) {
    const { state } = curvekin;
    const { id, revision } = state;
    const snapshot = JSON.stringify(state);
    const analysisText = JSON.stringify(state.analysis);
    edit(state);
    const hasChanged = JSON.stringify(state.analysis) !== analysisText;
    if (hasChanged) curvekin.isStateAdopted = false;
    if (state.id === id) state.revision = revision + hasChanged;
    // An undo can return to an analysis that another tab has changed since.
    else curvekin.adoptNewerState();
    if (hasChanged) updateHistory?.(snapshot);
    skipValidation = true;
    curvekin.sendRequest();
    curvekin.storeState(hasChanged);
  }

  // Applies a user's edit to the latest revision from any tab.
  curvekin.updateState = function (edit) {
    if (isAlertTransient) curvekin.showAlert("");
    curvekin.adoptNewerState();
    applyEdit(edit, curvekin.history.push);
  };

  // Completes or reverts the last action, without an undo step of its own.
  function amendLastEdit(edit) {
    if (curvekin.adoptNewerState()) curvekin.sendRequest();
    else applyEdit(edit, curvekin.history.dropIfUnchanged);
  }

  curvekin.replaceState = function (changes) {
    stateBeforeUpload = null;
    applyEdit((state) => Object.assign(state, changes));
  };

  curvekin.clearState = function (deletionId = curvekin.createId()) {
    curvekin.activeUpload?.abort();
    curvekin.cancelDownload();
    curvekin.showAlert("");
    curvekin.history.load(null);
    curvekin.replaceState(curvekin.createEmptyState());
    curvekin.storeState(true);
    curvekin.storeDeletion(deletionId);
  };

  curvekin.updateStateForUpload = function (edit) {
    curvekin.adoptNewerState();
    curvekin.isStateAdopted = false;
    stateBeforeUpload = structuredClone(curvekin.state);
    curvekin.updateState(edit);
  };

  // Restores the state from before the upload, if that had data. Returns whether it did.
  curvekin.revertUpload = function () {
    const previousState = stateBeforeUpload;
    stateBeforeUpload = null;
    if (!previousState || !hasData(previousState)) return false;
    amendLastEdit((state) => Object.assign(state, previousState));
    return true;
  };

  curvekin.isCurrentReply = (reply) => reply.serial === serial;

  // A reply with a `step` reports a running job, which is polled again.
  curvekin.handleReplyStatus = function (reply) {
    clearTimeout(timeoutId);
    if (getElement("alert-text").textContent === curvekin.getConfigValue("noResponse")) curvekin.showAlert("");
    if (!curvekin.activeUpload) curvekin.showProgress(reply.step, reply.fraction);
    if (reply.step) return curvekin.sendRequest();
    if (reply.checked && curvekin.isStateAdopted) {
      // The tab that made the edit reports on it, and publishes the next revision.
      delete curvekin.state.analysis.reopened;
      Object.assign(curvekin.state.analysis, reply.checked.changes);
      return curvekin.sendRequest();
    }
    if (reply.checked?.refusal) {
      curvekin.showAlert(reply.checked.refusal);
      return curvekin.revertUpload();
    }
    if (reply.checked?.notice) {
      curvekin.showAlert(reply.checked.notice);
      isAlertTransient = true;
      document.body.dataset.reopened = Boolean(curvekin.state.analysis.reopened) && canRevertUpload();
    }
    stateBeforeUpload = null;
    if (reply.checked) {
      return amendLastEdit((state) => {
        delete state.analysis.reopened;
        Object.assign(state.analysis, reply.checked.changes);
        if (reply.checked.needs_input) state.page = "data";
      });
    }
    if (typeof reply.isExercise === "boolean") document.body.dataset.exercise = reply.isExercise;
    // Deferred until React has rendered the reply.
    setTimeout(() => {
      if (!curvekin.isCurrentReply(reply)) return;
      if (skipValidation) document.body.dataset.drawn = serial;
      skipValidation = skipValidation && !reply.isValidationPending;
      if (reply.isValidationPending) curvekin.sendRequest();
      else Object.assign(document.body.dataset, { busy: false, answered: serial });
    });
  };

  curvekin.showProgress = function (step, fraction) {
    document.body.dataset.working = Boolean(step);
    getElement("progress-step").textContent = step || "";
    if (fraction) getElement("progress-bar").value = fraction;
    else getElement("progress-bar").removeAttribute("value");
  };

  // Dash's renderer calls this after every callback. A failed request has no reply.
  curvekin.handleCallbackError = function ({ clientside_function: isClientside, inputs }, { error }) {
    if (!error || isClientside) return;
    if (inputs[0].id === "download-request") return curvekin.failDownload();
    curvekin.showProgress();
    curvekin.showAlert(curvekin.getConfigValue("noResponse"));
  };

  curvekin.showAlert = function (text) {
    isAlertTransient = false;
    Object.assign(document.body.dataset, { alert: Boolean(text), reopened: false });
    getElement("alert-text").textContent = text;
  };

  window.addEventListener("resize", () => {
    if (sentColumnCount && !isCancelled && getChartColumnCount() !== sentColumnCount) curvekin.sendRequest();
  });
})(window.curvekin);
