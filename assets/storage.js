// Persists a tab's state. A reload restores that tab's state; a new tab opens the last changed analysis.
// States with the same `id` are one analysis, and the highest `revision` is the current one.
window.curvekin ??= {};
(function (curvekin) {
  // Servers under different paths of one site share the browser's storage.
  const STATE_KEY = `curvekin${location.pathname.slice(0, -1)}`;
  const HISTORY_KEY = `${STATE_KEY} history`;
  // Holds a new id after each deletion, so that all tabs clear their state, even if reopened later.
  const DELETION_KEY = `${STATE_KEY} deletion`;

  curvekin.createId = () => Math.random().toString(36).slice(2);

  curvekin.createEmptyState = () => ({
    id: curvekin.createId(),
    revision: 0,
    analysis: {
      uploads: [], rosters: [], removed_files: [], newcomers: [], example: null,
      corrections: [], dormant_corrections: [], pending_corrections: [], settings: {},
    },
    page: "groups",
    looks: {},
  });

  // Storage can be disabled, full or corrupt. The page works without it.
  function tryStorage(operation) {
    try {
      return operation();
    } catch {
      return null;
    }
  }

  // Keys that an earlier format version lacks take their defaults.
  function parseState(text) {
    const stored = JSON.parse(text);
    if (!Array.isArray(stored.analysis.uploads)) return null;
    const empty = curvekin.createEmptyState();
    return { ...empty, ...stored, analysis: { ...empty.analysis, ...stored.analysis } };
  }

  const readSharedState = () => tryStorage(() => parseState(localStorage.getItem(STATE_KEY)));

  curvekin.restoreState = function () {
    tryStorage(() => {
      const deletionId = localStorage.getItem(DELETION_KEY) ?? "";
      if ((sessionStorage.getItem(DELETION_KEY) ?? "") !== deletionId) {
        [STATE_KEY, HISTORY_KEY].forEach((key) => sessionStorage.removeItem(key));
      }
      sessionStorage.setItem(DELETION_KEY, deletionId);
    });
    const sessionText = tryStorage(() => sessionStorage.getItem(STATE_KEY));
    const text = sessionText || tryStorage(() => localStorage.getItem(STATE_KEY));
    curvekin.state = tryStorage(() => parseState(text)) ?? curvekin.createEmptyState();
    curvekin.history.load(tryStorage(() => JSON.parse(sessionStorage.getItem(HISTORY_KEY))));
    curvekin.adoptNewerState();
    // This writes the `id` just assigned to a format version 1 state to the shared entry.
    curvekin.storeState(Boolean(text) && text === tryStorage(() => localStorage.getItem(STATE_KEY)));
  };

  // Browsing in one tab never displaces another analysis from the shared entry.
  curvekin.storeState = function (hasAnalysisChanged) {
    const text = JSON.stringify(curvekin.state);
    tryStorage(() => sessionStorage.setItem(STATE_KEY, text));
    const shared = readSharedState();
    if (shared?.id === curvekin.state.id ? shared.revision <= curvekin.state.revision : hasAnalysisChanged) {
      tryStorage(() => localStorage.setItem(STATE_KEY, text));
    }
    tryStorage(() => {
      sessionStorage.removeItem(HISTORY_KEY);
      sessionStorage.setItem(HISTORY_KEY, curvekin.history.serialize());
    });
  };

  // Adopts another tab's later revision of this analysis. Returns whether there was one.
  curvekin.adoptNewerState = function (otherState = readSharedState()) {
    const { state } = curvekin;
    if (otherState?.id !== state.id || otherState.revision <= state.revision) return false;
    Object.assign(state, { analysis: otherState.analysis, revision: otherState.revision });
    curvekin.isStateAdopted = true;
    // Undoing to an earlier snapshot would discard the other tab's changes.
    curvekin.history.load(null);
    tryStorage(() => sessionStorage.setItem(STATE_KEY, JSON.stringify(state)));
    tryStorage(() => sessionStorage.removeItem(HISTORY_KEY));
    return true;
  };

  curvekin.storeDeletion = (deletionId) => tryStorage(() => {
    sessionStorage.setItem(DELETION_KEY, deletionId);
    localStorage.setItem(DELETION_KEY, deletionId);
  });

  window.addEventListener("storage", ({ key, newValue }) => {
    if (!newValue || !curvekin.state) return;
    if (key === DELETION_KEY) return curvekin.clearState(localStorage.getItem(key));
    const otherState = key === STATE_KEY ? tryStorage(() => parseState(newValue)) : null;
    if (otherState?.id !== curvekin.state.id) return;
    if (curvekin.adoptNewerState(otherState)) curvekin.sendRequestWhenVisible();
    else if (otherState.revision < curvekin.state.revision && !curvekin.adoptNewerState()) curvekin.storeState(false);
  });
})(window.curvekin);
