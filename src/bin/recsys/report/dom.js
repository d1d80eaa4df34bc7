// The report's data, and helpers to build the page. Users' text only ever becomes text nodes, never markup.
/* exported report, byId, html, svg, quiet */
"use strict";

/**
 * @typedef {{id: string, x: number, y: number, labels: string[], keywords: string[],
 *   neighbours: [string, number][]}} Item
 * @typedef {{system: string, measure: string, value: number | null}} Measured
 * @typedef {{algorithm: string, users?: number, words?: number, seconds?: number, loss?: number[],
 *   read?: Record<string, number>, skipped?: Record<string, number>, settings?: Record<string, unknown>,
 *   blend?: Record<string, Record<string, number>>, warnings?: string[]}} Summary
 * @typedef {Record<string, string | number>} Attributes
 */

/**
 * @type {{model: string, trainedAt: string, summary: Summary, total: number, items: Item[],
 *   titles: Record<string, string | null>, quality: Measured[] | string}}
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
