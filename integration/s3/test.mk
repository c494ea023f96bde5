# TPC-H at SCALE, and the stores' suite, in a MinIO server. Generating the data needs a C compiler.
.PHONY: test-s3 bench-cache tpch-data
bin/env/minio: CONDA_PACKAGES := minio-server
TPCH_DATA = $(CURDIR)/data/tpch-$(SCALE)

tpch-data:
	test -d $(TPCH_DATA)/queries || { $(MAKE) bin/race && bin/race gen tpch $(SCALE) $(TPCH_DATA); }

test-s3: INTEGRATION_FLAGS += -v -run 'TestTPCH|TestStores/s3'
test-s3: bin/dfd-server tpch-data | bin/env/minio
	TPCH_DATA=$(TPCH_DATA) $(call integration-test,s3)
	$(call integration-test,stores)

# Later runs from a bucket that is 30 ms away, against those from the disk.
bench-cache: INTEGRATION_FLAGS += -v -run TestCachedTPCH
bench-cache: bin/dfd-server tpch-data | bin/env/minio
	TPCH_DATA=$(TPCH_DATA) $(call integration-test,s3)
