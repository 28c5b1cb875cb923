// Draws what the view has changed, and keeps a live page fresh.
const REFRESH = 2000; // milliseconds
const drawnFor = new Map();
let selection, edition = 0;

function once(part, names, draw) {
  const key = JSON.stringify([edition, ...names.map((name) => view[name] || "")]);
  if (drawnFor.get(part) !== key) drawnFor.set(part, key), draw();
}

function render(focused = document.activeElement.id) {
  const sheet = currentSheet(), filters = ["sheet", ...FILTERS];
  showControls(sheet);
  for (const part of document.querySelectorAll(".of-rocks")) part.hidden = !sheet.frameOf.length;
  once("figures", filters, () => {
    selection = select(sheet, view);
    showFigures(selection);
    plotScores($("scores-chart"), selection);
    plotRocks($("rocks-chart"), selection);
    plotCourse($("course-chart"), selection);
  });
  once("rocks", [...filters, "sort", "kind", "page"], () => showRocks(selection));
  showViewer(selection);
  if ($("across")) showAcross(selection);
  if ($("history")) once("history", [], () => plotHistory($("history")));
  for (const details of document.querySelectorAll("details[data-check]")) {
    const { check } = details.dataset, node = details.querySelector(".evidence");
    details.open = listIn("open").includes(check);
    if (details.open && node) once(check, [], () => EVIDENCE[check](node, select(sheets[0], {})));
  }
  if (focused) $(focused)?.focus({ preventScroll: true });
}

async function refresh() {
  try {
    const page = new DOMParser().parseFromString(await (await fetch("fresh")).text(), "text/html");
    const text = page.getElementById("data").textContent, hasChanged = text !== $("data").textContent;
    if (hasChanged) await load(JSON.parse(text)), ($("data").textContent = text);
    const focused = document.activeElement.id, { scrollY } = window, anchor = $("explorer").getBoundingClientRect().top;
    const changed = [...page.querySelectorAll("[data-fresh]")].filter((part) => $(part.id).source !== part.outerHTML);
    for (const part of changed) {
      part.source = part.outerHTML;
      $(part.id).querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
      $(part.id).replaceWith(part);
    }
    if (hasChanged || changed.some((part) => part.id === "verdict")) edition++, render(focused);
    if (anchor < innerHeight / 2) scrollBy(0, $("explorer").getBoundingClientRect().top - anchor);
    else scrollTo(scrollX, scrollY);
  } catch (error) {
    if (!(error instanceof TypeError && /fetch|load|network/i.test(error.message))) console.error(error);
    Object.assign($("window"), { className: "", source: "" });
    $("window").querySelector("h2").textContent = "The monitor does not answer. These figures are old.";
  }
  setTimeout(refresh, REFRESH);
}

load(JSON.parse($("data").textContent)).then(() => {
  readView();
  listenToControls();
  listenToViewer();
  addEventListener("hashchange", () => (readView(), render()));
  addEventListener("resize", showZoom);
  matchMedia("print").onchange = () => document.querySelectorAll(".js-plotly-plot").forEach((node) => node.offsetWidth && Plotly.relayout(node, { autosize: true }));
  render();
  if (view.frame) reveal();
  document.body.dataset.ready = "";
  if (data.live) setTimeout(refresh, REFRESH);
});
