// Finds items by title, id, keyword, label or attribute.
/* global report, FACETS, codesOf, isOrdered */
/* exported matching */

/** Letters whose accent Unicode does not part from them. @type {Record<string, string>} */
const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };

/** The words without case, accents or punctuation, each after one space. @param {string} text */
function folded(text) {
  const bare = text.normalize("NFKD").toLowerCase().replace(/[\p{M}'’]/gu, "");
  const words = bare.replace(/[ßæœøłđıς]/g, (letter) => PLAIN_LETTERS[letter]).replace(/[^\p{L}\p{N}]+/gu, " ");
  return ` ${words.trim()}`;
}

/** @param {string} words */
const joined = (words) => words.replaceAll(" ", "");

/** A title as people say it: "Matrix, The (1999)" is "matrix" and "the matrix". @param {string} title */
function shortForms(title) {
  const name = title.replace(/ [([].*[)\]]$/, "");
  return [name, name.replace(/, \p{L}{1,3}$/u, ""), name.replace(/^(.*), (\p{L}{1,3})$/u, "$2 $1")];
}

/** English endings, each with the one that it has in the other number. @type {[RegExp, string][]} */
const ENDINGS = [[/(?<!s)s$/, ""], [/(?<=[sxzho])es$/, ""], [/ies$/, "y"], [/ves$/, "f"], [/ves$/, "fe"], [/y$/, "ies"], [/fe?$/, "ves"]];

/** Finds a term at the start of a word, or as a whole word in the other number. A number has to be whole. @param {string} term */
function pattern(term) {
  const others = ENDINGS.map(([ending, other]) => term.replace(ending, other)).filter((word) => word.length > 2 && word !== term);
  return new RegExp([/^\d+$/.test(term) ? ` ${term}(?!\\d)` : ` ${term}`, ...others.map((word) => ` ${word}(?!\\S)`)].join("|"), "u");
}

/** Made at the first search, so that the page opens sooner. @type {{title: string, rest: string}[] | undefined} */
let searchIndex;

/** The digits of a price or a date are no words, and nor are the parts of an id. */
function indexed() {
  const facets = FACETS.filter((facet) => !isOrdered(facet));
  const values = facets.map((facet) => facet.values.map(folded));
  return report.items.map(({ title, keywords }, place) => {
    const own = facets.map((facet, at) => codesOf(facet, place).map((code) => values[at][code]).join(""));
    return { title: folded(title), rest: folded(keywords) + own.join("") };
  });
}

/** The places of all items that match, the best first. @param {string} query */
function matching(query) {
  const index = (searchIndex ??= indexed());
  const [typed, letters] = [query.trim().toLowerCase(), joined(folded(query))];
  const terms = folded(query).split(" ").filter(Boolean);
  const [starts, patterns] = [terms.map((term) => ` ${term}`), terms.map(pattern)];
  const sameValues = FACETS.map((facet) => ({ facet, code: facet.values.indexOf(typed) })).filter(({ code }) => code >= 0);
  // Wherever its spaces fall, so that "spiderman" finds "Spider-Man". Letters and digits need no escaping.
  const phrase = new RegExp(` ${[...letters].join(" ?")}`, "u");

  /** From 0, the best, or -1 for no match. @param {Item} item @param {number} place */
  function grade(item, place) {
    const { title, rest } = index[place];
    const at = letters ? title.search(phrase) : item.title.includes(typed) ? 0 : -1;
    if (at === 0 && item.title.toLowerCase() === typed) return 0;
    if (at === 0 && joined(title) === letters) return 1;
    const hasWords = at >= 0 || (letters !== "" && starts.every((start) => title.includes(start)));
    if (hasWords && shortForms(item.title).some((form) => joined(folded(form)) === letters)) return 2;
    if (item.id.toLowerCase() === typed) return 3;
    if (hasWords) return at === 0 ? 4 : 5;
    if (!letters) return -1;
    if (patterns.every((word) => word.test(title))) return 6;
    if (terms.every((term) => title.includes(term))) return 7;
    if (patterns.every((word) => word.test(title) || word.test(rest))) return 8;
    return sameValues.some(({ facet, code }) => codesOf(facet, place).includes(code)) ? 9 : -1;
  }

  const grades = report.items.map(grade);
  const found = [...grades.keys()].filter((place) => grades[place] >= 0);
  return found.sort((a, b) => grades[a] - grades[b] || index[a].title.length - index[b].title.length);
}
