#!/usr/bin/env bash
# One writer trains, Litestream carries the file through a local folder, and two read replicas answer.
# Needs `recsys` and Litestream 0.5.10 or later on the PATH. Fails unless the replicas match the writer.
set -euo pipefail

work=$(mktemp -d)
writer=$work/writer.db
store=file://$work/store
replicas=("$work/replica-1.db" "$work/replica-2.db")
started=()

finish() {
    local status=$?
    if ((${#started[@]})); then kill "${started[@]}" 2>/dev/null || true; fi
    wait
    if ((status)); then tail -n 20 "$work"/*.log >&2; fi
    rm -rf "$work"
}
trap finish EXIT

# Repeats a command until it succeeds, for half a minute at most.
eventually() {
    for _ in {1..150}; do
        if "$@" 2>>"$work/waiting.log"; then return; fi
        sleep 0.2
    done
    echo "Gave up waiting for: $*" >&2
    return 1
}

answers() {
    recsys sql --read-only "$1" "
        SELECT item AS related, score FROM recsys_similar('first-sourdough-loaf', 3);
        SELECT item AS recommended, score FROM recsys_recommend('reader-07', 3);
        SELECT recsys_check() AS integrity"
}

matches_writer() { [[ $(answers "$1") == "$expected" ]]; }

compare() {
    expected=$(answers "$writer")
    printf '\n== The writer, %s\n%s\n' "$1" "$expected"
    for replica in "${replicas[@]}"; do
        eventually matches_writer "$replica"
        echo "== $(basename "$replica") gives the same answers"
    done
}

has_snapshot() { litestream restore -o "$work/probe.db" "$store" >>"$work/waiting.log"; }

recsys demo "$writer" >/dev/null
recsys sql "$writer" "PRAGMA journal_mode = WAL" >/dev/null
litestream replicate "$writer" "$store" >"$work/writer.log" 2>&1 &
started+=($!)
eventually has_snapshot

for replica in "${replicas[@]}"; do
    litestream restore -f -follow-interval 200ms -o "$replica" "$store" >"$replica.log" 2>&1 &
    started+=($!)
done
compare "as first trained"

recsys sql "$writer" "
    INSERT INTO recsys_documents (id, title, text)
    SELECT 'second-sourdough-loaf', 'Your second sourdough loaf', text || ' Then do it again.'
    FROM recsys_documents WHERE id = 'first-sourdough-loaf'"
recsys train "$writer" >/dev/null
compare "retrained with a new article"
[[ $expected == *second-sourdough-loaf* ]]
