// The installed npm package, in a Node that reports no glibc, as Alpine's does. run.sh runs this.
const assert = require("node:assert/strict");
const { cpSync } = require("node:fs");
const { dirname, join } = require("node:path");
const process = require("node:process");

process.report.excludeNetwork = false;
process.report.getReport = () => {
  assert.equal(process.report.excludeNetwork, true, "the report would look up host names");
  return { header: {} };
};
const { getLoadablePath } = require("sqlite-recsys");
assert.throws(getLoadablePath, /no library for linux-\w+-musl; this package has linux-\w+\./);
assert.equal(process.report.excludeNetwork, false, "the host's setting is restored");

const glibc = join(dirname(require.resolve("sqlite-recsys")), "libraries", `linux-${process.arch}`);
cpSync(glibc, `${glibc}-musl`, { recursive: true });
assert.equal(getLoadablePath(), join(`${glibc}-musl`, "librecsys.so"));
