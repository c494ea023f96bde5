.PHONY: test-console lint-console console-bundle

# Drives Chromium, and leaves pictures of the pages in bin/screenshots.
test-console: bin/dfd-server sample
	@$(call need,chromium,chromium)
	mkdir -p bin/screenshots
	SAMPLE_DATA=$(CURDIR)/data/sample SCREENSHOTS=$(CURDIR)/bin/screenshots $(call integration-test,console)

# Checks the types and the style of the console's JavaScript and CSS, and tests the modules that need no browser.
# It needs npm.
lint-console: console/node_modules
	npm run --silent --prefix console lint
	npm run --silent --prefix console test

# Builds console/static/lib, which is committed so that building the server needs only Go.
console-bundle: console/node_modules
	npm run --silent --prefix console bundle

console/node_modules: console/package-lock.json
	npm ci --no-audit --no-fund --prefix console
	touch $@
