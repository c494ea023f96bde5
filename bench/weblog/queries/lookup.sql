SELECT event_time, user_id, url, title FROM hits WHERE hit_id = (SELECT min(hit_id) FROM hits WHERE event_time = '2024-07-19 12:00:00');
