// The heading, and the panels below the map.
/* global report, byId, html, svg, quiet, formatted, counted, itemLink, itemList, MEASURES, systemOf, figuresOf, isOrdered */

/** @type {Record<string, string>} */
const SIGNALS = {
  vectors: "closeness on the map",
  words: "shared words",
  attributes: "shared attributes",
  behaviour: "chosen by the same people",
  graph: "chosen by people with like tastes",
  low_rank: "broad patterns of taste",
  transitions: "opened one after the other",
  baskets: "in the same order or visit",
  repeats: "what the user comes back to",
  popularity: "chosen by many",
  trends: "chosen lately, or new",
  sequence: "the order of a long history",
  impressions: "taken when it is shown",
  user_attributes: "chosen by people with like attributes",
  embeddings: "closeness of your own vectors",
};

/** @typedef {{name: string, value: number, text: string, isOurs: boolean, range?: number[]}} Bar */

/** @param {string} title @param {string} remark @param {Bar[]} bars */
function barChart(title, remark, bars) {
  const longest = Math.max(...bars.flatMap(({ value, range = [] }) => [Math.abs(value), ...range])) || 1;
  const share = (/** @type {number} */ value) => `${(100 * Math.abs(value)) / longest}%`;
  const rows = bars.flatMap(({ name, value, text, isOurs, range }) => {
    const track = html("div", { class: "track" }, html("div", { class: isOurs ? "bar ours" : "bar", style: `width: ${share(value)}` }));
    if (range) {
      const label = `95% interval: ${range.map((end) => end.toFixed(3)).join(" to ")}`;
      const style = `left: ${share(range[0])}; width: ${share(range[1] - range[0])}`;
      track.append(html("div", { class: "range", style, role: "img", title: label }));
    }
    return [html("span", {}, name), track, html("span", {}, text)];
  });
  return html("div", {}, html("h3", {}, title), quiet(remark), html("div", { class: "bars" }, ...rows));
}

/** @param {string[]} header @param {string[][]} rows */
function table(header, rows) {
  /** @type {(tag: string, cells: string[]) => HTMLElement} */
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  return html("table", {}, row("th", header), ...rows.map((cells) => row("td", cells)));
}

function experimentsPanel() {
  return report.experiments.flatMap((experiment) => {
    if (typeof experiment === "string") return [html("p", { class: "warning" }, experiment)];
    const { arms, findings, advice } = experiment;
    const rows = findings.map(({ verdict, headline, detail }) => html("li", { class: verdict }, html("strong", {}, headline), detail));
    return [html("h3", {}, arms), html("ul", {}, ...rows), quiet(advice)];
  });
}

function trendingPanel() {
  if (!report.trending.length) return [];
  return [quiet("What people turned to at the end of the data. A visitor who is not logged in gets this list."), itemList(report.trending)];
}

function togetherPanel() {
  const leading = [...new Set([...report.trending, ...report.items.slice(0, 100).keys()])];
  const rows = leading.filter((place) => report.items[place]?.together.length).slice(0, 6).map((place) => {
    const others = report.items[place].together.slice(0, 3).map((other) => html("li", {}, itemLink(other)));
    return html("div", {}, html("h3", {}, itemLink(place)), html("ul", {}, ...others));
  });
  if (!rows.length) return [];
  const meaning =
    "What the model expects to be added once an item is in the basket. It goes by likeness and popularity as well as by orders, " +
    "so some of these pairs may never have shared an order. Open any item for its own list.";
  return [quiet(meaning), html("div", { class: "charts" }, ...rows)];
}

function qualityPanel() {
  if (typeof report.quality === "string") return [];
  const charts = [...new Set([...Object.keys(MEASURES), ...report.quality.figures.map((row) => row.measure)])].flatMap((measure) => {
    const bars = figuresOf(measure).map((figure) => {
      const { system, value, value_low, value_high } = figure;
      return { name: systemOf(figure), value, text: value.toFixed(3), isOurs: system === "recsys", range: [value_low, value_high] };
    });
    const { title = "", meaning = "" } = MEASURES[measure] ?? {};
    return bars.length ? barChart(`${title} (${measure})`, meaning, bars) : [];
  });
  const method =
    "A model with the same options learned from part of the data, and was tested on the rest beside plain methods. " +
    "Except for ratings and revenue, scores go from 0 to 1; compare them with each other, not with 1. A thin line shows how far luck may have moved a score (95%).";
  return [quiet(method), html("div", { class: "charts" }, ...charts)];
}

