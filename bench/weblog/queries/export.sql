SELECT hit_id, event_time, user_id, url, status, bytes_sent FROM hits WHERE event_date = '2024-07-10';
