// Sends chosen or dropped files to the server, which replies with their digests.
window.curvekin ??= {};
(function (curvekin) {
  const isHidden = (name) => name.startsWith(".");

  function getUploadError(files) {
    if (!files.length) return curvekin.getConfigValue("noFiles");
    if (files.length > Number(curvekin.getConfigValue("maxFiles"))) return curvekin.getConfigValue("tooMany");
    const bytes = files.reduce((sum, { file }) => sum + file.size, 0);
    return bytes > Number(curvekin.getConfigValue("maxBytes")) ? curvekin.getConfigValue("tooLarge") : "";
  }

  // Files that are added together share a batch number, which decides what a roster's rows refer to.
  curvekin.getNextBatch = ({ uploads, rosters, removed_files: removed }) =>
    1 + [...uploads, ...rosters, ...removed].reduce((last, { batch }) => Math.max(last, batch ?? 0), 0);

  function assignBatch(uploads, analysis) {
    const batch = curvekin.getNextBatch(analysis);
    return uploads.map((upload) => ({ ...upload, batch }));
  }

  // Files that the analysis lists keep their roles. Any others are added as data.
  function restoreMissingFiles(uploads) {
    const { analysis } = curvekin.state;
    const listedFiles = [...analysis.uploads, ...analysis.rosters, ...analysis.newcomers];
    const listedDigests = new Set(listedFiles.map(({ digest }) => digest));
    const unlistedUploads = uploads.filter(({ digest }) => !listedDigests.has(digest));
    if (unlistedUploads.length) addUploads(unlistedUploads, "uploads");
    else curvekin.sendRequest();
  }

  // `list` is the record's list that the files join: "uploads", "rosters" or "newcomers".
  // With "missing", they replace files that the server no longer stores.
  function addUploads(uploads, list) {
    if (!uploads.length) return curvekin.showAlert(curvekin.getConfigValue("noFiles"));
    if (list === "missing") return restoreMissingFiles(uploads);
    // New subjects do not alter the cohort, so they skip the upload check. Their tab reports errors.
    const update = list === "newcomers" ? curvekin.updateState : curvekin.updateStateForUpload;
    update((state) => {
      // Real data are never mixed with a simulated example.
      if (list === "uploads" && !state.analysis.uploads.length) Object.assign(state, curvekin.createEmptyState());
      const getKey = ({ name, digest }) => `${digest} ${name}`;
      const { analysis } = state;
      const added = new Set(uploads.map(getKey));
      const batch = assignBatch(uploads, analysis);
      // A roster that is added again applies to the files that are loaded now.
      if (list === "rosters") analysis.rosters = analysis.rosters.filter((roster) => !added.has(getKey(roster)));
      const known = new Set(analysis[list].map(getKey));
      analysis[list].push(...batch.filter((upload) => !known.has(getKey(upload))));
      if (list === "newcomers") return;
      // Adding a removed file again restores it.
      analysis.removed_files = analysis.removed_files.filter((file) => !added.has(getKey(file)));
    });
  }

  // A saved analysis replaces the tab's analysis. Files uploaded with it are added.
  function openSavedAnalysis(saved, uploads) {
    curvekin.updateStateForUpload((state) => {
      const looks = { codes: state.looks.codes };
      const { analysis } = Object.assign(state, curvekin.createEmptyState(), { looks });
      Object.assign(analysis, saved);
      if (uploads.length) analysis.example = null;
      analysis.uploads.push(...assignBatch(uploads, analysis));
    });
  }

  function uploadFiles(files, list) {
    const error = getUploadError(files);
    curvekin.showAlert(error);
    if (error) return;
    const form = new FormData();
    files.forEach(({ file, name }) => form.append("files", file, name));
    const request = (curvekin.activeUpload = new XMLHttpRequest());
    const step = curvekin.getConfigValue("uploading");
    request.upload.onprogress = ({ loaded, total }) => curvekin.showProgress(step, loaded / total);
    request.onerror = () => curvekin.showAlert(curvekin.getConfigValue("uploadFailed"));
    request.onload = () => {
      if (request.response?.saved) openSavedAnalysis(request.response.saved, request.response.uploads);
      else if (request.status === 200) addUploads(request.response.uploads, list);
      else curvekin.showAlert(request.response?.error || curvekin.getConfigValue("noResponse"));
    };
    request.onloadend = () => {
      curvekin.activeUpload = null;
      curvekin.showProgress();
    };
    request.open("POST", "uploads");
    request.responseType = "json";
    curvekin.showProgress(step, 0);
    request.send(form);
  }

  curvekin.openFileDialog = function (inputProperties, list) {
    const input = Object.assign(document.createElement("input"), { type: "file", ...inputProperties });
    input.onchange = () =>
      uploadFiles([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })), list);
    input.click();
  };

  async function collectFiles(entry) {
    if (isHidden(entry.name)) return [];
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return [{ file, name: entry.fullPath.slice(1) }];
    }
    const reader = entry.createReader();
    const files = [];
    for (;;) {
      const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!entries.length) return files;
      files.push(...(await Promise.all(entries.map(collectFiles))).flat());
    }
  }

  const hasFiles = (event) => event.dataTransfer?.types.includes("Files");

  // A drop is accepted only if the last of these events was cancelled.
  for (const type of ["dragenter", "dragover"]) {
    document.addEventListener(type, (event) => {
      if (!hasFiles(event)) return;
      event.preventDefault();
      document.body.dataset.dragging = true;
    });
  }
  document.addEventListener("dragleave", (event) => {
    if (!event.relatedTarget) document.body.dataset.dragging = false;
  });
  document.addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.dataset.dragging = false;
    const dropped = [...event.dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry();
      const file = item.getAsFile();
      return entry ? collectFiles(entry) : [{ file, name: file.name }];
    });
    const list = document.querySelector("[data-drop-target]")?.dataset.dropTarget ?? "uploads";
    uploadFiles((await Promise.all(dropped)).flat(), list);
  });
})(window.curvekin);
