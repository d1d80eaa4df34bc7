// The import must take just the pages that the real generator builds. Needs `npm ci`, and `recsys` and `hugo` on the PATH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

const ELEVENTY = fileURLToPath(new URL("../../node_modules/.bin/eleventy", import.meta.url));

/** Writes `files`, and a page for each of `pages` with that front matter. Each page's text names its own file. */
function compare(build, output, files, pages) {
  const folder = mkdtempSync(join(tmpdir(), "recsys-"));
  const run = (program, ...args) => execFileSync(program, args, { cwd: folder, encoding: "utf8", stdio: "pipe" });
  const named = (text) => [...new Set(text.match(/(?<=PAGE\()[^)]+/g))].sort();
  try {
    const texts = Object.entries(pages).map(([path, matter]) => [path, `---\ntitle: T\n${matter}\n---\nPAGE(${path})\n`]);
    for (const [path, content] of [...Object.entries(files), ...texts]) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    run(...build);
    const written = readdirSync(join(folder, output), { recursive: true }).filter((path) => path.endsWith(".html"));
    const built = named(written.map((path) => readFileSync(join(folder, output, path), "utf8")).join());
    assert.ok(built.length > 0 && built.length < texts.length, "the site has pages of both kinds");
    run("recsys", "import", "site.db", "documents", ".", "--ids", "file");
    assert.deepEqual(named(run("recsys", "sql", "site.db", "SELECT text FROM recsys_documents")), built);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const plain = (paths) => Object.fromEntries(paths.trim().split(/\s+/).map((path) => [path, ""]));
const LAYOUTS = { "layouts/_default/single.html": "{{ .Content }}", "layouts/_default/list.html": "{{ .Content }}" };
const hugo = (files, pages) => compare(["hugo", "--quiet"], "public", { ...LAYOUTS, ...files }, pages);
const eleventy = (output, files, pages, ...flags) => compare([ELEVENTY, "--quiet", ...flags], output, files, pages);

test("Hugo's cascade", () =>
  hugo(
    { "hugo.yaml": "languages: {en: {weight: 1}, fr: {weight: 2}}\ncascade:\n- {draft: true, _target: {path: '{/staff,/staff/**}'}}" },
    {
      ...plain(`content/rye.md content/staff/a.md content/staff/deep/a.md content/staffs/a.md content/plans/a.md
        content/plans/a.fr.md content/plans/deep/a/index.md content/plans/open/a.md content/later/a.md content/some/a.md
        content/some/x-a.md content/2999-01-01-named.md content/bundle/index.en.md content/bundle/notes.md`),
      "content/plans/_index.md": "draft: false\ncascade: {draft: true}",
      "content/plans/own.md": "draft: false",
      "content/plans/open/_index.md": "cascade: {draft: false}",
      "content/later/_index.md": "cascade:\n- {draft: true, _target: {kind: page}}",
      "content/some/_index.md": "cascade:\n- {draft: true, _target: {path: /some/x-*}}\n- {draft: true, _target: {environment: development}}",
      "content/hidden/_index.md": "draft: true\ncascade: {draft: true}",
      "content/hidden/a.md": "",
    },
  ));

test("Hugo's ignored files and languages", () =>
  hugo(
    {
      "config/_default/hugo.toml": "ignoreFiles = ['\\.wip\\.md$', '/private$']",
      "config/_default/languages.toml": "[en]\nweight = 1\ncontentDir = 'text/en'\n[de]\nweight = 2\ncontentDir = 'text/de'",
      "config/production/hugo.toml": "buildDrafts = true\ndisableLanguages = ['de']",
    },
    {
      ...plain("text/en/a.md text/en/a.wip.md text/en/private/a.md text/en/b.txt text/de/a.md text/a.md content/a.md"),
      "text/en/draft.md": "draft: true",
    },
  ));

test("Hugo's mounts", () =>
  hugo(
    { "hugo.yaml": "module:\n  mounts:\n  - {source: content, target: content, excludeFiles: 'old/**'}\n  - {source: guide, target: content/docs}" },
    {
      ...plain("content/a.md content/old/a.md guide/a.md guide/next/a.md notes/a.md"),
      "content/_index.md": "cascade:\n- {draft: true, _target: {path: /docs/next/**}}",
    },
  ));

test("Eleventy's folders and data", () =>
  eleventy(
    "www",
    {
      "eleventy.config.mjs": `export default function (config) {
        config.ignores.add("site/old/**");
        // config.ignores.add("site/rye.md");
        config.addWatchTarget("https://example.test/*");
        return { dir: { input: "./site/", output: "www", includes: "parts" } };
      }`,
      "site/plans/plans.json": '{"permalink": false}',
      "site/plans/open/open.11tydata.json": '{"permalink": "{{ page.filePathStem }}/"}',
      "site/staff/staff.11tydata.cjs": "module.exports = function () { return { tags: ['a'], permalink: false }; };",
      "site/ideas/ideas.11tydata.mjs": "export default { eleventyComputed: { permalink: false } };",
      "site/local/local.11tydata.cjs": "module.exports = { permalink: process.env.ELEVENTY_RUN_MODE === 'serve' ? 'a/' : false };",
      "site/single.11tydata.json": '{"permalink": false}',
      "site/parts/none.njk": "---\npermalink: false\n---\n{{ content | safe }}",
    },
    {
      ...plain(`site/rye.md site/single.md site/plans/a.md site/plans/deep/a.md site/plans/open/a.md site/staff/a.md
        site/local/a.md site/old/a.md site/parts/a.md site/b.txt notes/a.md`),
      "site/plans/own.md": "permalink: own/",
      "site/ideas/own.md": "permalink: idea/",
      "site/framed.md": "layout: none.njk",
      "site/soon.md": "date: 2999-01-01",
    },
  ));

test("Eleventy's flags and lists of ignored files", () =>
  eleventy(
    "_site",
    {
      "package.json": '{"scripts": {"build": "eleventy --input=src"}}',
      ".gitignore": "# Not for the site\n/src/tmp/\nnotes\nsrc/*.wip.md\n!src/b.wip.md",
      "src/.eleventyignore": "old",
    },
    plain("src/a.md src/tmp/a.md src/notes/a.md src/a.wip.md src/b.wip.md src/old/a.md a.md"),
    "--input=src",
  ));
