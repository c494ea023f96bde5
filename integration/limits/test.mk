# Huge and absurd statements on a real node with 1 GB. It prints the time of each.
.PHONY: test-limits
test-limits: INTEGRATION_FLAGS := -v
test-limits: bin/dfd-server
	$(call integration-test,limits)
