-- What made the warehouse in version1-aliases, which must never be made again.
CREATE TABLE l (k int);
CREATE TABLE r (k int, v text);
INSERT INTO l VALUES (1), (2);
INSERT INTO r VALUES (1, 'one');
CREATE VIEW by_using AS SELECT * FROM l AS asof JOIN r USING (k);
CREATE VIEW by_on AS SELECT asof.k, v FROM l "asof" LEFT JOIN r ON asof.k = r.k;
CREATE MATERIALIZED VIEW kept AS SELECT k, v FROM (TABLE l) asof LEFT JOIN r USING (k);
