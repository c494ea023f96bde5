SELECT country, site_id, views FROM (
    SELECT country, site_id, count(*) AS views, row_number() OVER (PARTITION BY country ORDER BY count(*) DESC, site_id) AS place
    FROM hits GROUP BY country, site_id) AS ranked
WHERE place <= 3 ORDER BY country, place;
