// node node-and-deno.mjs path/to/librecsys.so demo.db
// deno run --allow-all node-and-deno.mjs path/to/librecsys.so demo.db

import { argv } from "node:process";
import { DatabaseSync } from "node:sqlite";

const [library, database] = argv.slice(2);
const db = new DatabaseSync(database, { allowExtension: true });
db.loadExtension(library);

const picks = db.prepare("SELECT title FROM recsys_recommend(?, 3, ?) JOIN recsys_documents ON id = item ORDER BY rank");
for (const { title } of picks.all("reader-07", JSON.stringify({ except: ["oolong"] }))) console.log(title);
