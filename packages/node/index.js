"use strict";

const { existsSync, readdirSync } = require("node:fs");
const { join } = require("node:path");

/** @type {Record<string, string>} */
const LIBRARIES = { win32: "recsys.dll", darwin: "librecsys.dylib" };

/** @type {string | undefined} */
let target;

/**
 * Linux has two C libraries, and a library built for one does not load on the other. Alpine's is musl.
 * @returns {boolean}
 */
function isMusl() {
  if (process.platform !== "linux" || !process.report) return false;
  // A report otherwise looks up the name of each open socket's peer, which can block for seconds.
  const reports = /** @type {{excludeNetwork?: boolean, getReport(): {header?: {glibcVersionRuntime?: string}}}} */ (process.report);
  const { excludeNetwork } = reports;
  reports.excludeNetwork = true;
  try {
    const { header } = reports.getReport();
    return header !== undefined && !header.glibcVersionRuntime;
  } finally {
    reports.excludeNetwork = excludeNetwork;
  }
}

/** @returns {string} */
function getLoadablePath() {
  const folder = join(__dirname, "libraries");
  target ??= `${process.platform}-${process.arch}${isMusl() ? "-musl" : ""}`;
  const path = join(folder, target, LIBRARIES[process.platform] ?? "librecsys.so");
  if (!existsSync(path)) {
    const held = existsSync(folder) ? readdirSync(folder).join(", ") : "none (is it inside a bundle?)";
    throw new Error(`sqlite-recsys: no library for ${target}; this package has ${held}. Build one with \`cargo extension\`.`);
  }
  return path;
}

/** @param {{loadExtension(path: string): unknown}} db */
function load(db) {
  db.loadExtension(getLoadablePath());
}

module.exports = { getLoadablePath, load };
