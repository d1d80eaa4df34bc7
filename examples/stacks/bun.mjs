// bun bun.mjs path/to/librecsys.so demo.db
// Apple's SQLite loads no extensions, so on macOS first give another to Database.setCustomSQLite.

import { Database } from "bun:sqlite";

const [library, database] = process.argv.slice(2);
const db = new Database(database);
db.loadExtension(library);

const picks = db.query("SELECT title FROM recsys_recommend(?, 3, ?) JOIN recsys_documents ON id = item ORDER BY rank");
for (const { title } of picks.all("reader-07", JSON.stringify({ except: ["oolong"] }))) console.log(title);
