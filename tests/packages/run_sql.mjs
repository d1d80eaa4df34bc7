// Runs the SQL on standard input through the installed tarball, and prints each row.
import { readFileSync } from "node:fs";
import process from "node:process";
import Database from "better-sqlite3";
import * as recsys from "sqlite-recsys";

const db = new Database(process.argv[2]);
recsys.load(db);
for (const statement of readFileSync(0, "utf8").split(";\n").filter((text) => text.trim())) {
  for (const row of db.prepare(statement).raw().all()) process.stdout.write(`${row.join(" ")}\n`);
}
