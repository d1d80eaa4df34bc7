// Uses reports as a reader does, on the sample and on a generated shop that is larger than the map's sample.
/* global dots, view */

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { after, before, test } from "node:test";

import { generateShop, importRows, launch, recsys, reportOn } from "./support.mjs";

const DESKTOP = { viewport: { width: 1280, height: 900 } };
const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const LONG = "A very long title that goes on and on, as the names of products in some shops do, with size, colour and pack count";
const TITLES = ["Heat", "Heat Wave", "Dead Heat", "Amélie", "Spider-Man", "Schindler's List", "Matrix, The (1999)", "Matrix 2", "Øresund", "東京物語", "?!", LONG, "Teacup", "Gift box", "Berry bowl", "Two knives", "2001"];
const MARKUP = ["<script>", "</script>", "=1+1", "</script><script>alert(1)</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "/*SCRIPT*/", "__proto__", "a&b=c #d 100%"];
const movielens = resolve(process.env.RECSYS_DATA ?? "../shared/data", "movielens");
let browser, demo, shop, odd;

before(async () => {
  browser = await launch();
  recsys("demo", "demo.db");
  demo = reportOn("demo.db");
  generateShop("shop.db", 3000);
  // One thread gives the same model every time.
  recsys("train", "shop.db", "--set", "threads=1", "--set", "epochs=3", "--set", "dimensions=16");
  shop = reportOn("shop.db", "--attribute", "room");
  importRows("odd.db", "documents", [...TITLES, ...MARKUP].map((title) => ({ id: title, title, text: "bread dough" })));
  importRows("odd.db", "attributes", MARKUP.map((item) => ({ item, name: "<i>name</i>", value: "<b>odd</b>" })));
  recsys("train", "odd.db", "--set", "threads=1");
  odd = reportOn("odd.db", "--attribute", "<i>name</i>");
});

after(() => browser?.close());

/** Opens a report offline for `check`, and fails if the page throws, shows a dialog or asks for another file. */
async function visit(url, check, device = DESKTOP) {
  const page = await browser.newPage({ offline: true, reducedMotion: "reduce", ...device });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().split("#")[0] !== url.split("#")[0] && problems.push(request.url()));
  await page.goto(url);
  await check(page);
  assert.deepEqual(problems, []);
  await page.close();
}

const DATA = /(?<=<script id="data" type="application\/json">).*?(?=<\/script>)/;
const dataOf = (url) => JSON.parse(readFileSync(new URL(url), "utf8").match(DATA)[0]);

/** The sample's report, with other data. */
function edited(changes) {
  const [url, data] = [demo.replace(/html$/, "edited.html"), { ...dataOf(demo), ...changes }];
  writeFileSync(new URL(url), readFileSync(new URL(demo), "utf8").replace(DATA, () => JSON.stringify(data)));
  return url;
}

const titles = (...args) => JSON.parse(recsys(...args, "--json")).map((row) => row.title);
const texts = (page, selector) => page.locator(selector).allTextContents();
const listed = (page, heading) => texts(page, `#detail h3:has-text("${heading}") + ol > li > :first-child`);
const isOpen = (page, title) => page.locator("#detail").getByRole("heading", { name: title, exact: true }).waitFor();

/** The map once it is drawn: its view, and each dot's place in the window. */
const drawn = (page) =>
  page.evaluate(async () => {
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    const { left, top, width, height } = document.querySelector("#map").getBoundingClientRect();
    return { ...view, middle: [left + width / 2, top + height / 2], dots: dots.map(({ place, x, y }) => ({ place, x: left + x, y: top + y })) };
  });

async function found(page, query) {
  await page.fill("#search", query);
  return texts(page, "#results a");
}

