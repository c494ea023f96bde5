SELECT CASE WHEN search_engine_id = 0 AND ad_engine_id = 0 THEN referer ELSE '' END AS came_from, url, count(*) AS views
FROM hits WHERE site_id = 0 AND event_date >= '2024-07-16' GROUP BY came_from, url ORDER BY views DESC, came_from, url LIMIT 10;
