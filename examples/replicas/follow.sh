#!/usr/bin/env bash
# Keeps a copy of the database up to date, for a server that cannot use Litestream's VFS. It may be restarted.
# Usage: follow.sh STORE_URL REPLICA_FILE [SECONDS_BETWEEN_COPIES]. Needs Litestream and the sqlite3 shell.
#
# Litestream writes into a file behind SQLite's back, which an open connection cannot follow. So it gets a file of
# its own, and SQLite's backup copies each new state from there into the replica, as an ordinary transaction.
set -euo pipefail
store=$1 replica=$2 pause=${3:-1}
incoming=$replica.incoming

# Litestream 0.5.10 refuses to resume, so each start restores afresh. The replica answers meanwhile.
rm -f "$incoming" "$incoming"{.tmp,-txid,-wal,-shm}
litestream restore -f -o "$incoming" "$store" &
follower=$!
trap 'kill "$follower" 2>/dev/null; wait' EXIT

copy() {
    # The open transaction keeps Litestream out until the copy is whole.
    sqlite3 -bail -readonly "$incoming" ".timeout 10000" "BEGIN" "SELECT count(*) FROM sqlite_schema" \
        ".backup \"$replica\"" >/dev/null &&
        # In WAL mode, later copies never hold up the readers.
        sqlite3 -bail "$replica" ".timeout 10000" "PRAGMA journal_mode = WAL" >/dev/null
}

# A copy puts the whole database into the write-ahead log. This empties it, unless a reader is in the way.
checkpoint() {
    [[ ! -s $replica-wal || $(sqlite3 "$replica" ".timeout 10000" "PRAGMA wal_checkpoint(TRUNCATE)") == 0\|* ]]
}

copied=
while kill -0 "$follower" 2>/dev/null; do
    # Litestream keeps the number of the last transaction that it has applied in this file.
    latest=$(cat "$incoming-txid" 2>/dev/null) || latest=
    if checkpoint && [[ $latest != "$copied" ]] && copy; then copied=$latest; fi
    sleep "$pause"
done
echo "Litestream has stopped" >&2
exit 1
