"""A read-only connection through Litestream's VFS. LITESTREAM_REPLICA_URL names the store.

Run as `replica.py LIBRARY`, it answers the query on each line of standard input.
"""

import sqlite3
import sys
import time
from typing import Any

import litestream_vfs

# Loading the VFS into any one connection gives it to the whole process.
loader = sqlite3.connect(":memory:")
litestream_vfs.load(loader)


class Replica:
    def __init__(self, library: str, refresh_seconds: float = 20) -> None:
        """`refresh_seconds` must be under the writer's time between compactions, which is 30 by default."""
        self.db = sqlite3.connect("file:replica.db?vfs=litestream&mode=ro", uri=True)
        self.db.enable_load_extension(True)
        self.db.load_extension(library)
        self.refresh_seconds = refresh_seconds
        self.refreshed = time.monotonic()

    def query(self, sql: str, *values: object) -> list[Any]:
        # Version 0.5.17 can lose its place when the store is compacted, and then stays behind without an error.
        if time.monotonic() - self.refreshed > self.refresh_seconds:
            self.db.execute("SELECT litestream_set_time('latest')").fetchall()
            self.refreshed = time.monotonic()
        return self.db.execute(sql, values).fetchall()


if __name__ == "__main__":
    replica = Replica(sys.argv[1], refresh_seconds=5)
    for line in sys.stdin:
        for row in replica.query(line):
            print(*row, sep="|", flush=True)
