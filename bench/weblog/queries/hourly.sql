SELECT date_trunc('hour', event_time) AS at_hour, count(*), count(*) FILTER (WHERE status >= 500), avg(duration_ms)
FROM hits GROUP BY at_hour ORDER BY at_hour;
