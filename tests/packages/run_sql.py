"""Runs the SQL on standard input through the installed wheel, and prints each row."""

import sqlite3
import sys

import sqlite_recsys

db = sqlite3.connect(sys.argv[1], isolation_level=None)
sqlite_recsys.load(db)
for statement in sys.stdin.read().split(";\n"):
    for row in db.execute(statement):
        print(*row)
