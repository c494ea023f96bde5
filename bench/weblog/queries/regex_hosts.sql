SELECT regexp_replace(referer, '^https?://(?:www\.)?([^/]+)/.*$', '\1') AS host, avg(length(referer)), count(*) AS views, min(referer)
FROM hits WHERE referer <> '' GROUP BY host ORDER BY views DESC, host LIMIT 25;
