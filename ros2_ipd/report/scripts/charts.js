// The charts, of the selected rocks and of each check's evidence.
const COLOURS = { real: "#1f5fa8", sim: "#d9730d", gap: "#7a5bb5", muted: "#6b7280", fail: "#c2410c" };
const MOST_POINTS = 500, MOST_STRETCHES = 40, CURVE_POINTS = 200;
const LOOK_NAMES = { correlation: "Correlation of the patches", stops: "Brightness, in stops", contrast: "Contrast, in stops",
                     blur: "Blur, in pixels", real_noise: "Real noise", sim_noise: "Simulated noise" };

// Plotly reads tags in its labels.
const literal = (text) => String(text).replace(/[&<>%]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const thinned = (items, most) => (items.length <= most ? items : Array.from({ length: most }, (_, k) => items[Math.floor((k * items.length) / most)]));

function plot(node, traces, x, y, onPoint, more = {}) {
  const axis = (own) => ({ fixedrange: true, automargin: true, zeroline: false, ...own, title: { text: own.title } });
  const layout = { margin: { l: 50, r: 10, t: 28, b: 42 }, font: { family: "system-ui, sans-serif" }, hovermode: "closest",
                   legend: { orientation: "h", y: 1, yanchor: "bottom" }, xaxis: axis(x), yaxis: axis(y), ...more };
  Plotly.react(node, traces, layout, { displayModeBar: false, responsive: true });
  node.removeAllListeners("plotly_click");
  if (onPoint) node.on("plotly_click", ({ points }) => points[0].customdata != null && onPoint(points[0].customdata));
}

function plotCurves(node, curves) {
  const traces = curves.map(([name, side, shares, style]) => {
    const places = thinned([...shares.keys()], CURVE_POINTS);
    return { name, x: places.map((k) => k / (shares.length - 1)), y: places.map((k) => shares[k]), mode: "lines",
             line: { color: COLOURS[side], dash: style === "dot" ? "dot" : "solid" }, hoverinfo: "skip",
             fill: style === "fill" ? "tonexty" : "none", fillcolor: "#7a5bb540" };
  });
  plot(node, traces, { title: "IoU", range: [0, 1] }, { title: "Share of rocks at or below", range: [0, 1.02] });
}

function plotScores(node, selection) {
  const scores = scoresOf(selection);
  plotCurves(node, [["Real", "real", scores.cdf("real")], ["Simulated", "sim", scores.cdf("sim"), "fill"]]);
}

// Without twins, each rock's score stands against its size.
function plotRocks(node, { sheet, scored }) {
  const rocks = thinned(scored, MOST_POINTS), range = [-0.03, 1.03];
  const points = (own, colour, x, y, name) => ({ name, x: own.map(x), y: own.map(y), customdata: own, mode: "markers",
    marker: { color: colour, opacity: 0.55, size: 7 }, hovertemplate: "%{x:.2f}, %{y:.2f}<extra></extra>" });
  const score = (side) => (rock) => scoreOf(sheet, rock, side);
  if (data.unpaired) {
    const traces = SIDES.map((side) => points(thinned(scored.filter((rock) => ownSide(sheet, rock) === side), MOST_POINTS / 2),
                                              COLOURS[side], (rock) => pixelsOf(sheet, rock), score(side), SIDE_NAMES[side]));
    return plot(node, traces, { title: "Size, in pixels", type: "log", dtick: "D2" }, { title: "IoU", range }, showRock);
  }
  const shapes = [{ type: "line", x0: 0, y0: 0, x1: 1, y1: 1, line: { color: COLOURS.muted, dash: "dash", width: 1 } }];
  plot(node, [points(rocks, COLOURS.gap, score("real"), score("sim"))], { title: "Real IoU", range },
       { title: "Simulated IoU", range }, showRock, { shapes });
}

// Each stream's frames in at most MOST_STRETCHES runs. Without twins, each side is a series of its own.
function stretchesOf({ sheet, frames }) {
  return sheet.streams.flatMap((stream) => (data.unpaired ? SIDES : ["real"]).map((side) => {
    const own = frames.filter((frame) => frame.counted && frame.stream === stream && frame.sides[0] === side);
    const length = Math.ceil(own.length / MOST_STRETCHES), parts = [];
    for (let start = 0; start < own.length; start += length) parts.push(own.slice(start, start + length));
    const name = [sheet.streams.length > 1 && `Stream ${stream}`, data.unpaired && SIDE_NAMES[side]].filter(Boolean).join(", ");
    return { stream, side, name, parts };
  }));
}

// `measures` are pairs of a name and a function of a stretch's frames.
function plotByFrame(node, selection, title, measures) {
  const { sheet } = selection, series = stretchesOf(selection);
  const label = (part) => literal(part.length > 1 ? `${part[0].name} …` : part[0].name);
  const isNamed = !sheet.timed && series.length === 1;
  const traces = series.flatMap(({ stream, side, name, parts }) => measures.map(([measure, of, colour]) => ({
    name: [name, measure].filter(Boolean).join(": "), type: sheet.timed ? "scatter" : "bar", ...(sheet.timed && { mode: "lines+markers" }),
    x: parts.map((part) => (isNamed ? label(part) : part[0].place)), y: parts.map((part) => of(part, side)),
    hovertext: parts.map(label), hovertemplate: "%{hovertext}: %{y:.3g}<extra></extra>",
    marker: sheet.streams.length > 1 ? {} : { color: COLOURS[colour ?? (data.unpaired ? side : "gap")] },
    customdata: parts.map((part) => ({ from: part[0].place, to: part.at(-1).place, stream: sheet.streams.length > 1 ? stream : "" })),
  })));
  const x = isNamed ? { title: "", type: "category", ticklabeloverflow: "allow" } : { title: sheet.timed ? "Seconds" : "Frames, in the order of their names", type: "linear" };
  plot(node, traces, x, { title, rangemode: "tozero" }, (range) => (go({ ...range, frame: "", rock: "", page: null }), reveal()));
}

function plotCourse(node, selection) {
  const { sheet, kept } = selection;
  const scoresIn = (frames) => {
    const scores = new Scores();
    for (const { first, rocks } of frames)
      for (let rock = first; rock < first + rocks; rock++)
        if (kept[rock] && isScored(sheet, rock)) scores.add(sheet.rocks.real[rock], sheet.rocks.sim[rock]);
    return scores;
  };
  const mean = (frames, side) => { const s = scoresIn(frames); return s[`${side}Sum`] / s[`${side}s`] / data.scoreSteps; };
  plotByFrame(node, selection, data.unpaired ? "Mean IoU" : "IPD", [["", data.unpaired ? mean : (frames) => scoresIn(frames).ipd]]);
}

function countOf(sheet, frame, kinds) {
  const { kind, counts } = sheet.rocks;
  return rocksIn(frame).filter((rock) => kinds.includes(kind[rock]) && (counts[rock] || data.unpaired || !frame.transform)).length;
}

function plotCounts(node, selection, title, real, sim) {
  const perFrame = (kinds) => (frames) => {
    const seen = frames.filter((frame) => !isLost(frame));
    return seen.reduce((sum, frame) => sum + countOf(selection.sheet, frame, kinds), 0) / seen.length;
  };
  const measures = data.unpaired ? [["", perFrame([real, sim])]] : [["Real", perFrame([real]), "real"], ["Simulated", perFrame([sim]), "sim"]];
  plotByFrame(node, selection, title, measures);
}

function median(values) {
  const known = values.filter((value) => value != null).sort((a, b) => a - b);
  return (known[(known.length - 1) >> 1] + known[known.length >> 1]) / 2;
}

const EVIDENCE = {
  scores(node, all) {
    const { real, sim, sim_weighted } = all.sheet.distributions;
    if (!real) return plotScores(node, all);
    plotCurves(node, [["Real", "real", real], ["Simulated, in the real contexts", "sim", sim_weighted, "fill"], ["As it is", "sim", sim, "dot"]]);
  },
  rocks: plotRocks,
  stretches: plotCourse,
  classes: (node, all) => node.replaceChildren(groupTable(all, "class", "evidence")),
  coverage: (node, all) => (data.unpaired ? plotRocks(node, all) : plotCounts(node, all, "Rocks with no twin, a frame", KIND.realOnly, KIND.simOnly)),
  false_detections: (node, all) => plotCounts(node, all, "False detections a frame", KIND.falseReal, KIND.falseSim),
  look(node, all) {
    const parts = data.unpaired ? SIDES : ["real"];
    const rows = data.looks.map((name, k) => [LOOK_NAMES[name], ...parts.map((side) =>
      fixed(median(all.frames.filter((frame) => frame.sides[0] === side).map((frame) => frame.look[k])), 2))]);
    const headings = data.unpaired ? ["The median frame", "Real", "Simulated"] : ["The median frame, simulated against real", ""];
    const worst = framesInOrder(all, "look").find((frame) => frame.jpegs);
    node.replaceChildren(tableOf(null, headings, rows), element("div", { class: "two-up" }, (worst?.sides ?? []).map((side) =>
      element("svg", { viewBox: `0 0 ${sizeOf(worst, side).join(" ")}`, role: "img", "aria-label": SIDE_NAMES[side] }, pictureOf(worst, side)))));
  },
};

function plotHistory(node) {
  const runs = data.history.filter((run) => run.ipd != null).sort((a, b) => String(a.date).localeCompare(String(b.date)));
  const reach = (end) => runs.map((run) => Math.abs((run.ipd_interval?.[end] ?? run.ipd) - run.ipd));
  const ticktext = runs.map((run) => `${literal(run.tag ?? run.run)}<br>${literal(run.date?.slice(0, 16).replace("T", " ") ?? "")}`);
  const trace = { x: [...runs.keys()], y: runs.map((run) => run.ipd), mode: "markers",
                  marker: { color: runs.map((run) => (run.is_ranked ? COLOURS.gap : COLOURS.fail)), size: 11,
                            symbol: runs.map((run) => (run.is_ranked ? "circle" : "x")) },
                  error_y: { array: reach(1), arrayminus: reach(0), color: COLOURS.gap }, hoverinfo: "y",
                  customdata: runs.map((run) => data.history.indexOf(run)) };
  plot(node, [trace], { title: "", tickvals: trace.x, ticktext }, { title: "IPD", rangemode: "tozero" }, (sheet) => go({ sheet }));
}
