// What each measure and each system is, in plain words, and how two figures compare.
/* global report */
/* exported MEASURES, systemOf, figuresOf, compared, bestRival */

/** @type {Record<string, {title: string, meaning: string}>} */
const MEASURES = {
  ndcg: { title: "Picks for each user", meaning: "How high a user's top ten puts the new items that they went on to choose." },
  revenue: { title: "What the picks are worth", meaning: "The prices of the new items in a user's top ten that they went on to choose." },
  reorder_ndcg: { title: "The next order or visit", meaning: "How high a top ten puts what the user chose next, repeats included." },
  basket_ndcg: { title: "Completing a basket", meaning: "Given half of an order or visit, how high a top ten puts the other half." },
  page_auc: { title: "Ordering a page", meaning: "How often the item that was taken from a logged page is put above one that was not." },
  next_hit: { title: "The next click", meaning: "How often the item that was opened next is in the top ten." },
  audience_ndcg: { title: "Finding an audience", meaning: "How high an item's top ten users puts those who went on to choose it." },
  rmse: { title: "Predicted ratings", meaning: "How far a predicted rating usually is from the real one. Lower is better." },
  similar: { title: "Related items", meaning: "The share of labels that an item has in common with its related items." },
  labels: { title: "Guessing labels", meaning: "How often an item's labels can be told from what the model learned of it." },
  coverage: { title: "Variety", meaning: "The share of all items that are in somebody's top ten." },
};

/** @type {Record<string, string>} */
const SYSTEMS = {
  recsys: "this model",
  vectors: "its vectors alone",
  trending: "what is popular now",
  popularity: "the all-time favourites",
  habits: "the user's own habits",
  bought_together: "counting shared baskets",
  click_counts: "counting next clicks",
  click_rate: "a plain click rate",
  biases: "user and item averages",
  mean: "the average rating",
  chance: "items at random",
  majority: "the commonest label",
};

/** An audience is a list of users. @type {Record<string, string>} */
const AUDIENCES = { trending: "the most active users lately", popularity: "the most active users ever" };

/** @param {Figure} figure */
const systemOf = ({ system, measure }) => (measure === "audience_ndcg" && AUDIENCES[system]) || (SYSTEMS[system] ?? system);

/** None if every system scored nothing, as when a log of orders has only a stray click or two. @param {string} measure */
function figuresOf(measure) {
  const figures = typeof report.quality === "string" ? [] : report.quality.figures.filter((row) => row.measure === measure);
  return figures.some(({ value }) => value > 0) ? figures : [];
}

/** More is better. @param {Figure} figure */
const merit = (figure) => (figure.measure === "rmse" ? -figure.value : figure.value);

/** The best of the plain methods. @param {string} measure @returns {Figure | undefined} */
const bestRival = (measure) =>
  figuresOf(measure)
    .filter(({ system }) => system !== "recsys" && system !== "vectors")
    .sort((a, b) => merit(b) - merit(a))[0];

/**
 * The model beside a rival. `reach` is half of the lead's 95% interval, from their differences on the same cases.
 * @param {Figure | undefined} rival
 */
function compared(rival) {
  const ours = rival && figuresOf(rival.measure).find(({ system }) => system === "recsys");
  if (!rival || !ours) return undefined;
  const lead = merit(ours) - merit(rival);
  const reach = ((rival.paired_high ?? 0) - (rival.paired_low ?? 0)) / 2;
  // Intervals of no width come from a few answers that happen to agree.
  const isSure = reach > 0 && Math.abs(lead) > reach;
  /** @type {"better" | "worse" | "unclear"} */
  const outcome = !isSure ? "unclear" : lead > 0 ? "better" : "worse";
  return { ours, rival, lead, reach, outcome };
}

/** @typedef {NonNullable<ReturnType<typeof compared>>} Comparison */
