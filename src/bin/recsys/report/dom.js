// The report's data, and helpers to build the page. Users' text only ever becomes text nodes, never markup.
/* exported report, byId, html, svg, quiet, formatted, counted, codesOf, addressOf, itemLink, itemList */
"use strict";

/**
 * An item goes by its place in `items` and, past their end, in `leftOut`.
 * @typedef {{id: string, title: string, x: number, y: number, keywords: string, related: number[], scores: number[],
 *   together: number[]}} Item
 * @typedef {{name: string, values: string[], codes: (number | number[] | null)[]}} Facet
 * @typedef {{system: string, measure: string, value: number, value_low: number, value_high: number,
 *   paired_low: number | null, paired_high: number | null}} Figure
 * @typedef {{arms: string, findings: {verdict: string, headline: string, detail: string}[], advice: string}} Experiment
 * @typedef {{seesFuture: boolean, figures: Figure[]}} Quality
 * @typedef {{kinds?: Record<string, number>, goal?: string[]} & Record<string, unknown>} Settings
 * @typedef {{algorithm: string, users?: number, seconds?: number, loss?: number[], read?: Record<string, number>,
 *   skipped?: Record<string, number>, settings?: Settings, blend?: Record<string, Record<string, number>>,
 *   warnings?: string[]}} Summary
 * @typedef {Record<string, string | number>} Attributes
 */

/**
 * @type {{model: string, trainedAt: string, summary: Summary, quality: Quality | string, total: number, drawn: number,
 *   items: Item[], leftOut: string[], trending: number[], labels: Facet, attributes: Facet[],
 *   experiments: (Experiment | string)[]}}
 */
const report = JSON.parse(byId("data").textContent ?? "");

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Node | string)[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => HTMLElement} */
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes: Attributes, ...children: (Node | string)[]) => SVGElement} */
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} text */
const quiet = (text) => html("p", { class: "quiet" }, text);

/** @param {number | undefined} count */
const formatted = (count) => (count ?? 0).toLocaleString("en");

/** As in "1 item" and "2 items". @param {number} count @param {string} noun */
const counted = (count, noun) => `${formatted(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The places of an item's values in `facet.values`. @param {Facet} facet @param {number} place */
function codesOf(facet, place) {
  const codes = facet.codes[place] ?? [];
  return typeof codes === "number" ? [codes] : codes;
}

/** @param {Record<string, string>} choice */
const addressOf = (choice) => `#${new URLSearchParams(choice)}`;

/** @param {number} place */
function itemLink(place) {
  const item = report.items[place];
  if (item) return html("a", { href: addressOf({ item: item.id }) }, item.title);
  const note = html("span", { class: "quiet" }, " (not in this report)");
  return html("span", {}, report.leftOut[place - report.items.length], note);
}

/** @param {number[]} places @param {string[]} remarks */
function itemList(places, remarks = []) {
  const rows = places.map((place, at) => html("li", {}, itemLink(place), html("span", { class: "remark" }, remarks[at] ?? "")));
  return html("ol", { class: "items" }, ...rows);
}
