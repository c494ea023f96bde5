# The ADBC driver, and plans that DataFusion makes, on three nodes. Generating TPC-H needs a C compiler.
.PHONY: test-flightsql lint-python
bin/env/datafusion: CONDA_PACKAGES := datafusion=44 mypy ruff
test-flightsql: TPCH_DATA := $(CURDIR)/data/tpch-0.1
test-flightsql: bin/dfd-server lint-python | bin/env/datafusion
	test -d $(TPCH_DATA)/queries || { $(MAKE) bin/race && bin/race gen tpch 0.1 $(TPCH_DATA); }
	TPCH_DATA=$(TPCH_DATA) $(call integration-test,flightsql)

lint-python: | bin/env/datafusion
	bin/env/datafusion/bin/ruff check --no-cache integration/flightsql
	bin/env/datafusion/bin/mypy --strict --cache-dir /dev/null integration/flightsql
