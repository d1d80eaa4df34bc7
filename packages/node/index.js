"use strict";

const { existsSync, readdirSync } = require("node:fs");
const { join } = require("node:path");

/** @type {Record<string, string>} */
const LIBRARIES = { win32: "recsys.dll", darwin: "librecsys.dylib" };

/** @returns {string} */
function getLoadablePath() {
  const folder = join(__dirname, "libraries");
  const target = `${process.platform}-${process.arch}`;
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
