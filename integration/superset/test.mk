# A real Apache Superset. Its newest dependencies are not those that it works with.
.PHONY: test-superset
bin/env/superset: CONDA_PACKAGES := superset psycopg2 flask-limiter<3.13 marshmallow<4 setuptools<80
test-superset: bin/dfd-server | bin/env/superset
	$(call integration-test,superset)