test("an item that the map does not draw is found, opened and followed", () =>
  visit(shop, async (page) => {
    const { items, leftOut } = dataOf(shop);
    assert.deepEqual([items.length, leftOut, (await drawn(page)).dots.length], [3000, [], 2500]);
    assert.match(await page.textContent("#map-note"), /2,500 of the 3,000 items/);
    const { id, title } = items[2900];
    await found(page, title);
    await page.press("#search", "Enter");
    await isOpen(page, title);
    const related = await listed(page, "Related items");
    assert.deepEqual(related, titles("similar", "shop.db", id, "-k", "8"));
    assert.deepEqual(await listed(page, "To offer with it"), titles("together", "shop.db", id, "-k", "8"));
    assert.equal(await page.locator("#detail li a").count(), 16);
    assert.match(await page.textContent("#detail dl"), /brandBrand \d+price[\d.]+room[a-z]+/);
    assert.ok(await page.locator("#detail .chip").count());

    const { dots: [dot], middle, zoom } = await drawn(page);
    assert.ok(dot.place === 2900 && zoom >= 2 && Math.hypot(dot.x - middle[0], dot.y - middle[1]) < 1, "the map moves to it");
    await page.locator("#detail a").first().click();
    await isOpen(page, related[0]);
  }));

test("Back, Forward and a shared link lead to the same item or search", () =>
  visit(demo, async (page) => {
    await page.locator("#search").pressSequentially("RINGS of");
    await page.press("#search", "Enter");
    await isOpen(page, "Seeing the rings of Saturn");
    const shared = page.url();
    await page.locator("#detail a").first().click();
    await page.goBack();
    await isOpen(page, "Seeing the rings of Saturn");
    await page.goBack();
    await page.waitForSelector("#results a");
    assert.equal(await page.inputValue("#search"), "RINGS of");
    await page.goBack();
    assert.equal(page.url(), demo);
    await page.goForward();
    await page.waitForSelector("#results a");
    await visit(shared, (other) => isOpen(other, "Seeing the rings of Saturn"));
    await visit(`${demo}#item=gone`, async (other) => assert.match(await other.textContent("#status"), /No item .* "gone"/));
  }));

test("search puts the exact title first, and ignores punctuation and accents", () =>
  visit(odd, async (page) => {
    assert.deepEqual((await found(page, "heat")).slice(0, 3), ["Heat", "Heat Wave", "Dead Heat"]);
    const typed = {
      Amélie: ["amelie", "AMÉLIE", "ame\u0301lie"],
      "Spider-Man": ["spiderman", "spider man", "man, spider"],
      "Schindler's List": ["schindlers list", "schindler’s"],
      "Matrix, The (1999)": ["the matrix", "matrix"],
      Øresund: ["oresund"],
      東京物語: ["物語"],
      "?!": ["?!"],
    };
    for (const [title, queries] of Object.entries(typed)) {
      for (const query of queries) assert.equal((await found(page, query))[0], title, query);
    }
    assert.deepEqual([await found(page, "zzz"), await page.textContent("#status")], [[], "No item found"]);
  }));

test("search finds a word in its other number, and a number only where it can be seen", async () => {
  await visit(odd, async (page) => {
    const typed = { teacups: "Teacup", "gift boxes": "Gift box", berries: "Berry bowl", knife: "Two knives" };
    for (const [query, title] of Object.entries(typed)) assert.deepEqual(await found(page, query), [title]);
  });
  const data = dataOf(demo);
  const items = data.items.map((item, place) => ({ ...item, id: `gid://shop/Product/4711${place}`, title: place ? item.title : "Cologne 4711" }));
  const prices = { name: "price", values: ["4711.5", "4712"], codes: items.map((_, place) => Number(place === 5)) };
  await visit(edited({ items, attributes: [prices] }), async (page) => {
    assert.deepEqual(await found(page, "4711"), ["Cologne 4711"]);
    assert.deepEqual([await found(page, items[3].id), await found(page, "4712")], [[items[3].title], [items[5].title]]);
  });
});

