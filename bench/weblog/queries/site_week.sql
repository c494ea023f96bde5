SELECT title, count(*) AS views FROM hits
WHERE site_id = 2 AND event_date BETWEEN '2024-07-08' AND '2024-07-14' AND NOT is_refresh AND NOT is_bot
GROUP BY title ORDER BY views DESC, title LIMIT 10 OFFSET 100;
