# Three nodes in network namespaces of their own, on links with a limited speed and 5 ms of
# delay. Making namespaces takes root. Debian supplies ip, tc and wirefilter.
.PHONY: test-network
test-network: INTEGRATION_FLAGS := -v $(if $(filter 0,$(shell id -u)),,-exec 'sudo -E')
test-network: bin/dfd-server
	command -v wirefilter >/dev/null && test -x /usr/sbin/tc || { $(AS_ROOT) apt-get update -q && \
		$(AS_ROOT) apt-get install -qy --no-install-recommends iproute2 vde-wirefilter; }
	$(call integration-test,network)
