// The map of items, with its legend, its search box and the panel for one item.
/* global report, byId, html, svg, quiet */

const PALETTE = ["#4269d0", "#efb118", "#ff725c", "#3ca951", "#a463f2", "#18b0c2", "#ff8ab7", "#9c6b4e", "#97bbf5", "#9aa81f"];
const UNLABELLED = "#9498a0";
const [WIDTH, HEIGHT, MARGIN] = [1000, 600, 30];
const MOST_MATCHES = 14;

const map = /** @type {SVGSVGElement} */ (document.querySelector("svg#map"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const overlay = svg("g", {});
const view = { x: 0, y: 0, scale: 1 };

/** @param {string} id */
const titleOf = (id) => report.titles[id] ?? id;

/** Ignores case and accents. @param {string} text */
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

/** The labels that get a colour, the most common first. */
const coloured = (() => {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const label of report.items.flatMap((item) => item.labels)) counts.set(label, (counts.get(label) ?? 0) + 1);
  const ranked = [...counts].sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]));
  return ranked.slice(0, PALETTE.length).map(([label]) => label);
})();

const points = report.items.map((item) => {
  const [x, y] = [MARGIN + item.x * (WIDTH - 2 * MARGIN), MARGIN + item.y * (HEIGHT - 2 * MARGIN)];
  // Of several labels, the rarest says the most.
  const fill = PALETTE[Math.max(-1, ...item.labels.map((label) => coloured.indexOf(label)))] ?? UNLABELLED;
  const title = titleOf(item.id);
  const circle = svg("circle", { cx: x, cy: y, r: 4, fill, "data-id": item.id }, svg("title", {}, title));
  return { item, x, y, title, circle, words: folded([title, item.id, ...item.keywords, ...item.labels].join(" ")) };
});
const pointOf = new Map(points.map((point) => [point.item.id, point]));
/** @typedef {(typeof points)[number]} Point */

/** Clears the marks, and fades every point that is not `wanted`. @param {(point: Point) => boolean} wanted */
function highlight(wanted) {
  overlay.replaceChildren();
  for (const point of points) point.circle.setAttribute("class", wanted(point) ? "" : "faded");
  for (const button of byId("legend").querySelectorAll("button")) button.setAttribute("aria-pressed", "false");
}

/** A line of a list, which leads to the item if that is on the map. @param {string} id @param {string} remark */
function entry(id, remark) {
  const point = pointOf.get(id);
  const name = html(point ? "button" : "span", {}, titleOf(id));
  if (point) name.addEventListener("click", () => select(point));
  return html("li", {}, name, html("span", { class: "quiet" }, remark));
}

/** @param {Point} point */
function select(point) {
  const { item, x, y, title } = point;
  highlight(() => true);
  for (const near of item.neighbours.flatMap(([id]) => pointOf.get(id) ?? [])) {
    near.circle.setAttribute("class", "marked");
    overlay.append(svg("line", { x1: x, y1: y, x2: near.x, y2: near.y }));
  }
  point.circle.setAttribute("class", "marked");
  const anchor = x < WIDTH / 4 ? "start" : x > (3 * WIDTH) / 4 ? "end" : "middle";
  overlay.append(svg("text", { x, y, dy: "-0.9em", "text-anchor": anchor }, title.slice(0, 60)));

  const keywords = item.keywords.map((word) => html("span", { class: "chip" }, word));
  byId("detail").replaceChildren(
    html("h2", {}, title),
    quiet([item.id, ...item.labels].join(" · ")),
    ...(keywords.length ? [html("h3", {}, "Keywords"), html("div", {}, ...keywords)] : []),
    html("h3", {}, "Related items"),
    html("ol", {}, ...item.neighbours.map(([id, score]) => entry(id, score.toFixed(2)))),
  );
}

