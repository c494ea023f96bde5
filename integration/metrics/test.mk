# Has Prometheus's own linter read /metrics.
.PHONY: test-metrics
test-metrics: bin/dfd-server
	$(call integration-test,metrics)
