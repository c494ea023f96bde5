SELECT country, browser, os, count(*), sum(bytes_sent) FROM hits GROUP BY ROLLUP (country, browser, os) ORDER BY 1, 2, 3;
