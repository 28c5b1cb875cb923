// The table of rocks, their crops, and one rock under each of several simulators.
const PAGE = 12, CROPS = 8, ACROSS = 4;
const SORTS = {
  difference: (sheet, rock) => (data.unpaired ? scoreOf(sheet, rock, ownSide(sheet, rock))
    : 1 - Math.abs(scoreOf(sheet, rock, "sim") - scoreOf(sheet, rock, "real"))),
  real: (sheet, rock) => scoreOf(sheet, rock, "real"),
  sim: (sheet, rock) => scoreOf(sheet, rock, "sim"),
  frame: () => 0,
};

function pixelsOf(sheet, rock) {
  const box = boxOf(sheet, rock, ownSide(sheet, rock));
  return box ? Math.sqrt((box[2] - box[0]) * (box[3] - box[1])) : NaN;
}

// Lowest first, and those with no such figure last. Each key holds its rock, so that a plain sort of numbers will do.
function rocksInOrder(sheet, sort) {
  if (!Object.hasOwn(SORTS, sort)) sort = DEFAULTS.sort;
  const count = sheet.frameOf.length;
  if (!sheet.orders[sort]) {
    const keys = new Float64Array(count);
    for (let rock = 0; rock < count; rock++) {
      const figure = SORTS[sort](sheet, rock);
      keys[rock] = Math.round((Number.isNaN(figure) ? 2 : figure) * data.scoreSteps) * count + rock;
    }
    sheet.orders[sort] = new Int32Array(keys.sort().map((key) => key % count));
  }
  return sheet.orders[sort];
}

function showRocks({ sheet, kept }) {
  const kinds = sheet.rocks.kind, wanted = KIND_NAMES.indexOf(view.kind);
  const rocks = rocksInOrder(sheet, view.sort).filter((rock) => kept[rock] && (wanted < 0 || kinds[rock] === wanted));
  const page = within(view.page, 0, Math.max(0, Math.ceil(rocks.length / PAGE) - 1)), first = page * PAGE;
  const rows = Array.from(rocks.subarray(first, first + PAGE), (rock, k) => {
    const frame = frameOf(sheet, rock), [real, sim] = SIDES.map((side) => scoreOf(sheet, rock, side));
    const button = element("button", { class: "link", id: `row-${k}`, onclick: () => showRock(rock) }, frameTitle(sheet, frame));
    const what = `${sheet.classes[sheet.rocks.class[rock]]}${kinds[rock] ? ` (${KIND_NAMES[kinds[rock]]})` : ""}`;
    return [[button, frame.jpegs ? null : element("small", {}, " boxes only")], what, `${fixed(pixelsOf(sheet, rock), 0)} px`, fixed(real, 2), fixed(sim, 2)];
  });
  $("rock-table").replaceChildren(tableOf(null, ["Frame", "Class", "Size", "Real IoU", "Sim. IoU"], rows));
  $("rock-count").textContent = `${Math.min(first + 1, rocks.length)} to ${first + rows.length} of ${rocks.length.toLocaleString("en")}`;
  $("earlier-rocks").onclick = () => go({ page: Math.max(0, page - 1) });
  $("later-rocks").onclick = () => go({ page: first + PAGE < rocks.length ? page + 1 : page });
  const pictured = [];
  for (const rock of rocks) if ((frameOf(sheet, rock).jpegs || sheet.closeUps.has(rock)) && pictured.push(rock) === CROPS) break;
  $("crops").replaceChildren(...pictured.map((rock, k) => {
    const sides = data.unpaired ? [ownSide(sheet, rock)] : SIDES;
    const scores = sides.map((side) => `${SIDE_NAMES[side]} ${fixed(scoreOf(sheet, rock, side), 2)}`).join(", ");
    return element("button", { class: "card", id: `crop-${k}`, onclick: () => showRock(rock) }, element("figure", {},
      sides.map((side) => drawCrop(sheet, rock, side)), element("figcaption", {}, scores, element("br"), frameTitle(sheet, frameOf(sheet, rock)))));
  }));
}

// The chosen rock first, and then those on which the simulators disagree most.
function showAcross({ sheet, kept }) {
  const chosenFrame = sheet.byKey.get(view.frame), chosen = chosenFrame && view.rock ? chosenFrame.first + Number(view.rock) - 1 : -1;
  const isInAll = (frame) => sheets.every((other) => other.bySame.get(frame.same)?.jpegs);
  const rocks = new Set([chosen, ...sheet.frames.filter(isInAll).flatMap(rocksIn).filter((rock) => kept[rock])]);
  const rows = [...rocks].filter((rock) => sheet.rocks.kind[rock] <= KIND.realOnly && boxOf(sheet, rock, "real")).map((rock) => {
    const twins = sheets.map((other) => {
      const frame = other.bySame.get(frameOf(sheet, rock).same);
      return frame && rockAt(other, frame, boxOf(sheet, rock, "real"));
    });
    const scores = twins.map((twin, k) => (twin === undefined ? NaN : scoreOf(sheets[k], twin, "sim"))), known = scores.filter(Number.isFinite);
    return { rock, twins, scores, spread: rock === chosen ? 2 : known.length && Math.max(...known) - Math.min(...known) };
  });
  const cell = (crop, name, score) => element("div", {}, crop, element("small", {}, `${name}: ${fixed(score, 2)}`));
  $("across").replaceChildren(...rows.sort((a, b) => b.spread - a.spread).slice(0, ACROSS).map(({ rock, twins, scores }) =>
    element("div", { class: "across" }, cell(drawCrop(sheet, rock, "real"), `Real, ${frameTitle(sheet, frameOf(sheet, rock))}`, scoreOf(sheet, rock, "real")),
      twins.map((twin, k) => cell(twin === undefined ? element("div", { class: "absent" }, "not in this run") : drawCrop(sheets[k], twin, "sim"), sheets[k].name, scores[k])))));
}
