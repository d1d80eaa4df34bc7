"""Python as a host: the session, interrupts all through a training, and a fork.

Arguments: the library, a new database file, and the session's SQL file.
"""

import itertools
import os
import signal
import sqlite3
import sys
from pathlib import Path

library, path, session = sys.argv[1:]


def connect():
    db = sqlite3.connect(path, isolation_level=None)
    db.enable_load_extension(True)
    db.load_extension(library)
    db.execute("PRAGMA synchronous = OFF")
    return db


def one(db, sql):
    return db.execute(sql).fetchall()[0][0]


def train_until(db, last_step):
    """Whether a training ended before that step of SQLite's virtual machine."""
    steps = itertools.count()
    db.set_progress_handler(lambda: next(steps) == last_step, 1)
    try:
        one(db, "SELECT recsys_train()")
    except sqlite3.OperationalError as error:
        assert "interrupted" in str(error), error
        return False
    finally:
        db.set_progress_handler(None, 0)
    return True


db = connect()
db.executescript(Path(session).read_text(encoding="utf-8"))

interrupts = 0
while not train_until(db, 211 * interrupts):
    assert one(db, "SELECT recsys_check()") == "ok"
    assert one(db, "SELECT count(*) FROM recsys_similar('d1', 3)") == 3
    interrupts += 1
assert interrupts > 10
db.close()

child = os.fork()
if child == 0:
    signal.alarm(60)
    one(connect(), "SELECT recsys_train()")
    os._exit(0)
assert os.waitpid(child, 0) == (child, 0)
print(f"Python, SQLite {sqlite3.sqlite_version}: ok after {interrupts} interrupts and a fork")
