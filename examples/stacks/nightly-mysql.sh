#!/usr/bin/env bash
# From a shop's tables in MySQL to each customer's top ten, in the same database. The arguments go to `mysql`, and the
# server must have `local_infile` on.
#
# Once: CREATE TABLE recommendations (customer varchar(100), place int, sku varchar(100), score float, PRIMARY KEY (customer, place));
set -euo pipefail
# A new file each night holds no product, order or customer that has gone.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

client=(mysql "$@" --batch --local-infile --default-character-set=utf8mb4)
import() { "${client[@]}" --execute "$2" | recsys import shop.db "$1" - --dialect mysql; }

import documents "SELECT sku, name FROM products"
import attributes "SELECT sku, brand, category, price FROM products"
import events "SELECT customer, sku, quantity, ordered_at, order_id, 'purchase' AS kind
               FROM order_lines JOIN orders ON orders.id = order_id WHERE status = 'paid'"
recsys train shop.db
recsys export shop.db recommendations --csv -o recommendations.csv

# In one transaction, so that pages see the old lists until the new ones are whole.
"${client[@]}" --execute "
    START TRANSACTION;
    DELETE FROM recommendations;
    LOAD DATA LOCAL INFILE 'recommendations.csv' INTO TABLE recommendations CHARACTER SET utf8mb4
        FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' IGNORE 1 LINES;
    COMMIT"
