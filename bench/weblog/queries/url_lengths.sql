SELECT site_id, avg(length(url)) AS mean_length, count(*) FROM hits WHERE url <> ''
GROUP BY site_id HAVING count(*) > 10000 ORDER BY mean_length DESC, site_id LIMIT 25;
