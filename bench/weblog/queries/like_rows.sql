SELECT * FROM hits WHERE url LIKE '%/video/%' ORDER BY event_time, hit_id LIMIT 10;
