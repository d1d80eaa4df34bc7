// Opens real reports in Chromium or Chrome. Needs `recsys` on the PATH; CHROMIUM names a browser elsewhere.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "recsys-"));
const movielens = resolve(process.env.RECSYS_DATA ?? "../shared/data", "movielens");
const recsys = (...args) => execFileSync("recsys", args, { cwd: folder, encoding: "utf8", stdio: "pipe" });
let browser;

before(async () => {
  const places = process.env.PATH.split(delimiter).flatMap((bin) => ["chromium", "google-chrome"].map((name) => join(bin, name)));
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? places.find(existsSync) });
  recsys("demo", "demo.db");
});

after(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});

/** Opens a report offline for `check`, and fails if the page throws, shows a dialog or asks for another file. */
async function withReport(database, flags, check) {
  recsys("report", database, "-o", "report.html", ...flags);
  const url = pathToFileURL(join(folder, "report.html")).href;
  const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 900 } });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("dialog", (dialog) => problems.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url() !== url && problems.push(request.url()));
  await page.goto(url);
  await check(page);
  assert.deepEqual(problems, []);
  await page.close();
}

const related = (page) => page.locator("#detail li > :first-child").allTextContents();
const similar = (database, id) => JSON.parse(recsys("similar", database, id, "-k", "8", "--json")).map((row) => row.title);

test("a click shows the item's keywords and the same neighbours as the command", () =>
  withReport("demo.db", [], async (page) => {
    assert.equal(await page.locator("#map circle").count(), 80);
    await page.locator("#map circle").last().click();
    const id = await page.locator("#map circle").last().getAttribute("data-id");
    const neighbours = await related(page);
    assert.deepEqual(neighbours, similar("demo.db", id));
    assert.equal(await page.locator("#map line").count(), 8);
    assert.equal(await page.locator("#detail .chip").count(), 8);

    await page.locator("#detail button").first().click();
    assert.equal(await page.textContent("#detail h2"), neighbours[0]);

    assert.match(await page.textContent("#quality"), /rmse.*recsys0\.\d{3}/);
    assert.ok((await page.getAttribute("#curve polyline", "points")).split(" ").length > 1);
    assert.match(await page.textContent("#blend"), /recommend.*vectors/);
    assert.match(await page.textContent("#input"), /documents800/);
  }));

test("search, the legend and zoom narrow the map, which keeps each topic together", () =>
  withReport("demo.db", ["--no-evaluate"], async (page) => {
    await page.fill("#search", "RINGS of");
    await page.press("#search", "Enter");
    assert.equal(await page.textContent("#detail h2"), "Seeing the rings of Saturn");

    await page.locator("#legend button", { hasText: "cycling" }).click();
    assert.equal(await page.locator("#map circle:not(.faded)").count(), 10);

    await page.hover("#map");
    await page.mouse.wheel(0, -100);
    await page.waitForFunction(() => document.querySelector("#map").viewBox.baseVal.width < 1000);

    const points = await page.$$eval("#map circle", (circles) =>
      circles.map((circle) => ({ x: circle.cx.baseVal.value, y: circle.cy.baseVal.value, fill: circle.getAttribute("fill") })),
    );
    const nearest = (point) => points.toSorted((a, b) => Math.hypot(a.x - point.x, a.y - point.y) - Math.hypot(b.x - point.x, b.y - point.y))[1];
    assert.ok(points.filter((point) => nearest(point).fill === point.fill).length >= 70);
  }));

test("a sampled map says so, and still lists neighbours from the whole catalogue", () =>
  withReport("demo.db", ["--no-evaluate", "--points", "20"], async (page) => {
    assert.equal(await page.locator("#map circle").count(), 20);
    assert.match(await page.textContent("#map-note"), /20 of the 80 items/);
    await page.locator("#map circle").last().click();
    assert.deepEqual(await related(page), similar("demo.db", await page.locator("#map circle").last().getAttribute("data-id")));
  }));

test("markup in titles, ids and labels stays text", async () => {
  const titles = ["<script>", "</script>", "=1+1", "</script><script>alert(1)</script>", "<!--<script>", "<img src=x onerror=alert(1)>", "/*SCRIPT*/", "__proto__"];
  recsys("demo", "odd.db");
  for (const title of titles) {
    recsys("sql", "odd.db", `INSERT INTO recsys_documents VALUES ('${title}', '${title}', 'bread dough'); INSERT INTO recsys_labels VALUES ('${title}', '<b>odd</b>')`);
  }
  recsys("train", "odd.db");
  await withReport("odd.db", ["--no-evaluate"], async (page) => {
    for (const title of titles) {
      await page.locator("#legend button", { hasText: "<b>odd</b>" }).click();
      await page.getByRole("button", { name: title, exact: true }).click();
      assert.equal(await page.textContent("#detail h2"), title);
    }
    assert.equal(await page.locator("script").count(), 2);
    assert.equal(await page.locator("img, b").count(), 0);
  });
});

test("MovieLens goes through import, train and report", { skip: !existsSync(movielens) && "no MovieLens in RECSYS_DATA" }, async () => {
  for (const kind of ["documents", "ratings", "labels"]) recsys("import", "films.db", kind, join(movielens, `${kind}.csv.gz`));
  recsys("train", "films.db", "--set", "epochs=2"); // The tests run an unoptimised build.
  await withReport("films.db", [], async (page) => {
    assert.equal(await page.locator("#map circle").count(), 2500);
    await page.fill("#search", "star trek");
    await page.press("#search", "Enter");
    assert.ok((await related(page)).some((title) => title.startsWith("Star Trek")));
    assert.match(await page.textContent("#quality"), /rmse/);
  });
});
