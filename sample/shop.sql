-- A generated shop: 240 products, and 2,400 orders by 300 customers over half a year.
--
-- A customer keeps to one room and one style, and buys one refill again and again. The two kinds of product of a
-- room tend to be ordered together. Every ten days another product is in fashion.

-- Each row holds four numbers that look random, and are the same on every run.
CREATE TEMP TABLE dice AS
WITH RECURSIVE rolls(n, roll) AS (
    SELECT 0, 20240101 UNION ALL SELECT n + 1, roll * 48271 % 2147483647 FROM rolls WHERE n < 2399
)
SELECT n, roll / 7 AS a, roll * roll % 2147483647 AS b, roll * 16807 % 2147483647 / 7 AS c,
       (roll + 99) * roll % 2147483629 AS d
FROM rolls;

CREATE TABLE products (sku TEXT PRIMARY KEY, name TEXT, brand TEXT, category TEXT, price REAL, created_at TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, status TEXT, ordered_at TEXT);
CREATE TABLE order_lines (order_id INTEGER, sku TEXT, quantity INTEGER);
CREATE INDEX orders_by_customer ON orders (customer);
CREATE INDEX order_lines_by_order ON order_lines (order_id);

-- A product's rowid is 1 + 40 × room + 20 × kind + 4 × style + colour.
INSERT INTO products
SELECT lower(colour.value || '-' || style.value || '-' || kind.value),
       colour.value || ' ' || style.value || ' ' || kind.value,
       json_extract('["Alder", "Birch", "Cedar", "Damson", "Elm"]', '$[' || style.key || ']'),
       json_extract('["kitchen", "garden", "bath", "desk", "lighting", "bedroom"]', '$[' || (kind.key / 2) || ']'),
       iif(kind.key % 2, 3.5, 18) + 2 * style.key, '2023-12-01'
FROM json_each('["teapot", "mug", "trowel", "twine", "towel", "soap", "notebook", "pencil", "lantern", "candle",
                 "blanket", "cushion"]') kind,
     json_each('["striped", "dotted", "plain", "floral", "checked"]') style,
     json_each('["Blue", "Red", "Green", "White"]') colour
ORDER BY kind.key, style.key, colour.key;

INSERT INTO orders
SELECT 1000 + n, printf('customer-%03d', a % 300), 'paid', datetime('2024-01-01', '+' || (n * 108) || ' minutes') FROM dice;

WITH visits AS (
    SELECT n, a % 300 AS customer, b, c, d,
           40 * iif(b % 10 < 7, a % 300, c) % 240 + 4 * (iif(b / 10 % 10 < 7, a % 300 / 6, d) % 5) + c / 6 % 4 AS first
    FROM dice
), lines(n, product, quantity) AS (
    SELECT n, first, 1 FROM visits
    UNION SELECT n, first + 20, 1 + d / 5 % 4 FROM visits WHERE b / 100 % 10 < 8
    UNION SELECT n, customer * 7 % 6 * 40 + 20 + customer * 13 % 20, 2 FROM visits WHERE b / 1000 % 10 < 6
    UNION SELECT n, (n / 133 * 67 + 5) % 240, 1 FROM visits WHERE b / 10000 % 10 < 3
    UNION SELECT n, d / 20 % 240, 1 FROM visits WHERE b / 100000 % 10 < 5
)
INSERT INTO order_lines
SELECT 1000 + n, sku, sum(quantity)
FROM lines JOIN products ON products.rowid = product + 1
GROUP BY n, sku;

DROP TABLE dice;
