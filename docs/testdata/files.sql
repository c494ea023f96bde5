COPY (SELECT * FROM orders LIMIT 100) TO '/data/events/first.parquet';
COPY (SELECT gen_random_uuid() AS id) TO '/data/clicks/first.json' (FORMAT json);
