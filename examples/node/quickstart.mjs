// Trains a model of its own on the demo's tables and asks three questions: node quickstart.mjs demo.db

import Database from "better-sqlite3";
import * as recsys from "sqlite-recsys";

const db = new Database(process.argv[2], { fileMustExist: true });
recsys.load(db);

// Training blocks the thread, so a server would do it in a worker or another process.
db.prepare("SELECT recsys_train('node', ?)").get(JSON.stringify({ dimensions: 50 }));

const similar = db.prepare("SELECT item FROM recsys_similar(?, 3, 'node')").pluck();
console.log("Related:", ...similar.all("first-sourdough-loaf"));
const recommend = db.prepare("SELECT item FROM recsys_recommend(?, 3, 'node')").pluck();
console.log("For reader-07:", ...recommend.all("reader-07"));
const next = db.prepare("SELECT item FROM recsys_next(?, 3, 'node')").pluck();
console.log("Next:", ...next.all(JSON.stringify(["fix-a-puncture", "clean-your-chain"])));
