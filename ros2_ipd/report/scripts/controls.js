// The form's controls. Each has the name of what it sets in the view.
function offer(name, choices, all = "All") {
  const control = document.querySelector(`select[name=${name}]`), listed = JSON.stringify(choices);
  control.parentElement.hidden = choices.length < 2;
  if (control.dataset.listed === listed) return; // so that a refresh leaves an open list alone
  control.dataset.listed = listed;
  const options = choices.map(([value, words]) => element("option", { value }, words));
  control.replaceChildren(...(all ? [element("option", { value: "" }, all)] : []), ...options);
}

function showControls(sheet) {
  offer("sheet", sheets.map((each, number) => [number, each.name]), "");
  offer("stream", sheet.streams.map((stream) => [stream, `Stream ${stream}`]));
  offer("kind", KIND_NAMES.map((name) => [name, name]).slice(data.unpaired ? 1 : 0));
  for (const axis of ["class", ...Object.keys(data.groups)]) offer(axis, namesOf(sheet, axis).map((name) => [name, name]));
  for (const unit of document.querySelectorAll(".unit")) unit.textContent = sheet.timed ? "second" : "frame";
  $("course-title").textContent = sheet.timed ? "Over time" : "By name";
  for (const control of document.querySelectorAll("select[name], input[name]")) {
    if (control.type === "checkbox") control.checked = !listIn("hide").includes(control.name);
    else if (control !== document.activeElement || control.tagName === "SELECT") control.value = view[control.name] ?? "";
  }
}

function listenToControls() {
  document.addEventListener("input", ({ target: { name, type, value, checked } }) => {
    if (!name) return;
    if (type === "checkbox") return setView({ hide: toggled("hide", name, !checked) }), showZoom();
    if (name === "wipe") return setView({ wipe: value }), showZoom();
    const startsAgain = [...FILTERS, "order", "frames"].includes(name);
    go({ [name]: value, page: null, ...(name === "sheet" && { rock: "" }), ...(startsAgain && { frame: "", rock: "" }) });
  });
  const cleared = Object.fromEntries([...FILTERS, "page", "frame", "rock", "zoom", "x", "y"].map((name) => [name, null]));
  $("clear").onclick = () => go(cleared);
  document.addEventListener("click", ({ target }) => {
    if (target.dataset?.order) go({ ...cleared, order: target.dataset.order }), reveal();
  });
  document.addEventListener("toggle", ({ target }) => {
    if (target.dataset.check && target.open !== listIn("open").includes(target.dataset.check))
      go({ open: toggled("open", target.dataset.check, target.open) });
  }, true);
}
