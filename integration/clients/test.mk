# psql, pg_dump, SQLAlchemy and pgJDBC, over TLS with SCRAM. Debian supplies the driver and
# a JDK, unless JDBC_JAR names a driver that is there already.
JDBC_JAR := /usr/share/java/postgresql.jar
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: test-clients
bin/env/postgresql: CONDA_PACKAGES := postgresql=17
bin/env/sqlalchemy: CONDA_PACKAGES := python=3.13 sqlalchemy=2 psycopg
test-clients: bin/dfd-server | bin/env/postgresql bin/env/sqlalchemy
	test -f $(JDBC_JAR) && command -v javac >/dev/null || { $(AS_ROOT) apt-get update -q && \
		$(AS_ROOT) apt-get install -qy --no-install-recommends libpostgresql-jdbc-java default-jdk-headless; }
	JDBC_JAR=$(abspath $(JDBC_JAR)) $(call integration-test,clients)
