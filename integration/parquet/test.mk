# pyarrow and Polars read what COPY writes, and dfd reads what they write.
.PHONY: test-parquet
bin/env/dataframes: CONDA_PACKAGES := pyarrow=25 polars=1.44 mypy ruff
test-parquet: bin/dfd-server | bin/env/dataframes
	bin/env/dataframes/bin/ruff check --no-cache integration/parquet
	bin/env/dataframes/bin/mypy --strict --ignore-missing-imports --cache-dir /dev/null integration/parquet
	$(call integration-test,parquet)