test("Back returns to the zoom, the long list, the scrolling and the focus", () =>
  visit(shop, async (page) => {
    const state = async () => {
      const { x, y, zoom } = await drawn(page);
      return [x, y, zoom, await texts(page, "#results a"), await page.evaluate(() => [scrollY, document.activeElement.textContent])];
    };
    await found(page, "teapot");
    await page.getByRole("button", { name: /\d more$/ }).click();
    for (const key of ["+", "+", "ArrowLeft"]) await page.press("#map", key);
    const link = page.locator("#results a").nth(55);
    await link.focus();
    const [search, title] = [await state(), await link.textContent()];
    assert.ok(search[2] > 2 && search[3].length === 62 && search[4][0] > 500);
    await page.keyboard.press("Enter");
    await isOpen(page, title);
    await page.press("#map", "+");
    const item = await state();
    await page.goBack();
    assert.deepEqual(await state(), search);
    await page.goForward();
    assert.deepEqual(await state(), item);
  }));

test("a short title has no keywords but its own words", () => {
  const things = ["teapot", "mug", "saucer", "spoon", "tray", "jug"];
  const rows = ["Red", "Blue", "Green", "White", "Pink"].flatMap((colour) => things.map((thing) => `${colour} ${thing}`));
  importRows("short.db", "documents", rows.map((title) => ({ id: title, title })));
  recsys("train", "short.db");
  for (const { title, keywords } of dataOf(reportOn("short.db", "--no-evaluate")).items) {
    assert.deepEqual(keywords.split(" ").sort(), title.toLowerCase().split(" ").sort());
  }
});

test("search says how many more there are, and shows them", () =>
  visit(shop, async (page) => {
    assert.equal((await found(page, "teapot")).length, 12);
    const count = dataOf(shop).items.filter(({ title, keywords }) => `${title} ${keywords}`.includes("teapot")).length;
    assert.equal(await page.textContent("#status"), `${count} items found`);
    await page.getByRole("button", { name: `${count - 12} more` }).click();
    assert.equal((await texts(page, "#results a")).filter((title) => title.includes("teapot")).length, 62);
    assert.match((await found(page, "p1234"))[0], /no\. 1234$/);
  }));

test("past its limit the page says so, in search and beside each item that cannot be opened", () =>
  visit(reportOn("demo.db", "--no-evaluate", "--items", "30"), async (page) => {
    assert.match(await page.textContent("#verdict"), /No verdict.*--no-evaluate/);
    await found(page, "zzz");
    assert.match(await page.textContent("#results"), /holds 30 of the 80 items/);
    await page.locator("#trending a").first().click();
    await page.waitForSelector("#detail h2");
    const related = await listed(page, "Related items");
    const id = new URLSearchParams(page.url().split("#")[1]).get("item");
    assert.deepEqual(related.map((text) => text.replace(" (not in this report)", "")), titles("similar", "demo.db", id, "-k", "8"));
    const lost = related.filter((text) => text.endsWith("(not in this report)")).length;
    assert.ok(lost > 0 && lost + (await page.locator("#detail a").count()) === 8);
  }));

test("a shop gets a verdict, a meaning for each measure, its trends, its baskets, its kinds and its attributes", () =>
  visit(shop, async (page) => {
    const { figures } = dataOf(shop).quality;
    const score = (name) => figures.find(({ system, measure }) => system === name && measure === "ndcg").value.toFixed(3);
    assert.equal(await page.textContent("main > :first-child h2"), "Better than showing what is popular now");
    assert.match(await page.textContent("#verdict p"), new RegExp(`${score("recsys")} against ${score("trending")}.*more than luck`));
    assert.match(await page.textContent("#verdict ul"), /own habits.*shared baskets/);
    const meanings = await texts(page, "#quality h3 + p");
    assert.equal(meanings.filter(Boolean).length, new Set(figures.map((row) => row.measure)).size);
    assert.deepEqual(await texts(page, "#trending a"), titles("trending", "shop.db"));
    const first = JSON.parse(recsys("trending", "shop.db", "--json"))[0].item;
    assert.deepEqual(await texts(page, "#together ul >> nth=0 >> a"), titles("together", "shop.db", first, "-k", "3"));
    await page.locator("#together a").first().click();
    for (const part of ["#together", "#detail"]) assert.match(await page.textContent(part), /may never have shared an order/, "it claims no fact");
    const read = await page.textContent("#input");
    for (const part of [/events[\d,]+/, /return-[\d.]+against the item/, /price3,000200a quantity/, /room3,0006a category/]) assert.match(read, part);
    assert.doesNotMatch(readFileSync(new URL(shop), "utf8"), /"[co]\d+"/, "no customer and no order is named");
  }));

