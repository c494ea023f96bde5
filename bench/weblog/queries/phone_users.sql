SELECT os, phone_model, count(DISTINCT user_id) AS users FROM hits WHERE phone_model <> ''
GROUP BY os, phone_model ORDER BY users DESC, os, phone_model LIMIT 10;
