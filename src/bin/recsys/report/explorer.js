// Search results, the legend and the open item. The address says which to show, so Back and a shared link work.
/* global report, byId, html, quiet, formatted, counted, codesOf, addressOf, itemList, matching */
/* global FACETS, NO_COLOUR, colouredBy, firstFacet, scene, redraw, show, moveToItem, enableGestures, showWholeMap, Visits */

const FIRST_MATCHES = 12;
const MORE_MATCHES = 50;
/** In pixels, below the heading of what was chosen. */
const ROOM_FOR_LISTS = 360;

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const facetMenu = /** @type {HTMLSelectElement} */ (byId("facet"));
/** @type {Colouring} */
let colouring;
const visits = new Visits();

const choice = () => new URLSearchParams(location.hash.slice(1));

const pastTheLimit = () =>
  report.total > report.items.length
    ? [html("p", { class: "warning" }, `This report holds ${formatted(report.items.length)} of the ${formatted(report.total)} items. The others cannot be found or opened here; "recsys search" and "recsys similar" reach them all.`)]
    : [];

/** @param {string} colour */
const swatch = (colour) => html("span", { class: "swatch", style: `background: ${colour}` });

/** Lists the items with that value, or without one no longer. @param {string} [value] */
const chooseValue = (value) => go(value ? { by: colouring.facet?.name ?? "", value } : {});

/** For the values that have no colour. */
function othersMenu() {
  const menu = document.createElement("select");
  menu.ariaLabel = "The other values";
  menu.add(new Option(`${formatted(colouring.others.length)} more…`, ""));
  for (const { name, places } of colouring.others) menu.add(new Option(`${name} (${formatted(places.length)})`, name));
  menu.addEventListener("change", () => chooseValue(menu.value));
  return menu;
}

/** @param {Facet | undefined} facet */
function colourBy(facet) {
  colouring = colouredBy(facet);
  scene.colours = colouring.colours;
  facetMenu.selectedIndex = facet ? FACETS.indexOf(facet) : -1;
  const keys = colouring.groups.map(({ name, colour, places }) => {
    const button = html("button", {}, swatch(colour), name, html("span", { class: "quiet" }, ` (${formatted(places.length)})`));
    button.addEventListener("click", () => chooseValue(button.ariaPressed === "true" ? undefined : name));
    return button;
  });
  const rest = scene.colours.includes(NO_COLOUR) ? [html("span", {}, swatch(NO_COLOUR), "other or none")] : [];
  byId("legend").replaceChildren(...keys, ...rest, ...(colouring.others.length ? [othersMenu()] : []));
  byId("legend-note").textContent = colouring.meaning;
}

/** @param {number[]} places @param {string} what */
function showMatches(places, what, length = FIRST_MATCHES) {
  const list = itemList(places.slice(0, length), places.slice(0, length).map((place) => idOf(report.items[place])));
  const more = html("button", { class: "more" }, `${formatted(places.length - length)} more`);
  more.addEventListener("click", () => {
    showMatches(places, what, length + MORE_MATCHES);
    byId("results").querySelectorAll("a")[length].focus();
  });
  scene.marked = places;
  byId("status").textContent = `${places.length ? counted(places.length, "item") : "No item"} ${what}`;
  byId("results").replaceChildren(list, ...(places.length > length ? [more] : []), ...pastTheLimit());
}

/** Tells equal titles apart, if it is short enough to stand beside one. @param {Item} item */
const idOf = ({ id, title }) => (id !== title && id.length <= 12 ? id : "");

/** @param {string} title @param {string} meaning @param {HTMLElement} body */
const part = (title, meaning, body) => (body.childElementCount ? [html("h3", {}, title, html("span", { class: "quiet" }, ` ${meaning}`)), body] : []);

/** @param {number} place */
function showItem(place) {
  const { id, title, keywords, related, scores, together } = report.items[place];
  const facts = [["id", id], ...FACETS.map((facet) => [facet.name, codesOf(facet, place).map((code) => facet.values[code]).join(", ")])];
  const chips = keywords.split(" ").filter(Boolean).map((word) => html("span", { class: "chip" }, word));
  const lists = [
    part("Related items", "and how alike they are", itemList(related, scores.map((score) => score.toFixed(2)))),
    part("To offer with it", "in a basket; some may never have shared an order with it yet", itemList(together)),
  ];
  byId("detail").replaceChildren(
    html("h2", { tabindex: -1 }, title),
    html("dl", {}, ...facts.flatMap(([name, value]) => (value ? html("div", {}, html("dt", {}, name), html("dd", {}, value)) : []))),
    ...part("Keywords", "", html("div", {}, ...chips)),
    ...lists.flat(),
    ...(related.length ? [] : [quiet("Nothing is related to this item.")]),
  );
  Object.assign(scene, { selected: place, marked: related.filter((other) => other < report.items.length) });
  moveToItem(place);
}

