#!/usr/bin/env bash
# One writer trains, and Litestream carries its changes through a local folder to two servers: one reads through
# Litestream's VFS, and one from the copy that follow.sh keeps. Each holds one connection open all along, and the
# script fails unless both give the writer's answers. Needs `cargo extension` to have run, and on the PATH `recsys`,
# `sqlite3`, Litestream 0.5.10 or later, and a `python` that has litestream-vfs and can load extensions.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
library=${RECSYS_TEST_LIBRARY:-$here/../../target/release/librecsys}
work=$(mktemp -d)
writer=$work/writer.db
replica=$work/replica.db
store=file://$work/store

finish() {
    local status=$?
    jobs -p | xargs kill 2>/dev/null || true
    wait
    if ((status)); then tail -n 20 "$work"/*.log >&2; fi
    rm -rf "$work"
}
trap finish EXIT

# Repeats a command until it succeeds, for a minute at most.
eventually() {
    for _ in {1..300}; do
        if "$@" 2>>"$work/waiting.log"; then return; fi
        sleep 0.2
    done
    echo "Gave up waiting for: $*" >&2
    return 1
}

questions="SELECT item || ' ' || round(score, 4) FROM recsys_similar('first-sourdough-loaf', 3)
SELECT item || ' ' || round(score, 4) FROM recsys_recommend('reader-07', 3)
SELECT title FROM recsys_documents WHERE id = 'rye-bread'
SELECT recsys_check()
SELECT 'end'"
questions=${questions//$'\n'/$';\n'}\;

# Starts a server that takes a query on each line, and stops at its first error. $1 names its two pipes.
serve() {
    mkfifo "$work/$1".{in,out}
    "${@:2}" <>"$work/$1.in" 1<>"$work/$1.out" 2>"$work/$1.log" &
}

matches_writer() {
    local line served=
    echo "$questions" 1<>"$work/$1.in"
    while [[ $served != *$'\nend\n' ]]; do
        read -r -t 30 line <>"$work/$1.out" || exit
        served+=$line$'\n'
    done
    [[ $served == "$expected"$'\n' ]]
}

compare() {
    local before=${expected:-}
    expected=$(sqlite3 -bail "$writer" ".timeout 10000" ".load '$library'" "$questions")
    printf '\n== The writer, %s\n%s\n' "$1" "${expected%$'\n'end}"
    [[ $expected != "$before" ]]
    eventually matches_writer vfs
    eventually matches_writer copy
    eventually test ! -s "$replica-wal"
    echo "== Both servers give the same answers, and the copy's log is empty"
}

write() { recsys sql "$writer" "$1" >/dev/null; }

add_article() {
    write "INSERT INTO recsys_documents (id, title, text)
           SELECT '$1', title, text || ' Then do it again.' FROM recsys_documents WHERE id = 'first-sourdough-loaf'"
}

follow() {
    "$here/follow.sh" "$store" "$replica" 0.2 >>"$work/follower.log" 2>&1 &
    follower=$!
}

has_snapshot() { litestream restore -o "$work/probe.db" "$store" >>"$work/waiting.log"; }
has_model() { sqlite3 -readonly "$replica" "SELECT name FROM recsys_models" >/dev/null; }

recsys demo "$writer" >/dev/null
write "PRAGMA journal_mode = WAL"
litestream replicate "$writer" "$store" >"$work/writer.log" 2>&1 &
eventually has_snapshot
follow
eventually has_model

serve vfs env LITESTREAM_REPLICA_URL="$store" LITESTREAM_LOG_FILE="$work/litestream.log" python "$here/replica.py" "$library"
serve copy sqlite3 -bail -readonly -cmd ".timeout 10000" -cmd ".load '$library'" "$replica"
compare "as first trained"

add_article second-sourdough-loaf
write "SELECT recsys_update()"
compare "updated with a new article"

# This leaves the file's first page alone, which is where a connection looks to see whether its cache is stale.
write "UPDATE recsys_documents SET title = upper(title) WHERE id = 'rye-bread'"
compare "after a change in place"

write "SELECT recsys_train('{\"seed\": 2}')"
compare "retrained"

kill "$follower"
wait "$follower" || true
add_article third-sourdough-loaf
write "SELECT recsys_update()"
matches_writer copy
follow
compare "updated while the follower was stopped"

write "SELECT recsys_train('{\"seed\": 3}')"
compare "retrained after the follower's restart"
