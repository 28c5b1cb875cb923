// One side of a frame as SVG, in its own pixels: the picture, and the layers of boxes over it.
const SMALLEST_CROP = 24; // pixels

const layerOf = (kind) => (kind >= KIND.falseReal ? "false" : kind === KIND.pair || data.unpaired ? "labels" : "unpaired");

function rectangle([x0, y0, x1, y1], attributes, ...children) {
  return element("rect", { x: x0, y: y0, width: Math.max(0, x1 - x0), height: Math.max(0, y1 - y0), ...attributes }, children);
}

function pictureOf(frame, side) {
  const [width, height] = sizeOf(frame, side), href = frame.jpegs?.[SIDES.indexOf(side)];
  return href ? element("image", { href, width, height, preserveAspectRatio: "none" }) : element("rect", { class: "blank", width, height });
}

function boxesOf(sheet, rock, side) {
  const box = boxOf(sheet, rock, side), kind = sheet.rocks.kind[rock];
  if (!box) return [];
  const found = kind < KIND.falseReal && boxOf(sheet, rock, side, true);
  const title = element("title", {}, `${KIND_NAMES[kind]}, IoU ${fixed(scoreOf(sheet, rock, side), 2)}`);
  return [found ? rectangle(found, { class: "detections" }) : null, rectangle(box, { class: layerOf(kind), "data-rock": rock }, title)];
}

function drawSide(selection, frame, side, chosen) {
  const { sheet, kept } = selection;
  const rocks = rocksIn(frame).map((rock) => {
    const box = boxOf(sheet, rock, side), isPair = sheet.rocks.kind[rock] === KIND.pair;
    const words = `${rock - frame.first + 1}: ${fixed(scoreOf(sheet, rock, side), 2)}`;
    const number = box && isPair ? element("text", { class: "pairs", x: box[0], y: box[1], dy: "-0.3em" }, words) : null;
    const ring = box && rock === chosen ? rectangle(box.map((c, k) => c + (k < 2 ? -4 : 4)), { class: "chosen" }) : null;
    return element("g", { class: kept[rock] ? null : "filtered" }, boxesOf(sheet, rock, side), number, ring);
  });
  return element("g", {}, pictureOf(frame, side), rocks);
}

// A square about one rock.
function drawCrop(sheet, rock, side) {
  const label = `${SIDE_NAMES[side]} rock`, frame = frameOf(sheet, rock), box = boxOf(sheet, rock, side);
  if (!frame.jpegs && sheet.closeUps.has(rock)) return element("img", { alt: label, src: sheet.closeUps.get(rock)[SIDES.indexOf(side)] });
  if (!box || !frame.jpegs) return element("div", { class: "absent" }, box ? "no picture" : "no twin");
  const reach = Math.max(box[2] - box[0], box[3] - box[1], SMALLEST_CROP / 2);
  const viewBox = [(box[0] + box[2]) / 2 - reach, (box[1] + box[3]) / 2 - reach, 2 * reach, 2 * reach].join(" ");
  return element("svg", { viewBox, class: "crop", role: "img", "aria-label": label }, pictureOf(frame, side), boxesOf(sheet, rock, side));
}
