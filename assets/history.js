// Undo and redo stacks of a tab's state. Each snapshot is the state's JSON text.
window.curvekin ??= {};
(function (curvekin) {
  const MAX_SNAPSHOTS = 100;
  // Per stack. Browsers allow about five million characters of session storage.
  const MAX_STORED_CHARACTERS = 1_000_000;
  let stacks = { undo: [], redo: [] };

  const getAnalysisText = (snapshot) => JSON.stringify(JSON.parse(snapshot).analysis);

  function updateButtons() {
    for (const [direction, stack] of Object.entries(stacks)) {
      document.querySelectorAll(`[data-action="${direction}"]`).forEach((button) => {
        button.ariaDisabled = !stack.length;
      });
    }
    document.body.dataset.history = Boolean(stacks.undo.length || stacks.redo.length);
  }

  function selectStorable(stack) {
    let characterCount = 0;
    return stack.slice(stack.findLastIndex(({ length }) => (characterCount += length) > MAX_STORED_CHARACTERS) + 1);
  }

  curvekin.history = {
    updateButtons,
    load(stored) {
      const isValid = Array.isArray(stored?.undo) && Array.isArray(stored.redo);
      stacks = { undo: isValid ? stored.undo : [], redo: isValid ? stored.redo : [] };
    },
    serialize: () => JSON.stringify({ undo: selectStorable(stacks.undo), redo: selectStorable(stacks.redo) }),
    push(snapshot) {
      stacks = { undo: [...stacks.undo, snapshot].slice(-MAX_SNAPSHOTS), redo: [] };
    },
    // A rejected entry or upload leaves a snapshot whose restoration would change nothing.
    dropIfUnchanged() {
      const lastSnapshot = stacks.undo.at(-1);
      if (lastSnapshot && getAnalysisText(lastSnapshot) === JSON.stringify(curvekin.state.analysis)) stacks.undo.pop();
    },
    // `direction` is "undo" or "redo". Within one analysis, the page and view stay as they are.
    step(direction) {
      if (curvekin.adoptNewerState()) return curvekin.sendRequest();
      if (!stacks[direction].length) return;
      const target = JSON.parse(stacks[direction].pop());
      stacks[direction === "undo" ? "redo" : "undo"].push(JSON.stringify(curvekin.state));
      curvekin.showAlert("");
      curvekin.replaceState(target.id === curvekin.state.id ? { analysis: target.analysis } : target);
    },
  };

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("textarea, input:not([type=radio], [type=checkbox], [readonly])");
    if (isTyping || event.altKey || !(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
    const direction = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key.toLowerCase()];
    if (!direction) return;
    event.preventDefault();
    curvekin.history.step(direction);
  });
})(window.curvekin);
