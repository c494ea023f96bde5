SELECT hit_id, client_ip, count(*) AS views, sum(bytes_sent), avg(screen_width)
FROM hits GROUP BY hit_id, client_ip ORDER BY views DESC, hit_id LIMIT 10;
