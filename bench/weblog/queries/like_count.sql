SELECT count(*) FROM hits WHERE url LIKE '%checkout/ren%';
