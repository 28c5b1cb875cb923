// Whole frames, side by side or under a wipe.
const MOST_ZOOM = 32, PAN_STEP = 0.2;
const SHORTFALLS = {
  worst: (sheet, frame) => frame.difference,
  coverage: (sheet, frame) => countOf(sheet, frame, [KIND.realOnly, KIND.simOnly]),
  false_detections: (sheet, frame) => Math.abs(countOf(sheet, frame, [KIND.falseReal]) - countOf(sheet, frame, [KIND.falseSim])),
  look: (sheet, { look: [correlation, stops] }) => (data.unpaired ? 0 : 1 - (correlation ?? 1) + Math.abs(stops ?? 0)),
};
let shown = { frames: [] };

function framesInOrder({ sheet, frames }, order) {
  if (!Object.hasOwn(SHORTFALLS, order)) return frames;
  return frames.map((frame) => [SHORTFALLS[order](sheet, frame), frame]).sort((a, b) => b[0] - a[0]).map(([, frame]) => frame);
}

function showViewer(selection) {
  const { sheet } = selection, pictured = selection.frames.filter((frame) => frame.jpegs);
  const frames = framesInOrder({ sheet, frames: view.frames === "pictured" && pictured.length ? pictured : selection.frames }, view.order);
  // A live run may drop the frame, or its pictures, while the user is looking at it.
  const stays = data.live && view.frame && view.frame === shown.frame?.key && !sheet.byKey.has(view.frame);
  if (stays) return (shown.frames = frames), showZoom();
  const frame = sheet.byKey.get(view.frame) ?? frames[0], place = frames.indexOf(frame);
  if (frame && frame.key === shown.frame?.key) frame.jpegs ??= data.live ? shown.frame.jpegs : undefined;
  shown = { frames, frame };
  const all = sheet.frames.filter((each) => each.jpegs).length;
  $("kept").textContent = all === sheet.frames.length && all ? `All ${counted(all, "frame")} are shown.`
    : `Pictures are kept of ${counted(all, "frame")}: those that differ most, and a fair sample. The others show their boxes alone.`;
  if (!frame) return ($("frame-title").textContent = "No frame passes the filters."), $("panes").replaceChildren();
  const remarks = [frame.refusal && `not paired: ${frame.refusal.replaceAll("_", " ")}`, !frame.jpegs && "no picture was kept"];
  const title = [frameTitle(sheet, frame), place >= 0 && `${place + 1} of ${frames.length}`, ...remarks];
  $("frame-title").textContent = title.filter(Boolean).join(" · ");
  if (data.live && frame.jpegs && document.activeElement.closest("#viewer")) setView({ frame: frame.key });
  const chosen = view.frame === frame.key && view.rock ? frame.first + Number(view.rock) - 1 : -1;
  const isWipe = view.mode === "wipe" && frame.sides.length === 2;
  $("panes").className = isWipe ? "wiped" : frame.sides.length === 1 ? "alone" : "";
  $("panes").replaceChildren(...frame.sides.map((side) => element("div", { class: `pane ${side}` },
    element("svg", { role: "img", "aria-label": `${SIDE_NAMES[side]} frame` }, drawSide(selection, frame, side, chosen)),
    element("span", {}, SIDE_NAMES[side]))));
  showZoom();
}

// Both panes look at the real frame's pixels. Under the wipe and when zoomed, the simulated side is registered to them.
function showZoom() {
  const { frame } = shown;
  $("panes").dataset.hide = listIn("hide").join(" ");
  $("wipe").hidden = $("panes").className !== "wiped";
  $("panes").style.setProperty("--wipe", `${within(view.wipe, 0, 100)}%`);
  if (!frame) return;
  const zoom = within(view.zoom, 1, MOST_ZOOM), [width, height] = sizeOf(frame, frame.sides[0]).map((side) => side || 1);
  const [x, y] = [view.x, view.y].map((share) => within(share, 0.5 / zoom, 1 - 0.5 / zoom) - 0.5 / zoom);
  for (const svg of $("panes").querySelectorAll("svg")) {
    svg.setAttribute("viewBox", [x * width, y * height, width / zoom, height / zoom].join(" "));
    svg.style.fontSize = `${(11 * width) / zoom / (svg.clientWidth || 500)}px`;
    svg.style.touchAction = zoom > 1 ? "none" : "auto";
  }
  if (frame.sides.length < 2) return;
  const [simWidth, simHeight] = frame.sizes[1], scaled = [width / (simWidth || 1), 0, 0, height / (simHeight || 1), 0, 0];
  const matrix = ((zoom > 1 || view.mode === "wipe") && frame.transform) || scaled;
  const simulated = $("panes").querySelector(".sim svg > g");
  simulated.setAttribute("transform", `matrix(${matrix.join(" ")})`);
  simulated.style.fontSize = `${1 / Math.hypot(matrix[0], matrix[1])}em`;
}

