SELECT search_engine_id, search_phrase, count(*) AS searches FROM hits WHERE search_phrase <> ''
GROUP BY search_engine_id, search_phrase ORDER BY searches DESC, search_engine_id, search_phrase LIMIT 10;
