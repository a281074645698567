// Requests a download, and polls its job until the server replies with the file.
window.curvekin ??= {};
(function (curvekin) {
  let pendingRequest = null;
  let serial = 0;

  function sendDownloadRequest(request) {
    dash_clientside.set_props("download-request", { data: { ...request, serial: ++serial } });
  }

  curvekin.startDownload = function (file) {
    pendingRequest = curvekin.buildRequest({ file });
    sendDownloadRequest(pendingRequest);
  };

  // Returns whether a download was pending.
  curvekin.cancelDownload = function () {
    if (!pendingRequest) return false;
    sendDownloadRequest({ ...pendingRequest, cancelled: true });
    pendingRequest = null;
    curvekin.showProgress();
    return true;
  };

  curvekin.failDownload = () =>
    curvekin.handleDownloadReply({ serial, refusal: curvekin.getConfigValue("downloadFailed") });

  curvekin.handleDownloadReply = function (reply) {
    if (!pendingRequest || reply?.serial !== serial) return;
    curvekin.showProgress(reply.step, reply.fraction);
    if (reply.step) return sendDownloadRequest(pendingRequest);
    pendingRequest = null;
    if (reply.refusal) curvekin.showAlert(reply.refusal);
    // The page then lists the missing files, with buttons to add them.
    if (reply.isExpired) curvekin.sendRequest();
  };
})(window.curvekin);
