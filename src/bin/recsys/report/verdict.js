// The top of the page: is the model better than showing what is popular, by how much, and how sure is that?
/* global report, byId, html, quiet, MEASURES, systemOf, figuresOf, compared, bestRival */

const OUTCOMES = { better: "Better than", worse: "Worse than", unclear: "No clear difference from" };

/** As in "12% higher" and "2.5 times as high". @param {Comparison} comparison */
function margin({ ours, rival }) {
  if (ours.value === rival.value) return "the same";
  if (!rival.value) return "higher";
  const ratio = ours.value / rival.value;
  if (ratio >= 2) return `${ratio.toFixed(1)} times as high`;
  return `${Math.round(100 * Math.abs(ratio - 1)) || "under 1"}% ${ratio > 1 ? "higher" : "lower"}`;
}

/** @param {Comparison} comparison */
function certainty({ lead, reach, outcome }) {
  if (!reach) return "There was too little to test on to say how sure that is.";
  const [low, high] = [Math.abs(lead) - reach, Math.abs(lead) + reach].map((end) => Math.abs(end).toFixed(3));
  if (outcome !== "unclear") return `That is more than luck: with 95% confidence, the true gap is between ${low} and ${high}.`;
  return `That could be luck: with this much data, a gap has to pass ${reach.toFixed(3)} to count.`;
}

/** The comparison that speaks for the whole model: of personal lists, where there are any. */
function mainComparison() {
  const popular = ["ndcg", "next_hit", "basket_ndcg"].flatMap((measure) =>
    ["trending", "popularity"].map((name) => figuresOf(measure).find(({ system }) => system === name)),
  );
  return [...popular, bestRival("rmse"), bestRival("similar")].map(compared).find(Boolean);
}

/** @param {Comparison} comparison @param {Quality} quality */
function caveat({ rival, outcome }, { seesFuture }) {
  if (rival.system === "trending") {
    const replay = "The test replayed the latest events, and the model saw only what came before each.";
    return outcome === "unclear" ? `${replay} If few users were active then, --split per_user tests on more of them.` : replay;
  }
  if (rival.system !== "popularity") return "There were too few clicks, orders or likes to compare with what is popular.";
  if (!seesFuture) return "The data does not show what is popular now. Give the events times to compare with that.";
  return "The test hid each user's latest events, but not what others did later, which can flatter the model.";
}

/** Each job, beside the best plain way to do it. Variety is no job: random lists would win. */
function jobs() {
  const all = Object.keys(MEASURES).filter((measure) => measure !== "coverage" && measure !== "labels");
  return all.flatMap((measure) => compared(bestRival(measure)) ?? []);
}

/** @param {Comparison} comparison */
function jobLine(comparison) {
  const { outcome, rival } = comparison;
  const size = `${rival.measure === "rmse" ? "error" : "score"} ${margin(comparison)}`;
  const title = html("strong", {}, MEASURES[rival.measure].title);
  return html("li", { class: outcome }, title, `${OUTCOMES[outcome]} ${systemOf(rival)}: ${size}`);
}

/** What follows from the verdict, and from each other job that a plain method does better. @param {Comparison} comparison */
function nextStep({ rival, outcome }) {
  const steps = {
    better: "Put the model's lists on your site. To learn what they earn, show them to half of your users in an experiment.",
    unclear: `Either will do for now, so keep ${systemOf(rival)} if you have that already. Make this report again when there is more data.`,
    worse: `Show ${systemOf(rival)} for now. Look for warnings and skipped rows under "What the model read", mend those, and train again.`,
  };
  const lost = jobs().filter((job) => job.outcome === "worse" && (job.rival.measure !== rival.measure || outcome !== "worse"));
  return [steps[outcome], ...lost.map((job) => `For ${MEASURES[job.rival.measure].title.toLowerCase()}, go by ${systemOf(job.rival)}.`)].join(" ");
}

/** @param {string} text */
const advice = (text) => html("p", { id: "advice" }, html("strong", {}, "What to do: "), text);

function drawVerdict() {
  const [section, { quality }, comparison] = [byId("verdict"), report, mainComparison()];
  if (typeof quality === "string" || !comparison) {
    const { events, ratings, sessions } = report.summary.read ?? {};
    const reason = typeof quality === "string" ? quality : "There was too little to test on.";
    const lack = events || ratings || sessions ? "" : "The model has read no clicks, orders or ratings to test its lists on. ";
    const step = "Look up a few items that you know, and see whether their related items make sense.";
    return section.append(html("h2", {}, "No verdict"), html("p", {}, lack), quiet(reason), advice(step));
  }
  const { ours, rival, outcome } = comparison;
  const scores = `the model scored ${ours.value.toFixed(3)} against ${rival.value.toFixed(3)}, which is ${margin(comparison)}.`;
  const { title, meaning } = MEASURES[ours.measure];
  section.className = outcome;
  section.append(
    html("h2", {}, `${OUTCOMES[outcome]} showing ${systemOf(rival)}`),
    html("p", {}, `On ${title.toLowerCase()}, ${scores} ${certainty(comparison)}`),
    advice(nextStep(comparison)),
    quiet(`The score is ${meaning[0].toLowerCase()}${meaning.slice(1)} ${caveat(comparison, quality)}`),
    html("ul", { "aria-label": "Each job, beside the best plain method" }, ...jobs().map(jobLine)),
  );
}

drawVerdict();
