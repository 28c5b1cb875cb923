// The rocks that pass the filters, and their figures.
const BINS = 1001;

class Scores {
  constructor(bins = BINS) {
    Object.assign(this, { bins, real: new Int32Array(bins), sim: new Int32Array(bins) });
    Object.assign(this, { reals: 0, sims: 0, realSum: 0, simSum: 0, pairs: 0, apart: 0 });
  }

  add(real, sim) {
    const scale = (this.bins - 1) / data.scoreSteps;
    if (real >= 0) this.real[(real * scale + 0.5) | 0]++, this.reals++, (this.realSum += real);
    if (sim >= 0) this.sim[(sim * scale + 0.5) | 0]++, this.sims++, (this.simSum += sim);
    if (real >= 0 && sim >= 0) this.pairs++, (this.apart += Math.abs(sim - real));
  }

  cdf(side) {
    let below = 0;
    return Array.from(this[side], (count) => (below += count) / this[`${side}s`]);
  }

  get ipd() {
    const real = this.cdf("real"), sim = this.cdf("sim");
    return real.reduce((area, share, bin) => area + Math.abs(share - sim[bin]), 0) / (this.bins - 1);
  }

  get bias() {
    return (this.simSum / this.sims - this.realSum / this.reals) / data.scoreSteps;
  }

  get paired() {
    return this.apart / this.pairs / data.scoreSteps;
  }
}

// With twins only pairs have a say in the IPD, and without them every labelled rock has.
const isScored = (sheet, rock) => sheet.rocks.kind[rock] <= (data.unpaired ? KIND.simOnly : KIND.pair);

function select(sheet, filters) {
  const from = filters.from ? Number(filters.from) : -Infinity, to = filters.to ? Number(filters.to) : Infinity;
  const frames = sheet.frames.map(
    (frame) => frame.place >= from && frame.place <= to && (!filters.stream || frame.stream === Number(filters.stream)));
  const kept = new Uint8Array(sheet.frameOf.length);
  sheet.frames.forEach((frame, number) => kept.fill(frames[number], frame.first, frame.first + frame.rocks));
  const axes = ["class", ...Object.keys(data.groups)].filter((axis) => filters[axis]);
  for (const axis of axes) {
    const wanted = namesOf(sheet, axis).indexOf(filters[axis]), groups = sheet.rocks[axis];
    for (let rock = 0; rock < kept.length; rock++) if (groups[rock] !== wanted) kept[rock] = 0;
  }
  const scored = [];
  sheet.frames.forEach((frame, number) => {
    const end = frame.first + frame.rocks;
    if (axes.length) frames[number] &&= kept.subarray(frame.first, end).includes(1);
    if (frame.counted) for (let rock = frame.first; rock < end; rock++) if (kept[rock] && isScored(sheet, rock)) scored.push(rock);
  });
  return { sheet, kept, scored, frames: sheet.frames.filter((_, number) => frames[number]) };
}

// A Scores for each group that `groupOf` gives a rock.
function scoresBy({ sheet, scored }, groupOf, bins = BINS) {
  const groups = [], { real, sim } = sheet.rocks;
  for (const rock of scored) (groups[groupOf(rock)] ??= new Scores(bins)).add(real[rock], sim[rock]);
  return groups;
}

const scoresOf = (selection) => scoresBy(selection, () => 0, data.scoreSteps + 1)[0] ?? new Scores();

function showFigures(selection) {
  const scores = scoresOf(selection), frames = counted(selection.frames.filter((f) => f.counted && !f.refusal).length, "frame");
  const shown = data.unpaired
    ? { "Raw IPD": fixed(scores.ipd), "Real rocks": scores.reals, "Simulated rocks": scores.sims }
    : { IPD: fixed(scores.ipd), "Paired IPD": fixed(scores.paired), Bias: signed(scores.bias), Pairs: scores.pairs };
  $("selected").replaceChildren(
    ...Object.entries(shown).map(([name, value]) => element("span", {}, `${name} `, element("b", { "data-figure": name }, String(value)))),
    element("span", {}, `in ${frames}`));
  $("groups").replaceChildren(...["size", "brightness", "position", "class"].map((axis) => groupTable(selection, axis, "by")));
}

function groupTable(selection, axis, prefix) {
  const names = namesOf(selection.sheet, axis), numbers = selection.sheet.rocks[axis];
  const rows = scoresBy(selection, (rock) => numbers[rock]).flatMap((scores, number) => {
    const isOn = view[axis] === names[number], isFew = Math.min(scores.reals, scores.sims) < 30;
    const onclick = () => go({ [axis]: isOn ? "" : names[number], page: null });
    const bar = element("div", { class: isFew ? "bar few" : "bar", style: `width: ${Math.min(100, 200 * scores.ipd || 0)}%` });
    const button = element("button", { class: "link", id: `${prefix}-${axis}-${number}`, "aria-pressed": isOn, onclick }, names[number]);
    const count = data.unpaired ? `${scores.reals}, ${scores.sims}` : String(scores.pairs);
    return [[button, count, signed(scores.bias), fixed(scores.ipd), bar]];
  });
  const headings = [`By ${axis}`, data.unpaired ? "Real, sim." : "Pairs", "Bias", data.unpaired ? "Raw IPD" : "IPD", ""];
  return element("div", { class: "groups" }, tableOf(`${prefix}-${axis}`, headings, rows));
}
