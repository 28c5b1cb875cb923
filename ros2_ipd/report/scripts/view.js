// What the user is looking at. All of it is in the address, so a view has a link, and outlasts a refresh.
const FILTERS = ["class", "size", "brightness", "position", "stream", "from", "to"];
const DEFAULTS = { sheet: "0", order: "worst", mode: "side", hide: "", zoom: "1", x: "0.5", y: "0.5", wipe: "50",
                   sort: "difference", kind: "", page: "0", open: "", frames: "pictured" };
const SIDES = ["real", "sim"];
const SIDE_NAMES = { real: "Real", sim: "Simulated" };
let view = {};

function readView() {
  view = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
}

function setView(changes) {
  for (const [name, value] of Object.entries(changes)) view[name] = String(value ?? DEFAULTS[name] ?? "");
  const own = Object.entries(view).filter(([name, value]) => value !== (DEFAULTS[name] ?? ""));
  clearTimeout(setView.timer); // browsers ration this call, and a drag makes many
  const write = () => history.replaceState(null, "", `#${new URLSearchParams(own)}`);
  if ("x" in changes && !("zoom" in changes) || "wipe" in changes) setView.timer = setTimeout(write, 150);
  else write();
}

function go(changes) {
  setView(changes);
  render();
}

const listIn = (name) => view[name].split(",").filter(Boolean);
const toggled = (name, item, on) => [...listIn(name).filter((each) => each !== item), ...(on ? [item] : [])].join(",");
const within = (value, least, most) => Math.min(most, Math.max(least, Number(value) || 0));
const $ = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const fixed = (value, digits = 3) => (Number.isFinite(value) ? value.toFixed(digits) : "–");
const signed = (value, digits = 3) => (value >= 0 ? "+" : "") + fixed(value, digits);

// Children that are strings become text, never markup.
function element(tag, attributes = {}, ...children) {
  const isDrawn = ["svg", "g", "rect", "image", "text", "title"].includes(tag);
  const made = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made[name] = value;
    else if (value != null) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter((child) => child != null));
  return made;
}

function tableOf(id, headings, rows) {
  const cell = (tag) => (content, place) => element(tag, { class: place ? "number" : null }, content);
  return element("table", { id }, element("tr", {}, headings.map(cell("th"))),
                 rows.map((row) => element("tr", {}, row.map(cell("td")))));
}
