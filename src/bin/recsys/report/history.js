// Back and Forward return to the page as it was left: its zoom, its long list, its scrolling and its focus.
/* global byId, view */
/* exported Visits */

/** @typedef {{view: typeof view, matches: number, facet: number, focus: number, scrollY: number}} Snapshot */

/** All that can have the focus. The same choice draws the same ones, so a place among them finds one again. */
const focusable = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("a, button, input, select, summary, [tabindex]")]);

/** The entries of the browser's history, each of which has a key as its state. */
class Visits {
  /** @type {Map<number, Snapshot>} */
  #left = new Map();
  #current = 0;

  constructor() {
    // The browser would scroll before the lists have their length again.
    history.scrollRestoration = "manual";
    this.arrive();
  }

  /** Call this while the page still shows the entry that is being left. */
  leave() {
    this.#left.set(this.#current, {
      view: { ...view },
      matches: byId("results").querySelectorAll("li").length,
      facet: /** @type {HTMLSelectElement} */ (byId("facet")).selectedIndex,
      focus: focusable().findIndex((element) => element === document.activeElement),
      scrollY,
    });
  }

  /** How the entry that the browser has come to was left, if it is not new. */
  arrive() {
    if (history.state === null) history.replaceState(Math.random(), "");
    this.#current = history.state;
    return this.#left.get(this.#current);
  }

  /** @param {string} address @param {boolean} replaces */
  open(address, replaces) {
    this.leave();
    history[replaces ? "replaceState" : "pushState"]((this.#current = Math.random()), "", address);
  }

  /** Call this once the entry is drawn. @param {Snapshot} snapshot */
  static resume({ focus, scrollY }) {
    focusable()[focus]?.focus({ preventScroll: true });
    scrollTo(0, scrollY);
  }
}
