// better-sqlite3 as a host. Arguments: the library, a new database file, and the session's SQL file.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import process from "node:process";
import Database from "better-sqlite3";

const [library, path, session] = process.argv.slice(2);
const db = new Database(path);
db.loadExtension(library);
db.exec(readFileSync(session, "utf8"));

assert.throws(() => db.prepare("SELECT * FROM recsys_similar('d1', -1)").all(), /recsys: /);
const rows = db.prepare("SELECT item, recsys_predict('u1', item) FROM recsys_similar('d1')").iterate();
assert.equal(rows.next().done, false);
rows.return();
const version = db.prepare("SELECT sqlite_version()").pluck().get();
db.close();
process.stdout.write(`better-sqlite3, SQLite ${version}: ok\n`);
