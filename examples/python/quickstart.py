"""Trains on the sample and asks three questions: python quickstart.py path/to/sample"""

import csv
import sqlite3
import sys
from pathlib import Path

import sqlite_recsys

db = sqlite3.connect(":memory:")
sqlite_recsys.load(db)
db.execute("SELECT recsys_init()").fetchone()

for table in ("documents", "ratings", "sessions"):
    with Path(sys.argv[1], f"{table}.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    db.executemany(f"INSERT INTO recsys_{table} VALUES ({', '.join('?' * len(header))})", rows)
db.commit()

db.execute("SELECT recsys_train()").fetchone()

related = db.execute("SELECT item FROM recsys_similar(?, 3)", ["first-sourdough-loaf"])
print("Related:", *(item for (item,) in related))
recommended = db.execute("SELECT item FROM recsys_recommend(?, 3)", ["reader-07"])
print("For reader-07:", *(item for (item,) in recommended))
(rating,) = db.execute("SELECT recsys_predict(?, ?)", ["reader-07", "ridge-walks"]).fetchone()
print(f"Predicted rating of ridge-walks: {rating:.1f}")
