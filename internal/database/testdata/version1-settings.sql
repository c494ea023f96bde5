-- What made the warehouse in version1-settings, which must never be made again. The server had the
-- password "example" and the PATH /tmp/lake/people.csv. The client called its database shop.
CREATE ROLE ann LOGIN PASSWORD 'example';
CREATE ROLE bob LOGIN PASSWORD 'example';
ALTER DATABASE shop OWNER TO ann;
ALTER DATABASE shop SET timezone = 'Asia/Tokyo';
ALTER ROLE ann SET statement_timeout = '1h';
COMMENT ON DATABASE shop IS 'all that there was';
REVOKE CONNECT ON DATABASE shop FROM PUBLIC;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO ann;
CREATE EXTERNAL TABLE declared (name text, age int) STORED AS csv LOCATION '/tmp/lake/people.csv';
CREATE VIEW adults AS SELECT name FROM shop.public.people WHERE age >= 18;
CREATE TABLE others AS SELECT time '12:00' AS t, timestamp '2024-02-29 12:00' AS s, '{"a": 1}'::json AS j,
    9000000000 AS l, 0.25::float8 AS f, 'ab'::char(3) AS c, 7::oid AS o, 1.5::numeric(30,2) AS n;
