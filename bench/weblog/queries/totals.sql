SELECT sum(bytes_sent), count(*), avg(duration_ms), min(event_date), max(event_date) FROM hits;
