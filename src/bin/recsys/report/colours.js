// Colours the items by their labels or by one attribute.
/* global report, codesOf */
/* exported FACETS, NO_COLOUR, isOrdered, colouredBy, firstFacet */

const PALETTE = ["#4269d0", "#efb118", "#ff725c", "#3ca951", "#a463f2", "#18b0c2", "#ff8ab7", "#9c6b4e", "#97bbf5", "#9aa81f"];
/** From low to high, in an order that the colour-blind see too. */
const RAMP = ["#f0c419", "#6cc24a", "#1fa187", "#3b6fb6", "#7a3b9c"];
const NO_COLOUR = "#9498a0";
const FACETS = [report.labels, ...report.attributes].filter((facet) => facet.values.length);

/**
 * @typedef {{name: string, colour: string, places: number[]}} Group
 * @typedef {{facet?: Facet, groups: Group[], others: Group[], colours: string[], meaning: string}} Colouring
 */

/** @param {Facet} facet */
const isQuantity = (facet) => facet !== report.labels && facet.values.every((value) => /^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$/.test(value));

/** @param {Facet} facet */
const isOrdered = (facet) => facet.name === "published" || isQuantity(facet);

/** For each value, the items that have it. @param {Facet} facet */
function holders(facet) {
  const all = facet.values.map((name) => ({ name, places: /** @type {number[]} */ ([]) }));
  for (let place = 0; place < report.items.length; place++) {
    for (const code of codesOf(facet, place)) all[code].places.push(place);
  }
  return all;
}

/** Every value, the commonest first, for which there are colours. @param {Facet} facet @returns {Group[]} */
function byFrequency(facet) {
  const ranked = holders(facet).sort((a, b) => b.places.length - a.places.length || (a.name < b.name ? -1 : 1));
  return ranked.map((group, rank) => ({ ...group, colour: PALETTE[rank] ?? NO_COLOUR }));
}

/** Ranges that hold about as many items each. @param {Facet} facet @returns {Group[]} */
function bands(facet) {
  const byNumber = isQuantity(facet);
  const sorted = holders(facet).sort((a, b) => (byNumber ? Number(a.name) - Number(b.name) : a.name < b.name ? -1 : 1));
  const total = sorted.reduce((sum, { places }) => sum + places.length, 0);
  const parts = RAMP.map(() => /** @type {typeof sorted} */ ([]));
  let below = 0;
  for (const value of sorted) {
    parts[Math.floor((RAMP.length * (below + value.places.length / 2)) / total)].push(value);
    below += value.places.length;
  }
  return parts.flatMap((part, band) => {
    const name = [...new Set([part[0]?.name, part.at(-1)?.name])].join(" to ");
    return part.length ? { name, colour: RAMP[band], places: [...new Set(part.flatMap(({ places }) => places))] } : [];
  });
}

/** @param {Facet | undefined} facet @returns {Colouring} */
function colouredBy(facet) {
  const colours = report.items.map(() => (facet ? NO_COLOUR : PALETTE[0]));
  if (!facet) return { groups: [], others: [], colours, meaning: "The items have no labels or attributes to colour them by." };
  const ordered = isOrdered(facet);
  const groups = ordered ? bands(facet) : byFrequency(facet);
  const others = groups.splice(PALETTE.length).sort((a, b) => (a.name < b.name ? -1 : 1));
  // Of several values the rarest says the most, and it comes last.
  for (const { places, colour } of groups) for (const place of places) colours[place] = colour;
  const meaning = [
    `Each colour is ${ordered ? "a range of values" : facet === report.labels ? "a label" : "a value"}, with its number of items.`,
    others.length && `These are the ${groups.length} most common of ${facet.values.length}, and the menu has the rest.`,
    !ordered && facet.codes.some(Array.isArray) && "An item with several takes the colour of the rarest.",
    "Choose one to list its items.",
  ];
  return { facet, groups, others, colours, meaning: meaning.filter(Boolean).join(" ") };
}

/** The labels, or else an attribute with few enough values for each to have a colour. */
const firstFacet = () =>
  FACETS.find((facet) => facet === report.labels || (facet.values.length > 1 && facet.values.length <= PALETTE.length)) ?? FACETS[0];
