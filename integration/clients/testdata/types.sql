-- Users' types, the built-in ones that few servers have, collations and extensions.
-- The names sort against their dependencies, so that pg_dump has to know those.
CREATE EXTENSION "uuid-ossp";
CREATE EXTENSION unaccent;
CREATE SCHEMA kinds;
CREATE EXTENSION pgcrypto SCHEMA kinds;
CREATE TYPE mood AS ENUM ('sad', 'ok', 'it''s great');
CREATE TYPE kinds."Zone" AS ENUM ('north', 'south');
CREATE SEQUENCE tickets;
CREATE DOMAIN ticket AS bigint DEFAULT nextval('tickets');
CREATE DOMAIN zip AS varchar(5) NOT NULL DEFAULT '00000' CONSTRAINT digits CHECK (VALUE ~ '^\d+$');
CREATE DOMAIN surname AS text COLLATE "sv-x-icu";
CREATE DOMAIN good AS mood CHECK (VALUE > 'sad'::mood);
CREATE TYPE address AS (town text COLLATE "de-x-icu", gone integer, zip zip, zone kinds."Zone");
CREATE DOMAIN abode AS address CHECK ((VALUE).town <> '');
ALTER TYPE address DROP ATTRIBUTE gone;
CREATE TABLE people (
    id integer PRIMARY KEY,
    token uuid DEFAULT uuid_generate_v4(),
    name surname,
    nick text COLLATE "und-x-icu",
    mood mood DEFAULT 'ok' CHECK (mood <> 'sad' OR id > 1),
    moods mood[],
    best good,
    ticket ticket,
    zip zip,
    zips zip[],
    home address,
    homes address[],
    abode abode,
    ip inet DEFAULT '127.0.0.1',
    net cidr,
    flags bit(4) DEFAULT B'0101',
    more varbit(10),
    ages int4range,
    big int8range,
    amounts numrange,
    days daterange,
    local tsrange,
    stay tstzrange
);
CREATE TABLE archive (person people);
CREATE INDEX people_best ON people (id) WHERE mood = 'ok';
INSERT INTO people VALUES
    (1, uuid_nil(), 'Östberg', 'émile', 'it''s great', '{sad,ok}', 'ok', DEFAULT, '12345', '{1,22}', ROW('Köln', '50667', 'north'),
     ARRAY[ROW('a "b"', '1', NULL)::address], ROW('Ulm', '8', 'south'), '2001:db8::1/64', '10.1/16', '1001', '101',
     '[1,5]', '(,9000000000)', '(1.50,2]', '[2024-01-01,2024-02-01)', '[2024-01-01 10:00,)', '[2024-01-01 10:00+02,2024-01-02 00:00Z]');
INSERT INTO people (id, token, name, nick, ages) VALUES (2, NULL, 'Zorn', 'Zoe', 'empty');
INSERT INTO archive SELECT p FROM people p;
ALTER TYPE mood ADD VALUE 'bored' BEFORE 'ok';
ALTER TYPE mood RENAME VALUE 'ok' TO 'fine';
ALTER DOMAIN surname ADD CONSTRAINT short CHECK (length(VALUE) < 5) NOT VALID;
CREATE VIEW plain AS
    SELECT unaccent(nick) AS nick, encode(kinds.digest(nick, 'sha1'), 'hex') AS hash, 'south'::kinds."Zone" AS zone, (home).town
    FROM people WHERE mood >= 'fine' ORDER BY people.nick;
COMMENT ON TYPE mood IS 'How it goes';
COMMENT ON TYPE address IS 'Where';
COMMENT ON COLUMN address.town IS 'Or a village';
COMMENT ON DOMAIN zip IS 'Postal';
COMMENT ON CONSTRAINT digits ON DOMAIN zip IS 'No letters';
REVOKE USAGE ON TYPE mood FROM PUBLIC;
GRANT USAGE ON TYPE mood TO analyst;
ALTER DOMAIN ticket OWNER TO analyst;
