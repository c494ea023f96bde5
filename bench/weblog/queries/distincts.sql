SELECT count(DISTINCT user_id), count(DISTINCT region_id), count(DISTINCT client_ip) FROM hits;
