# Has each binary of "make dist" serve files to psql; that of another architecture under qemu.
.PHONY: test-dist
test-dist: dist
	@$(call need,qemu-aarch64-static,qemu-user-static)
	@$(call need,psql,postgresql-client)
	DIST=$(CURDIR)/dist $(call integration-test,dist)
