WITH steps AS (
    SELECT user_id, event_time - lag(event_time) OVER (PARTITION BY user_id ORDER BY event_time) AS pause FROM hits)
SELECT count(*) FILTER (WHERE pause IS NULL OR pause > INTERVAL '30 minutes') AS sessions, count(*) AS views FROM steps;
