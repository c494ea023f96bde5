-- What made the warehouse in version1, which must never be made again. After the first
-- part, 520 calls of nextval('shop.tickets') brought a checkpoint, and the log was trimmed.
CREATE SCHEMA shop;
CREATE ROLE readers;
CREATE ROLE ann LOGIN IN ROLE readers;
CREATE ROLE bob LOGIN PASSWORD 'an example';
CREATE SEQUENCE shop.tickets START 100 INCREMENT 2;
CREATE TABLE shop.orders (
    id serial PRIMARY KEY, total numeric(8,2) NOT NULL CHECK (total >= 0), note text DEFAULT 'none', dropped int,
    doubled numeric GENERATED ALWAYS AS (total * 2) STORED);
INSERT INTO shop.orders (total) SELECT n % 10 * 0.25 FROM generate_series(1, 3000) n;
DELETE FROM shop.orders WHERE id % 100 = 0;
INSERT INTO shop.orders (total, note) VALUES (1, 'inline'), (2, 'deleted inline');
DELETE FROM shop.orders WHERE total = 2 AND note <> 'none';
ALTER TABLE shop.orders DROP dropped, ADD region text DEFAULT 'north';
ALTER TABLE shop.orders RENAME note TO remark;
CREATE INDEX by_region ON shop.orders (region DESC) WHERE total > 1;
COMMENT ON TABLE shop.orders IS 'what was bought';
CREATE TABLE kinds AS SELECT true AS b, 2::int2 AS i, 0.5::float4 AS f, 1 / 3.0 AS n, 'é'::varchar(5) AS v, '\x00ff'::bytea AS y,
    date '2024-02-29' AS d, timestamptz '2024-02-29 12:00+00' AS t, interval '1 month 2 s' AS p,
    '00000000-0000-0000-0000-000000000001'::uuid AS u, '{"a": [1]}'::jsonb AS j, ARRAY[1, NULL] AS a, NULL::text AS z;
CREATE TABLE filed_kinds AS SELECT kinds.* FROM kinds, generate_series(1, 2500);
CREATE VIEW shop.totals AS SELECT region, count(*) AS orders, sum(total) AS total FROM shop.orders GROUP BY 1;
CREATE MATERIALIZED VIEW shop.frozen AS TABLE shop.totals;
GRANT USAGE ON SCHEMA shop TO readers;
GRANT SELECT ON shop.totals TO readers;

-- After the checkpoint.
UPDATE shop.orders SET region = 'south' WHERE id IN (1, 3001);
CREATE TABLE later (id int GENERATED ALWAYS AS IDENTITY, name text);
INSERT INTO later (name) VALUES ('one');
ALTER TABLE later OWNER TO ann;
CREATE TABLE gone ();
DROP TABLE gone;
