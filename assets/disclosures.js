// Restores the open state of the side panel's <details> elements when the panel is rebuilt.
(function () {
  const openTitles = new Set();
  const getTitle = (details) => details.querySelector("summary").textContent;

  document.addEventListener("toggle", ({ target }) => {
    if (target.matches("#panel details")) openTitles[target.open ? "add" : "delete"](getTitle(target));
  }, true);

  const restoredElements = new WeakSet();
  new MutationObserver(() => {
    for (const details of document.querySelectorAll("#panel details")) {
      if (!restoredElements.has(details) && openTitles.has(getTitle(details))) details.open = true;
      restoredElements.add(details);
    }
  }).observe(document.body, { childList: true, subtree: true });
})();