function step(by) {
  const { frames, frame } = shown, place = frames.findIndex((each) => each.key === frame?.key);
  const next = frames.at(place < 0 ? 0 : (place + by) % frames.length);
  if (next) go({ frame: next.key, rock: "" });
}

function zoomBy(factor) {
  const zoom = within(view.zoom * factor, 1, MOST_ZOOM);
  setView({ zoom, frame: shown.frame?.key, ...(zoom === 1 && { x: null, y: null }) });
  showZoom();
}

// In shares of what is in sight.
function pan(across, down) {
  const zoom = within(view.zoom, 1, MOST_ZOOM), inside = (share) => within(share, 0.5 / zoom, 1 - 0.5 / zoom);
  setView({ x: inside(inside(view.x) + across / zoom).toFixed(4), y: inside(inside(view.y) + down / zoom).toFixed(4) });
  showZoom();
}

function reveal() {
  $("viewer").scrollIntoView({ block: "start" });
  $("panes").focus({ preventScroll: true });
}

function showRock(rock) {
  const sheet = currentSheet(), frame = frameOf(sheet, rock), side = ownSide(sheet, rock), box = boxOf(sheet, rock, side);
  const place = { frame: frame.key, rock: rock - frame.first + 1, zoom: null, x: null, y: null };
  if (box) {
    const isMapped = side === "sim" && frame.transform, [width, height] = sizeOf(frame, isMapped ? "real" : side);
    const centre = new DOMPoint((box[0] + box[2]) / 2, (box[1] + box[3]) / 2).matrixTransform(new DOMMatrix(isMapped || undefined));
    const zoom = within(Math.min(width / (box[2] - box[0]), height / (box[3] - box[1])) / 8, 1, 8);
    Object.assign(place, { zoom: zoom.toFixed(2), x: (centre.x / width).toFixed(4), y: (centre.y / height).toFixed(4) });
  }
  go(place);
  reveal();
}

function listenToViewer() {
  const panes = $("panes");
  let dragged = false;
  panes.onpointerdown = () => (dragged = false);
  panes.onpointermove = ({ buttons, movementX, movementY, target }) => {
    const svg = target.closest("svg");
    if (buttons && svg && view.zoom > 1 && (movementX || movementY)) (dragged = true), pan(-movementX / svg.clientWidth, -movementY / svg.clientHeight);
  };
  panes.onclick = ({ target }) => {
    if (target.dataset.rock && !dragged) go({ frame: shown.frame.key, rock: target.dataset.rock - shown.frame.first + 1 });
  };
  panes.addEventListener("wheel", (event) => {
    if (event.ctrlKey) event.preventDefault(), zoomBy(event.deltaY < 0 ? 1.25 : 0.8);
  }, { passive: false });
  const buttons = { previous: () => step(-1), next: () => step(1), "zoom-in": () => zoomBy(2), "zoom-out": () => zoomBy(0.5), "zoom-off": () => zoomBy(0) };
  for (const [id, action] of Object.entries(buttons)) $(id).onclick = action;
  const keys = { ArrowLeft: "previous", ArrowRight: "next", "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-off" };
  const pans = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  document.onkeydown = (event) => {
    if (event.ctrlKey || event.altKey || event.metaKey || event.target.matches("select, input:not([type=checkbox])")) return;
    if (event.shiftKey && pans[event.key]) pan(...pans[event.key].map((way) => way * PAN_STEP));
    else if (keys[event.key]) buttons[keys[event.key]]();
    else return;
    event.preventDefault();
  };
}
