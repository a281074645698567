// Renders each figure once as a static plot, and binds its SVG and PNG download buttons.
const MAX_HEIGHT = 760, MAX_HALF_WIDTH_HEIGHT = 230;
for (const figure of document.querySelectorAll("[data-figure]")) {
  const { data, layout } = JSON.parse(figure.dataset.figure);
  const plot = figure.querySelector(".plot");
  const maxHeight = figure.matches(".half-width") ? MAX_HALF_WIDTH_HEIGHT : MAX_HEIGHT;
  const height = Math.min(layout.height, maxHeight);
  const size = { width: plot.clientWidth, height };
  const font = { ...layout.font, family: getComputedStyle(document.body).fontFamily };
  Plotly.newPlot(plot, data, { ...layout, ...size, font }, { staticPlot: true, showSendToCloud: false });
  for (const button of figure.querySelectorAll("button")) {
    const imageOptions = { format: button.value, filename: figure.dataset.name, scale: button.value === "png" ? 4 : 1 };
    button.onclick = () => Plotly.downloadImage(plot, { ...imageOptions, ...size });
  }
}
