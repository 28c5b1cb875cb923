// The page's data, as page_data.py packs it. A sheet is one task of a run, or one of several runs.
const KIND = { pair: 0, realOnly: 1, simOnly: 2, falseReal: 3, falseSim: 4 };
const KIND_NAMES = ["pair", "real only", "simulated only", "false, real", "false, simulated"];
let data, sheets;

async function unpack(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = binary.charCodeAt(k);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function loadSheet(packed) {
  const [about, planes] = await Promise.all([unpack(packed.about), unpack(packed.rocks)]);
  const sheet = JSON.parse(new TextDecoder().decode(about)), values = new Int16Array(planes.length / 2);
  for (let k = 0; k < values.length; k++) values[k] = planes[k] | (planes[values.length + k] << 8);
  const count = values.length / sheet.columns.length;
  sheet.rocks = Object.fromEntries(sheet.columns.map((name, k) => [name, values.subarray(k * count, (k + 1) * count)]));
  sheet.frameOf = new Int32Array(count);
  let first = 0;
  sheet.frames.forEach((frame, number) => {
    frame.first = first;
    sheet.frameOf.fill(number, first, (first += frame.rocks));
  });
  sheet.byKey = new Map(sheet.frames.map((frame) => [frame.key, frame]));
  sheet.bySame = new Map(sheet.frames.filter((f) => f.sides[0] === "real").map((frame) => [frame.same, frame]));
  sheet.streams = [...new Set(sheet.frames.map((frame) => frame.stream))];
  sheet.orders = {};
  return sheet;
}

async function load(fresh) {
  const loaded = await Promise.all(fresh.sheets.map(loadSheet));
  loaded.forEach((sheet) => sheet.frames.forEach((frame) => (frame.jpegs = fresh.pictures[sheet.pictures][frame.key])));
  [data, sheets] = [fresh, loaded];
  sheets.forEach(attachCloseUps);
}

function attachCloseUps(sheet) {
  const found = new Map();
  for (const { frame: name, box, jpegs } of sheet.closeUps) {
    for (const frame of sheet.frames.filter((each) => each.name === name)) {
      const rock = rockAt(sheet, frame, box);
      if (rock !== undefined) found.set(rock, jpegs);
    }
  }
  sheet.closeUps = found;
}

const currentSheet = () => sheets[Number(view.sheet)] ?? sheets[0];
const isLost = (frame) => !data.unpaired && frame.sides.length === 1;
const frameOf = (sheet, rock) => sheet.frames[sheet.frameOf[rock]];
const rocksIn = (frame) => Array.from({ length: frame.rocks }, (_, k) => frame.first + k);
const sizeOf = (frame, side) => frame.sizes[SIDES.indexOf(side)];
const namesOf = (sheet, axis) => (axis === "class" ? sheet.classes : data.groups[axis]);
const ownSide = (sheet, rock) => ([KIND.simOnly, KIND.falseSim].includes(sheet.rocks.kind[rock]) ? "sim" : "real");

function scoreOf(sheet, rock, side) {
  const steps = sheet.rocks[side][rock];
  return steps === data.none ? NaN : steps / data.scoreSteps;
}

// Corners in pixels, or null.
function boxOf(sheet, rock, side, detected = false) {
  const cell = (name) => sheet.rocks[`${side}_${name}`][rock], size = sizeOf(frameOf(sheet, rock), side);
  if (cell("x") === data.none || (detected && cell("x0") === data.none)) return null;
  const corners = [cell("x"), cell("y"), cell("x") + cell("width"), cell("y") + cell("height")];
  const moves = detected ? ["x0", "y0", "x1", "y1"].map(cell) : [0, 0, 0, 0];
  return corners.map((corner, k) => ((corner + moves[k]) * size[k % 2]) / data.frameSteps);
}

function rockAt(sheet, frame, realBox) {
  const tolerance = 0.1 + Math.max(...frame.sizes[0]) / data.frameSteps;
  const isThere = (box) => box && box.every((corner, k) => Math.abs(corner - realBox[k]) < tolerance);
  return rocksIn(frame).find((rock) => sheet.rocks.kind[rock] <= KIND.realOnly && isThere(boxOf(sheet, rock, "real")));
}

function frameTitle(sheet, frame) {
  const stream = sheet.streams.length > 1 ? `stream ${frame.stream}, ` : "";
  return stream + (sheet.timed ? `${frame.place} s` : frame.name);
}
