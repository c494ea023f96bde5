-- The web log: one row for each page view, in the order of time, over 30 days.
-- Every value comes from a hash of the row's number, so each run writes the same log.

-- A number from 0 up to 1.
CREATE MACRO uniform(seed, salt) AS (hash(hash(seed) // 1024 + salt * 1000003) % 1000000007)::DOUBLE / 1000000007;
-- An integer from 0 up to n. Its logarithm is uniform, so a few values are very common and most are rare.
CREATE MACRO skewed(seed, salt, n) AS floor(pow(n + 1, uniform(seed, salt)))::BIGINT - 1;
CREATE MACRO below(seed, salt, n) AS floor(uniform(seed, salt) * n)::BIGINT;
CREATE MACRO one_of(choices, seed, salt) AS choices[1 + skewed(seed, salt, len(choices))];

CREATE MACRO syllable(n) AS ['ka', 'lo', 'mi', 'ren', 'sto', 'vu', 'dar', 'el', 'ni', 'por', 'qua', 'sh', 'ti', 'un', 'we', 'zo'][1 + n % 16];
CREATE MACRO spelled(n) AS syllable(n) || syllable(n // 16) || CASE WHEN n > 255 THEN syllable(n // 256) ELSE '' END;
CREATE MACRO word(seed, salt) AS spelled(skewed(seed, salt, 4000));
CREATE MACRO host(site) AS
    one_of(['www.', '', 'shop.', 'blog.'], site, 1) || spelled(site) || one_of(['.example', '.test', '.invalid'], site, 2);
CREATE MACRO address(page) AS
    one_of(['https://', 'http://'], page, 3) || host(skewed(page, 4, 3000))
    || one_of(['/catalog/', '/news/', '/search/', '/account/', '/checkout/', '/video/'], page, 5)
    || word(page, 6) || '-' || word(page, 7) || '/' || page
    || CASE WHEN uniform(page, 8) < 0.3 THEN '?utm_source=' || word(page, 9) || '&ref=' || below(page, 10, 100000) ELSE '' END;

-- The rows from number first up to beyond, of a log that has total rows.
CREATE MACRO hits(first, beyond, total) AS TABLE
WITH drawn AS (
    SELECT i,
           TIMESTAMP '2024-07-01' + to_seconds(i * 30 * 86400 // total) AS at_time,
           CASE WHEN uniform(i, 11) < 0.3 THEN skewed(i, 12, total // 5) ELSE below(i, 13, total // 5) END AS visitor,
           CASE WHEN uniform(i, 14) < 0.8 THEN skewed(i, 15, total // 2) ELSE below(i, 16, total // 2) END AS page,
           skewed(i, 17, total // 10) AS phrase,
           uniform(i, 18) < 0.15 AS searched
    FROM range(first, beyond) AS numbers(i))
SELECT (hash(i) // 2)::BIGINT AS hit_id,
       at_time AS event_time,
       at_time::DATE AS event_date,
       (hash(visitor + 1) // 2)::BIGINT AS user_id,
       skewed(page, 4, 3000)::INTEGER AS site_id,
       address(page) AS url,
       upper(word(page, 6)) || ' ' || word(page, 7) || ' ' || word(page, 19) || ' - ' || spelled(skewed(page, 4, 3000)) AS title,
       CASE WHEN uniform(i, 20) < 0.4 THEN '' ELSE address(skewed(i, 21, total // 2)) END AS referer,
       CASE WHEN searched THEN word(phrase, 22) || ' ' || word(phrase, 23) || ' ' || word(phrase, 24) ELSE '' END AS search_phrase,
       (CASE WHEN searched THEN 1 + skewed(i, 25, 30) ELSE 0 END)::SMALLINT AS search_engine_id,
       (CASE WHEN uniform(i, 26) < 0.02 THEN 1 + skewed(i, 27, 20) ELSE 0 END)::SMALLINT AS ad_engine_id,
       below(visitor, 28, 2000000000)::INTEGER AS client_ip,
       skewed(visitor, 29, 5000)::INTEGER AS region_id,
       one_of(['US', 'DE', 'IN', 'BR', 'GB', 'FR', 'JP', 'CA', 'ES', 'IT', 'PL', 'NL', 'SE', 'MX', 'KE', 'AU'], visitor, 30) AS country,
       one_of(['Chrome', 'Safari', 'Firefox', 'Edge', 'Opera', 'other'], visitor, 31) AS browser,
       one_of(['Android', 'Windows', 'iOS', 'macOS', 'Linux'], visitor, 32) AS os,
       'Mozilla/5.0 (' || os || ' ' || (8 + skewed(visitor, 33, 10)) || ') ' || browser || '/' || (130 - skewed(visitor, 34, 40)) || '.0' AS user_agent,
       CASE WHEN os IN ('Android', 'iOS') THEN 'phone ' || spelled(skewed(visitor, 35, 150)) ELSE '' END AS phone_model,
       one_of([1920, 390, 1366, 412, 2560, 1440, 360, 1280], visitor, 36)::SMALLINT AS screen_width,
       one_of([1080, 844, 768, 915, 1440, 900, 800, 720], visitor, 36)::SMALLINT AS screen_height,
       one_of(['en', 'de', 'hi', 'pt', 'fr', 'ja', 'es'], visitor, 37) AS language,
       (CASE WHEN uniform(i, 38) < 0.9 THEN 200 ELSE one_of([304, 404, 301, 500, 403, 503], i, 39) END)::SMALLINT AS status,
       CASE WHEN uniform(i, 40) < 0.93 THEN 'GET' ELSE 'POST' END AS method,
       200 + skewed(i, 41, 2000000) AS bytes_sent,
       (5 + skewed(i, 42, 8000))::INTEGER AS duration_ms,
       uniform(i, 43) < 0.08 AS is_refresh,
       uniform(visitor, 44) < 0.03 AS is_bot,
       round(uniform(i, 45), 3) AS scroll_depth,
       CASE WHEN uniform(i, 46) < 0.01 THEN (skewed(i, 47, 100000) / 100.0)::DECIMAL(10, 2) END AS revenue,
       CASE WHEN uniform(i, 48) < 0.1 THEN 'campaign ' || spelled(skewed(i, 49, 500)) END AS campaign
FROM drawn;