/** Shows what the address asks for, with so many rows of a list of matches. */
function showChoice(length = FIRST_MATCHES) {
  const [id, query, by, value] = ["item", "search", "by", "value"].map((name) => choice().get(name));
  const facet = FACETS.find(({ name }) => name === by);
  if (facet && facet !== colouring.facet) colourBy(facet);
  const group = facet && [...colouring.groups, ...colouring.others].find(({ name }) => name === value);
  byId("legend").querySelectorAll("button").forEach((button, at) => (button.ariaPressed = String(colouring.groups[at] === group)));
  byId("legend").querySelectorAll("select").forEach((menu) => (menu.selectedIndex = 1 + colouring.others.findIndex((other) => other === group)));
  scene.colours = group ? colouring.colours.slice() : colouring.colours;
  // An item with several values shows the one that was chosen.
  for (const place of group?.places ?? []) scene.colours[place] = group?.colour ?? NO_COLOUR;
  for (const name of ["status", "results", "detail"]) byId(name).replaceChildren();
  Object.assign(scene, { selected: undefined, marked: undefined });
  if (searchBox.value !== (query ?? "")) searchBox.value = query ?? "";

  const place = id === null ? -1 : report.items.findIndex((item) => item.id === id);
  document.title = `${place < 0 ? "" : `${report.items[place].title} · `}sqlite-recsys report: ${report.model}`;
  if (place >= 0) return showItem(place);
  if (id !== null) showMatches([], `in this report has the id "${id}"`);
  else if (query?.trim()) showMatches(matching(query), "found", length);
  else if (group) showMatches(group.places, `with ${by} ${value}`, length);
  else {
    const invitation = quiet("Search, or choose a dot, to see what the model offers beside an item.");
    const examples = itemList([...report.items.keys()].slice(-8));
    byId("detail").append(invitation, ...pastTheLimit(), ...part("Some items to try", "", examples));
  }
  showWholeMap();
}

/** Brings what was chosen into sight, and the keyboard with it. */
function reveal() {
  const heading = byId("detail").querySelector("h2");
  const target = heading ?? (choice().size ? byId("status") : undefined);
  if (!target) return;
  const { top, bottom } = target.getBoundingClientRect();
  if (top < 0 || bottom + ROOM_FOR_LISTS > innerHeight) byId("explorer").scrollIntoView();
  // Keys that move the map or choose a colour should go on doing so.
  if (!document.activeElement?.matches("#map, #legend *")) heading?.focus({ preventScroll: true });
}

/** @param {Record<string, string>} next */
function go(next, replaces = false) {
  if (addressOf(next) !== (location.hash || "#")) visits.open(addressOf(next), replaces);
  showChoice();
  if (!("search" in next)) reveal();
}

/** Follows Back, Forward, or an address that was typed. */
function travel() {
  visits.leave();
  const snapshot = visits.arrive();
  if (snapshot && FACETS[snapshot.facet] !== colouring.facet) colourBy(FACETS[snapshot.facet]);
  showChoice(snapshot?.matches);
  if (!snapshot) return reveal();
  show(snapshot.view);
  Visits.resume(snapshot);
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target;
  // With a key held down, a link opens elsewhere.
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  // Not every browser gives a link the focus for a click, and Back should lead to it.
  if (event.isTrusted) link.focus({ preventScroll: true });
  go(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
}

function enableSearch() {
  searchBox.placeholder = `Search ${counted(report.items.length, "item")}`;
  // One search is one step of the history, however many keys it took.
  searchBox.addEventListener("input", () => go({ search: searchBox.value }, choice().has("search")));
  searchBox.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing) byId("results").querySelector("a")?.click();
  });
  byId("finder").addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || event.isComposing) return;
    const stops = /** @type {HTMLElement[]} */ ([...byId("finder").querySelectorAll("input, a, button")]);
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
    event.preventDefault();
  });
}

function startExplorer() {
  facetMenu.append(...FACETS.map(({ name }) => html("option", {}, name)));
  byId("facets").hidden = !FACETS.length;
  facetMenu.addEventListener("change", () => {
    colourBy(FACETS[facetMenu.selectedIndex]);
    if (choice().has("by")) go({});
    redraw();
  });
  enableSearch();
  enableGestures((place) => place !== undefined && go({ item: report.items[place].id }));
  colourBy(firstFacet());
  addEventListener("popstate", travel);
  addEventListener("click", followLink);
  showChoice();
  reveal();
}

startExplorer();
