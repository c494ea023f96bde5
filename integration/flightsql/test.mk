# The ADBC driver, and plans that DataFusion makes, on three nodes. Generating TPC-H needs a C compiler.
.PHONY: test-flightsql
bin/env/datafusion: CONDA_PACKAGES := datafusion=44
test-flightsql: TPCH_DATA := $(CURDIR)/data/tpch-0.1
test-flightsql: bin/dfd-server | bin/env/datafusion
	test -d $(TPCH_DATA)/queries || { $(MAKE) bin/race && bin/race gen tpch 0.1 $(TPCH_DATA); }
	TPCH_DATA=$(TPCH_DATA) $(call integration-test,flightsql)