function eventsPanel() {
  const { kinds = {}, goal = [] } = report.summary.settings ?? {};
  const role = (/** @type {string} */ kind) =>
    goal.includes(kind) ? "what lists aim for" : kinds[kind] > 0 ? "for the item" : kinds[kind] < 0 ? "against the item" : "only as seen";
  const rows = Object.entries(kinds).map(([kind, weight]) => [kind || "(no kind)", weight.toFixed(2), role(kind)]);
  return Object.keys(kinds).some(Boolean) ? [html("h3", {}, "Kinds of event"), table(["kind", "weight", "counts as"], rows)] : [];
}

function attributesPanel() {
  const rows = report.attributes.map((facet) => {
    const type = facet.name === "published" ? "a time" : isOrdered(facet) ? "a quantity" : "a category";
    return [facet.name, formatted(facet.codes.filter((codes) => codes !== null).length), formatted(facet.values.length), type];
  });
  return rows.length ? [html("h3", {}, "Attributes"), table(["name", "items", "values", "is"], rows)] : [];
}

function curvePanel() {
  const loss = report.summary.loss ?? [];
  if (!loss.length) return [];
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
    { viewBox: "0 0 360 195", role: "img", "aria-label": "The error in each pass" },
    svg("path", { d: `M${left} ${top}V${bottom}H${right}` }),
    svg("polyline", { points: line.join(" ") }),
    svg("circle", { cx, cy, r: 3 }),
    label(left - 6, top + 4, "end", high.toPrecision(3)),
    label(left - 6, bottom, "end", low.toPrecision(3)),
    label(left, bottom + 18, "start", "pass 1"),
    label(right, bottom + 18, "end", String(loss.length)),
  );
  return [quiet("The error in each pass over the data. It should fall, then level out."), chart];
}

function blendPanel() {
  const blends = Object.entries(report.summary.blend ?? {}).filter(([, weights]) => Object.keys(weights).length);
  const charts = blends.map(([list, weights]) => {
    const shares = Object.entries(weights).filter(([, value]) => Math.abs(value) >= 0.005).sort((a, b) => b[1] - a[1]);
    return barChart(list.replaceAll("_", " "), "", shares.map(([name, value]) => ({ name, value, text: `${Math.round(100 * value)}%`, isOurs: true })));
  });
  if (!charts.length) return [];
  const used = Object.keys(SIGNALS).filter((name) => blends.some(([, weights]) => name in weights));
  const key = html("dl", {}, ...used.map((name) => html("div", {}, html("dt", {}, name), html("dd", {}, SIGNALS[name]))));
  return [quiet("Each list weighs several kinds of evidence, called signals."), key, html("div", { class: "charts" }, ...charts)];
}

function inputPanel() {
  const { read = {}, skipped = {}, warnings = [], settings = {} } = report.summary;
  const counts = Object.keys(read).filter((input) => read[input] || skipped[input]).map((input) => [input, formatted(read[input]), formatted(skipped[input])]);
  const chosen = Object.entries(settings).map(([name, value]) => [name, typeof value === "string" ? value : JSON.stringify(value)]);
  return [
    table(["rows of", "read", "skipped"], counts),
    quiet("A row is skipped when it lacks a value that it needs."),
    ...warnings.map((warning) => html("p", { class: "warning" }, warning)),
    ...eventsPanel(),
    ...attributesPanel(),
    html("details", {}, html("summary", {}, "Settings"), table(["option", "value"], chosen)),
  ];
}

function drawPanels() {
  const { algorithm, users = 0, seconds = 0 } = report.summary;
  byId("heading").textContent = `sqlite-recsys report: ${report.model}`;
  const sizes = `${counted(report.total, "item")} and ${counted(users, "user")}`;
  byId("facts").append(`${sizes} · trained in ${seconds.toFixed(1)} s (${algorithm}) at ${report.trainedAt}`);
  const panels = {
    experiments: experimentsPanel,
    trending: trendingPanel,
    together: togetherPanel,
    quality: qualityPanel,
    input: inputPanel,
    curve: curvePanel,
    blend: blendPanel,
  };
  for (const [id, panel] of Object.entries(panels)) {
    const content = panel();
    if (content.length) byId(id).append(...content);
    else byId(id).remove();
  }
}

drawPanels();
