-- What sqlite runs: inserts, an index, a join, grouping and sorting.
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, amount INTEGER);
WITH RECURSIVE ids (id) AS (VALUES (1) UNION ALL SELECT id + 1 FROM ids WHERE id < 8000)
INSERT INTO orders SELECT id, 'customer ' || (id * 2654435761 % 4001), id * 37 % 500 FROM ids;
CREATE INDEX orders_by_customer ON orders (customer);
SELECT customer, sum(amount) AS total FROM orders GROUP BY customer ORDER BY total DESC LIMIT 5;
SELECT count(*) FROM orders AS a JOIN orders AS b USING (customer) WHERE a.amount < b.amount;
