.PHONY: test-console lint-console

# Drives Chromium, and leaves pictures of the pages in bin/screenshots.
test-console: bin/dfd-server sample
	@$(call need,chromium,chromium)
	mkdir -p bin/screenshots
	SAMPLE_DATA=$(CURDIR)/data/sample SCREENSHOTS=$(CURDIR)/bin/screenshots $(call integration-test,console)

# Checks the types and the style of the console's JavaScript and CSS. It needs npm.
lint-console: console/node_modules
	npm run --silent --prefix console lint

console/node_modules: console/package-lock.json
	npm ci --no-audit --no-fund --prefix console
	touch $@
