SELECT count(DISTINCT user_id) FROM hits AS early
WHERE event_date < '2024-07-08'
  AND NOT EXISTS (SELECT 1 FROM hits AS late WHERE late.user_id = early.user_id AND late.event_date >= '2024-07-24');
