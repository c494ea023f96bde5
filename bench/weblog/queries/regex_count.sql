SELECT count(*) FROM hits WHERE url ~ '^.*utm_source=(ka|lo)[a-z]+&ref=[0-9]*7$';
