# dfd, pyiceberg and Trino share tables through a real REST catalog, with the files in MinIO.
.PHONY: test-iceberg
bin/env/seaweedfs: CONDA_PACKAGES := seaweedfs=4.18
bin/env/pyiceberg: CONDA_PACKAGES := python=3.13 pyiceberg=0.11 pyarrow=25 mypy ruff
bin/env/trino: CONDA_PACKAGES := trino-server=434
test-iceberg: INTEGRATION_FLAGS += -timeout 20m
test-iceberg: bin/dfd-server | bin/env/pyiceberg bin/env/seaweedfs bin/env/minio bin/env/trino
	bin/env/pyiceberg/bin/ruff check --no-cache integration/iceberg
	bin/env/pyiceberg/bin/mypy --strict --ignore-missing-imports --follow-imports skip --cache-dir /dev/null integration/iceberg
	TRINO_PREFIX=$(CURDIR)/bin/env/trino $(call integration-test,iceberg)
