SELECT os, count(*) FROM (
    SELECT os, row_number() OVER (PARTITION BY user_id ORDER BY event_time DESC, hit_id) AS age FROM hits) AS visits
WHERE age = 1 GROUP BY os ORDER BY os;
