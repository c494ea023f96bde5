COPY (
  SELECT 'cpu.usage' AS metric_name, 0 AS metric_type, 1735725600 + 60 * minute AS timestamp_secs, value, service, host
  FROM (VALUES ('api', 'a1', ARRAY[20, 40, 30]), ('api', 'a2', ARRAY[60, 50, 10]), ('web', 'w1', ARRAY[5, 15, 25])) AS series (service, host, points),
    unnest(ARRAY[0, 2, 5], points) AS point (minute, value)
) TO '/data/splits/first.parquet';
