#!/usr/bin/env bash
# From a shop's tables in PostgreSQL to each customer's top ten, in the same database. psql reads PGHOST and the like.
#
# Once: CREATE TABLE recommendations (customer text, place integer, sku text, score real, PRIMARY KEY (customer, place));
set -euo pipefail
# A new file each night holds no product, order or customer that has gone.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

sql() { psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 "$@"; }
import() { sql --csv --command "$2" | recsys import shop.db "$1" - --dialect csv; }

import documents "SELECT sku, name FROM products"
import attributes "SELECT sku, brand, category, price FROM products"
import events "SELECT customer, sku, quantity, ordered_at, order_id, 'purchase' AS kind
               FROM order_lines JOIN orders ON orders.id = order_id WHERE status = 'paid'"
recsys train shop.db
recsys export shop.db recommendations --csv -o recommendations.csv

# In one transaction, so that pages see the old lists until the new ones are whole.
sql --single-transaction --command "DELETE FROM recommendations" \
    --command "\\copy recommendations FROM recommendations.csv CSV HEADER"
