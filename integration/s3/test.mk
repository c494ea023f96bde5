# TPC-H at SCALE, and the warehouse, in a MinIO server. Generating the data needs a C compiler.
.PHONY: test-s3
bin/env/minio: CONDA_PACKAGES := minio-server
test-s3: TPCH_DATA := $(CURDIR)/data/tpch-$(SCALE)
test-s3: INTEGRATION_FLAGS += -v
test-s3: bin/dfd-server | bin/env/minio
	test -d $(TPCH_DATA)/queries || { $(MAKE) bin/race && bin/race gen tpch $(SCALE) $(TPCH_DATA); }
	TPCH_DATA=$(TPCH_DATA) $(call integration-test,s3)