/** @param {Point[]} matches */
function list(matches) {
  const wanted = new Set(matches);
  highlight((point) => wanted.has(point));
  const more = matches.length > MOST_MATCHES ? `; here are the first ${MOST_MATCHES}` : "";
  byId("detail").replaceChildren(
    quiet(`${matches.length.toLocaleString("en")} on the map${more}`),
    html("ol", {}, ...matches.slice(0, MOST_MATCHES).map(({ item }) => entry(item.id, ""))),
  );
}

function showAll() {
  highlight(() => true);
  byId("detail").replaceChildren(quiet("Click a point, or search, to see an item's keywords and related items."));
}

function enableSearch() {
  search.addEventListener("input", () => {
    const terms = folded(search.value).split(/\s+/).filter(Boolean);
    if (!terms.length) return showAll();
    /** @type {(text: string) => boolean} */
    const holdsAll = (text) => terms.every((term) => text.includes(term));
    const matches = points.filter((point) => holdsAll(point.words));
    const byTitle = new Set(matches.filter((point) => holdsAll(folded(point.title))));
    list([...byTitle, ...matches.filter((point) => !byTitle.has(point))]);
  });
  search.addEventListener("keydown", (event) => {
    if (event.key === "Enter") byId("detail").querySelector("button")?.click();
  });
}

function drawLegend() {
  /** @param {string} colour */
  const swatch = (colour) => html("span", { class: "swatch", style: `background: ${colour}` });
  coloured.forEach((label, index) => {
    const button = html("button", {}, swatch(PALETTE[index]), label);
    button.addEventListener("click", () => {
      if (button.getAttribute("aria-pressed") === "true") return showAll();
      list(points.filter(({ item }) => item.labels.includes(label)));
      button.setAttribute("aria-pressed", "true");
    });
    byId("legend").append(button);
  });
  if (coloured.length && points.some(({ circle }) => circle.getAttribute("fill") === UNLABELLED)) {
    byId("legend").append(html("span", {}, swatch(UNLABELLED), "other or none"));
  }
}

/** Shows the part of the map that starts at `x` and `y`, as near as fits. @param {number} x @param {number} y */
function moveView(x, y) {
  view.x = Math.min(Math.max(x, 0), WIDTH * (1 - view.scale));
  view.y = Math.min(Math.max(y, 0), HEIGHT * (1 - view.scale));
  map.setAttribute("viewBox", `${view.x} ${view.y} ${WIDTH * view.scale} ${HEIGHT * view.scale}`);
  map.style.setProperty("--scale", String(view.scale));
}

function enableZoom() {
  map.addEventListener("wheel", (event) => {
    const before = view.scale;
    view.scale = Math.min(1, Math.max(0.03, before * (event.deltaY < 0 ? 0.85 : 1 / 0.85)));
    // With nothing left to zoom out, the wheel scrolls the page.
    if (view.scale === 1 && before === 1) return;
    event.preventDefault();
    const box = map.getBoundingClientRect();
    const shift = (WIDTH * (before - view.scale)) / box.width;
    moveView(view.x + shift * (event.clientX - box.left), view.y + shift * (event.clientY - box.top));
  });
  map.addEventListener("pointermove", (event) => {
    const perPixel = (WIDTH * view.scale) / map.clientWidth;
    if (event.buttons === 1) moveView(view.x - perPixel * event.movementX, view.y - perPixel * event.movementY);
  });
}

function drawMap() {
  map.style.setProperty("--radius", `${Math.min(7, Math.max(2.5, 160 / Math.sqrt(points.length)))}px`);
  for (const point of points) point.circle.addEventListener("click", () => select(point));
  map.append(...points.map((point) => point.circle), overlay);
  moveView(0, 0);
  const [shown, total] = [points.length, report.total].map((count) => count.toLocaleString("en"));
  const sample = shown === total ? "" : `A sample of ${shown} of the ${total} items; related items come from all of them. `;
  byId("map-note").append(`${sample}Items with like vectors lie close together. Scroll to zoom, and drag to move.`);
}

drawMap();
drawLegend();
enableSearch();
enableZoom();
showAll();
