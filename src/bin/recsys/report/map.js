// Draws the items in view as dots, with a few titles over them.
/* global report, byId, html, formatted */
/* exported canvas, scene, view, redraw, show, panBy, zoomBy, glideTo, moveToItem, dotNear */

const MARGIN = 24;
const MOST_TITLES = 12;
const GLIDE_MILLISECONDS = 300;
const DEEPEST_ZOOM = Math.max(8, Math.sqrt(report.items.length));

const canvas = /** @type {HTMLCanvasElement} */ (byId("map"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/** The point of the unit square that is in the middle, and how near it is. */
const view = { x: 0.5, y: 0.5, zoom: 1 };
/** @type {{colours: string[], selected?: number, hovered?: number, marked?: number[]}} */
const scene = { colours: [] };
const size = { width: 0, height: 0 };
/** @typedef {{place: number, x: number, y: number}} Dot */
/** What was last drawn, and so can be clicked. @type {Dot[]} */
let dots = [];
let [nextFrame, nextGlide] = [0, 0];

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** The pixels that the unit square spans. */
const span = () => [size.width, size.height].map((length) => (length - 2 * MARGIN) * view.zoom);

/** @param {number} place @returns {Dot} */
function dotOf(place, [across, down] = span()) {
  const { x, y } = report.items[place];
  return { place, x: size.width / 2 + (x - view.x) * across, y: size.height / 2 + (y - view.y) * down };
}

/** @param {Dot} dot */
const isInView = ({ x, y }) => x >= 0 && y >= 0 && x <= size.width && y <= size.height;

/** The first of them that are in view. Items come in a random order, so that is a fair sample. @param {Iterable<number>} places */
function sampled(places) {
  const [found, pixels] = [/** @type {Dot[]} */ ([]), span()];
  for (const place of places) {
    const dot = dotOf(place, pixels);
    if (isInView(dot) && found.push(dot) === report.drawn) break;
  }
  return found;
}

/** @param {Dot[]} some @param {number} radius @param {number} opacity */
function paint(some, radius, opacity, isRinged = false) {
  pen.globalAlpha = opacity;
  for (const { place, x, y } of some) {
    pen.fillStyle = scene.colours[place];
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    if (isRinged) pen.stroke();
  }
}

/** Puts a title over its dot, and within the map. It gives way to any that is there. @param {Dot[]} some */
function writeTitles(some) {
  const titles = some.map(({ place }) => html("span", place === scene.selected ? { class: "selected" } : {}, report.items[place].title));
  byId("titles").replaceChildren(...titles);
  const taken = some.filter(({ place }) => place === scene.selected).map(({ x, y }) => new DOMRect(x - 8, y - 8, 16, 16));
  titles.map((title) => title.getBoundingClientRect()).forEach(({ width, height }, at) => {
    const { place, x, y } = some[at];
    const left = clamp(x - width / 2, 0, size.width - width);
    const boxes = [y - height - 9, y + 9].map((top) => new DOMRect(left, clamp(top, 0, size.height - height), width, height));
    const isFree = (/** @type {DOMRect} */ box) =>
      taken.every((other) => box.right < other.left || box.left > other.right || box.bottom < other.top || box.top > other.bottom);
    const box = boxes.find(isFree) ?? (place === scene.selected || place === scene.hovered ? boxes[1] : undefined);
    if (!box) return titles[at].remove();
    taken.push(box);
    titles[at].style.translate = `${box.x}px ${box.y}px`;
  });
}

function draw() {
  const { selected, hovered, marked } = scene;
  [canvas.width, canvas.height] = [size.width * devicePixelRatio, size.height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = getComputedStyle(canvas).color;

  const [all, front] = [sampled(report.items.keys()), sampled(marked ?? [])];
  const radius = clamp(0.16 * Math.sqrt((size.width * size.height) / (all.length + 1)), 1.5, 6);
  paint(all, radius, !marked ? 0.85 : selected === undefined ? 0.12 : 0.4);
  const chosen = [hovered, selected].flatMap((place) => (place === undefined ? [] : dotOf(place))).filter(isInView);
  if (selected !== undefined) {
    const from = dotOf(selected);
    pen.beginPath();
    for (const to of (marked ?? []).map((place) => dotOf(place))) {
      pen.moveTo(from.x, from.y);
      pen.lineTo(to.x, to.y);
    }
    pen.stroke();
  }
  const areFew = front.length < 100;
  paint(front, areFew ? radius + 2 : radius, 1, areFew);
  paint(chosen, radius + 4, 1, true);
  dots = [...chosen, ...front, ...all];

  const named = [...chosen.reverse(), ...(marked ? front : all).slice(0, Math.min(MOST_TITLES, size.width / 60))];
  writeTitles(named.filter(({ place }, at) => named.findIndex((dot) => dot.place === place) === at));
  const isSample = all.length === report.drawn && report.drawn < report.items.length;
  byId("sample").textContent = isSample ? `It shows ${formatted(report.drawn)} of the ${formatted(report.total)} items; zoom in for more.` : "";
  canvas.classList.toggle("zoomed", view.zoom > 1);
}

function redraw() {
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(draw);
}

/** Any item can come to the middle once the zoom is 2, and the whole map stays put. @param {typeof view} wanted */
function show({ x, y, zoom }) {
  const room = Math.min(zoom - 1, 1) / 2;
  Object.assign(view, { x: clamp(x, 0.5 - room, 0.5 + room), y: clamp(y, 0.5 - room, 0.5 + room), zoom });
  cancelAnimationFrame(nextGlide);
  redraw();
}

/** Moves the dots by so many pixels. @param {number} right @param {number} down */
function panBy(right, down) {
  const [width, height] = span();
  show({ x: view.x - right / width, y: view.y - down / height, zoom: view.zoom });
}

/** The pixel at `x` and `y` stays where it is. @param {number} factor */
function zoomBy(factor, x = size.width / 2, y = size.height / 2) {
  const zoom = clamp(view.zoom * factor, 1, DEEPEST_ZOOM);
  const growth = zoom / view.zoom - 1;
  view.zoom = zoom;
  panBy((size.width / 2 - x) * growth, (size.height / 2 - y) * growth);
}

/** @param {typeof view} to */
function glideTo(to) {
  if (!dots.length || matchMedia("(prefers-reduced-motion: reduce)").matches) return show(to);
  const [from, start] = [{ ...view }, performance.now()];
  const step = () => {
    const left = Math.max(0, 1 - (performance.now() - start) / GLIDE_MILLISECONDS) ** 2;
    const between = (/** @type {"x" | "y" | "zoom"} */ key) => to[key] + (from[key] - to[key]) * left;
    show({ x: between("x"), y: between("y"), zoom: between("zoom") });
    if (left) nextGlide = requestAnimationFrame(step);
  };
  step();
}

/** Centres an item, near enough to see most of the marked ones around it. @param {number} place */
function moveToItem(place) {
  const { x, y } = report.items[place];
  const gaps = (scene.marked ?? []).map((other) => Math.hypot(report.items[other].x - x, report.items[other].y - y));
  const usual = gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 1;
  glideTo({ x, y, zoom: clamp(0.3 / usual, 2, DEEPEST_ZOOM / 4) });
}

/** The place of the nearest item within `reach` pixels. @param {number} reach */
function dotNear(reach, x = size.width / 2, y = size.height / 2) {
  let nearest;
  for (const dot of dots) {
    const distance = Math.hypot(dot.x - x, dot.y - y);
    if (distance < reach) [nearest, reach] = [dot.place, distance];
  }
  return nearest;
}

new ResizeObserver(([{ contentRect }]) => {
  Object.assign(size, { width: contentRect.width, height: contentRect.height });
  draw();
}).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
