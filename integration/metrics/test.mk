# Has Prometheus's own linter read /metrics.
.PHONY: test-metrics
bin/env/prometheus: CONDA_PACKAGES := prometheus
test-metrics: bin/dfd-server | bin/env/prometheus
	$(call integration-test,metrics)