test("the verdict owns up to a loss, to luck, and to having nothing to test on, and says what to do", async () => {
  // The two scores' own intervals overlap, so only the paired one can give a verdict.
  const figure = (system, value) => ({ system, measure: "ndcg", value, value_low: value - 0.3, value_high: value + 0.3 });
  const pair = (ours, system, theirs, reach) => [
    figure("recsys", ours),
    { ...figure(system, theirs), paired_low: theirs - ours - reach, paired_high: theirs - ours + reach },
  ];
  for (const [figures, expected] of [
    [pair(0.3, "trending", 0.2, 0.05), /^Better than .* now.* 50% higher.*between 0\.050 and 0\.150.*What to do: Put the model's lists on/],
    [pair(0.1, "trending", 0.2, 0.05), /^Worse than .* now.* 50% lower.*What to do: Show what is popular now .* train again\.The score/],
    [[...pair(0.3, "trending", 0.2, 0.05), ...pair(0.1, "habits", 0.2, 0.05).map((row) => ({ ...row, measure: "reorder_ndcg" }))], /For the next order or visit, go by the user's own habits/],
    [pair(0.24, "trending", 0.2, 0.05), /^No clear difference.* 20% higher.*could be luck.*What to do: Either will do/],
    [pair(1, "trending", 0, 0), /^No clear difference.*too little/],
    [pair(0, "trending", 0, 0), /^No verdict.*too little.*What to do: Look up/],
    [pair(0.6, "popularity", 0.2, 0.05), /^Better than .* all-time.* 3\.0 times.*Give the events times/],
  ]) {
    await visit(edited({ quality: { figures } }), async (page) => assert.match(await page.textContent("#verdict"), expected));
  }
  await visit(odd, async (page) => {
    assert.match(await page.textContent("#verdict"), /^No verdict.*no clicks, orders or ratings/);
    assert.equal(await page.locator("#experiments, #trending, #together, #quality").count(), 0);
  });
});

test("an experiment is told as the command tells it, and an arm's name stays text", () => {
  const all = `FROM (SELECT key AS id, iif(key % 2, 'control', '<b>new') AS arm FROM json_each('[${Array(1000).fill(0)}]'))`;
  recsys("demo", "trial.db");
  recsys("sql", "trial.db", `INSERT INTO recsys_exposures SELECT 'box', id, arm, '2024-03-01' ${all}`);
  recsys("sql", "trial.db", `INSERT INTO recsys_events (user, item, at) SELECT id, 'oolong', '2024-03-02' ${all} WHERE id % 10 IN (0, 1, 2, 4)`);
  return visit(reportOn("trial.db", "--no-evaluate"), async (page) => {
    const told = recsys("experiment", "trial.db", "box").replace(/\s/g, "");
    assert.equal((await page.textContent("#experiments")).replace(/\s/g, ""), `Experimentsonyoursite${told}`);
    assert.deepEqual([await page.locator("#experiments .better").count(), await page.locator("#experiments b").count()], [2, 0]);
  });
});

test("the sample's map keeps each topic together, and its panels are filled", () =>
  visit(demo, async (page) => {
    const { items, labels } = dataOf(demo);
    const apart = (a, b) => (a === b ? Infinity : Math.hypot(a.x - b.x, a.y - b.y));
    const nearest = (item) => items.indexOf(items.toSorted((a, b) => apart(a, item) - apart(b, item))[0]);
    assert.ok(items.filter((item, place) => labels.codes[nearest(item)] === labels.codes[place]).length >= 70);
    assert.match(await page.textContent("#quality"), /rmse.*this model\d\.\d{3}/);
    assert.ok((await page.getAttribute("#curve polyline", "points")).split(" ").length > 1);
    assert.match(await page.textContent("#blend"), /recommend.*vectors/);
    assert.match(await page.textContent("#input"), /documents800/);
  }));

test("the legend says what its colours are, and lists their items", () =>
  visit(shop, async (page) => {
    assert.equal(await page.inputValue("#facet"), "room");
    await page.getByRole("button", { name: "garden (500)" }).click();
    assert.equal(await page.textContent("#status"), "500 items with room garden");
    await page.selectOption("#facet", "brand");
    assert.match(await page.textContent("#key"), /10 most common of 30.*other or none/s);
    const others = (await texts(page, "#legend option")).slice(1);
    assert.equal(new Set([...(await texts(page, "#legend button")), ...others]).size, 30, "every value can be chosen");
    await page.selectOption("#legend select", { label: others[19] });
    assert.equal(`${await page.textContent("#status")} (100)`, `100 items with brand ${others[19]}`);
    await page.selectOption("#facet", "price");
    assert.match((await texts(page, "#legend button")).join("|"), /^1 to [\d.]+ \(\d+\)(\|[^|]+){3}\|[\d.]+ to 100\.5 \(\d+\)$/);
  }));

test("buttons and the wheel zoom, a drag moves the map and selects nothing, and a click selects", () =>
  visit(demo, async (page) => {
    await page.locator("#map").scrollIntoViewIfNeeded();
    await page.getByRole("button", { name: "Zoom in" }).click({ clickCount: 2 });
    const before = await drawn(page);
    const dot = before.dots.find(({ x, y }) => Math.hypot(x - before.middle[0], y - before.middle[1]) < 250);
    await page.mouse.move(dot.x, dot.y);
    await page.mouse.down();
    await page.mouse.move(dot.x + 30, dot.y + 20, { steps: 4 });
    await page.mouse.up();
    const moved = (await drawn(page)).dots.find(({ place }) => place === dot.place);
    assert.ok(Math.hypot(moved.x - dot.x - 30, moved.y - dot.y - 20) < 1);
    assert.equal(page.url(), demo);
    await page.mouse.wheel(0, -100);
    await page.waitForFunction((zoom) => view.zoom > zoom, before.zoom);
    await page.mouse.click(moved.x, moved.y);
    await isOpen(page, dataOf(demo).items[dot.place].title);
    const { zoom } = await drawn(page);
    await page.getByRole("button", { name: "Zoom out" }).click();
    assert.ok((await drawn(page)).zoom < zoom);
    await page.getByRole("button", { name: "All of the map" }).click();
    assert.equal((await drawn(page)).zoom, 1);
  }));

test("on a phone nothing overflows, two fingers zoom, and a tap opens an item in sight", () =>
  visit(shop, async (page) => {
    await page.locator("#map").scrollIntoViewIfNeeded();
    const [[x, y], touch] = [(await drawn(page)).middle, await page.context().newCDPSession(page)];
    for (const [type, gap] of [["touchStart", 30], ["touchMove", 50], ["touchMove", 70], ["touchMove", 90], ["touchEnd"]]) {
      await touch.send("Input.dispatchTouchEvent", { type, touchPoints: gap ? [{ x: x - gap, y }, { x: x + gap, y }] : [] });
    }
    const pinched = await drawn(page);
    assert.ok(Math.abs(pinched.zoom - 3) < 0.1 && page.url() === shop, `zoom ${pinched.zoom}`);
    const dot = pinched.dots.find((dot) => Math.abs(dot.x - x) < 100 && Math.abs(dot.y - y) < 150);
    await page.touchscreen.tap(dot.x, dot.y);
    assert.ok((await page.locator("#detail h2").boundingBox()).y < 700);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  }, PHONE));

test("on a phone an item's lists come before the map, and start on the screen", () =>
  visit(shop, async (page) => {
    await found(page, "teapot");
    await page.locator("#results a").first().tap();
    const [fifth, last, map] = await Promise.all(["#detail li >> nth=4", "#detail li >> nth=-1", "#map"].map((part) => page.locator(part).boundingBox()));
    assert.ok(fifth.y > 0 && fifth.y + fifth.height < PHONE.viewport.height && last.y < map.y);
  }, PHONE));

test("no title on the map is cut off, wherever its dot is", async () => {
  for (const device of [DESKTOP, PHONE]) {
    await visit(`${odd}#${new URLSearchParams({ item: LONG })}`, async (page) => {
      for (const key of ["0", "+", "ArrowLeft", "ArrowUp", "ArrowRight", "ArrowRight", "ArrowDown", "ArrowDown", "0"]) {
        await page.press("#map", key);
        await drawn(page);
        const map = await page.locator("#map").boundingBox();
        assert.ok((await page.locator("#zoom").boundingBox()).y >= map.y + map.height, "no button covers the map");
        for (const title of await page.locator("#titles span").all()) {
          const { x, y, width, height } = await title.boundingBox();
          assert.ok(Math.min(x - map.x, y - map.y, map.x + map.width - x - width, map.y + map.height - y - height) > -0.5);
        }
      }
      assert.equal(await page.textContent("#titles .selected"), LONG);
    }, device);
  }
});

test("the keyboard alone searches, follows a link, moves the map and opens a dot", () =>
  visit(demo, async (page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Tab", ..."sourdough");
    const second = (await texts(page, "#results a"))[1];
    await press("ArrowDown", "ArrowDown", "Enter");
    await isOpen(page, second);
    const [next] = await listed(page, "Related items");
    await press("Tab", "Enter");
    await isOpen(page, next);
    await press(...Array(9).fill("Tab"), "0", "+", "ArrowRight");
    const { x, zoom, middle, dots } = await drawn(page);
    assert.ok(x > 0.5 && zoom > 1);
    const apart = (dot) => Math.hypot(dot.x - middle[0], dot.y - middle[1]);
    await press("Enter");
    await isOpen(page, dataOf(demo).items[dots.toSorted((a, b) => apart(a) - apart(b))[0].place].title);
  }));

test("markup in titles, ids and attributes stays text", () =>
  visit(odd, async (page) => {
    for (const title of MARKUP) {
      await page.locator("#legend button", { hasText: "<b>odd</b>" }).click();
      await page.getByRole("link", { name: title, exact: true }).click();
      await isOpen(page, title);
    }
    assert.equal(await page.locator("script").count(), 2);
    assert.equal(await page.locator("img, b, i").count(), 0);
  }));

test("MovieLens goes through import, train and report", { skip: !existsSync(movielens) && "no MovieLens in RECSYS_DATA" }, async () => {
  for (const kind of ["documents", "ratings", "labels"]) recsys("import", "films.db", kind, join(movielens, `${kind}.csv.gz`));
  recsys("train", "films.db", "--set", "epochs=2");
  await visit(reportOn("films.db"), async (page) => {
    await found(page, "star trek");
    await page.press("#search", "Enter");
    await page.waitForSelector("#detail h2");
    assert.ok((await listed(page, "Related items")).some((title) => title.startsWith("Star Trek")));
    assert.match(await page.textContent("#quality"), /rmse/);
  });
});
