SELECT user_id, extract(minute FROM event_time) AS at_minute, search_phrase, count(*) AS views
FROM hits GROUP BY user_id, at_minute, search_phrase ORDER BY views DESC, user_id, at_minute, search_phrase LIMIT 10;
