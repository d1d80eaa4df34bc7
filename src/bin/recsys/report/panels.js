// The heading, and the four panels below the map.
/* global report, byId, html, svg, quiet */

/** @type {Record<string, string>} */
const MEASURES = {
  rmse: "Rating error; lower is better",
  ndcg: "Liked items in a user's top ten",
  next_hit: "Next click in the top ten",
  coverage: "Share of items ever listed",
  similar: "Labels shared with related items",
  labels: "Labels predicted from the vectors",
};

/** @param {number | undefined} count */
const formatted = (count) => (count ?? 0).toLocaleString("en");

/**
 * @param {string} title
 * @param {string} remark
 * @param {[string, number][]} values
 * @param {(name: string) => boolean} stressed
 */
function barChart(title, remark, values, stressed) {
  const longest = Math.max(...values.map(([, value]) => Math.abs(value))) || 1;
  const rows = values.flatMap(([name, value]) => [
    html("span", {}, name),
    html("div", { class: stressed(name) ? "bar ours" : "bar", style: `width: ${(100 * Math.abs(value)) / longest}%` }),
    html("span", {}, value.toFixed(3)),
  ]);
  return html("div", {}, html("h3", {}, title), quiet(remark), html("div", { class: "bars" }, ...rows));
}

/** @param {string[]} header @param {string[][]} rows */
function table(header, rows) {
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", header), ...rows.map((cells) => row("td", cells)));
}

function qualityPanel() {
  const { quality } = report;
  if (typeof quality === "string") return [quiet(quality)];
  const charts = [...new Set(quality.map((row) => row.measure))].map((measure) => {
    /** @type {[string, number][]} */
    const values = quality.flatMap((row) => (row.measure === measure && row.value !== null ? [[row.system, row.value]] : []));
    const known = MEASURES[measure.replace(/^new_/, "")] ?? "";
    return barChart(measure, measure.startsWith("new_") ? `${known} (new items)` : known, values, (name) => name === "recsys");
  });
  const method = "A model with the same options was trained on part of the data and tested on the rest.";
  return [quiet(`${method} "vectors" is that one signal alone, and the others are plain baselines.`), html("div", { class: "charts" }, ...charts)];
}

function curvePanel() {
  const loss = report.summary.loss ?? [];
  if (!loss.length) return [quiet(`${report.summary.algorithm} does not train in epochs, so it has no curve.`)];
  const [left, right, top, bottom] = [48, 350, 10, 170];
  const [low, high] = [Math.min(...loss), Math.max(...loss)];
  const line = loss.map((value, epoch) => [
    left + ((right - left) * epoch) / Math.max(1, loss.length - 1),
    top + ((bottom - top) * (high - value)) / (high - low || 1),
  ]);
  /** @type {(x: number, y: number, anchor: string, text: string) => SVGElement} */
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const [cx, cy] = line[line.length - 1];
  const chart = svg(
    "svg",
    { viewBox: "0 0 360 195", role: "img", "aria-label": "Loss by epoch" },
    svg("path", { d: `M${left} ${top}V${bottom}H${right}` }),
    svg("polyline", { points: line.join(" ") }),
    svg("circle", { cx, cy, r: 3 }),
    label(left - 6, top + 4, "end", high.toPrecision(3)),
    label(left - 6, bottom, "end", low.toPrecision(3)),
    label(left, bottom + 18, "start", "epoch 1"),
    label(right, bottom + 18, "end", String(loss.length)),
  );
  return [quiet("Mean loss; it should fall, then level out."), chart];
}

function blendPanel() {
  const blends = Object.entries(report.summary.blend ?? {}).filter(([, weights]) => Object.keys(weights).length);
  if (!blends.length) return [quiet("This model blends no signals.")];
  const charts = blends.map(([question, weights]) => barChart(question, "", Object.entries(weights), () => true));
  return [quiet("How much each signal counts in each kind of answer."), html("div", { class: "charts" }, ...charts)];
}

function inputPanel() {
  const { read = {}, skipped = {}, warnings = [], settings = {} } = report.summary;
  const counts = Object.keys(read).map((input) => [input, formatted(read[input]), formatted(skipped[input])]);
  const chosen = Object.entries(settings).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  return [
    table(["rows of", "read", "skipped"], counts),
    quiet("A row is skipped when it lacks a value that it needs."),
    ...warnings.map((warning) => html("p", { class: "warning" }, warning)),
    html("details", {}, html("summary", {}, "Settings"), table(["option", "value"], chosen)),
  ];
}

function drawPanels() {
  const { algorithm, users, words, seconds = 0 } = report.summary;
  document.title = byId("heading").textContent = `sqlite-recsys report: ${report.model}`;
  const sizes = `${formatted(report.total)} items, ${formatted(users)} users and ${formatted(words)} words`;
  byId("facts").append(`${sizes} · ${algorithm}, trained in ${seconds.toFixed(1)} s at ${report.trainedAt}`);
  byId("quality").append(...qualityPanel());
  byId("curve").append(...curvePanel());
  byId("blend").append(...blendPanel());
  byId("input").append(...inputPanel());
}

drawPanels();
