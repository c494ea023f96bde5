SELECT split_part(url, '/', 4) AS section, lower(browser) AS family, count(*), sum(revenue) FROM hits GROUP BY 1, 2 ORDER BY 1, 2;
