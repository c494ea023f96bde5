SELECT hit_id, url, user_agent, duration_ms FROM hits ORDER BY duration_ms DESC, hit_id LIMIT 20;
