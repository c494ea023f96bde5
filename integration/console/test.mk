.PHONY: test-console lint-console chromium

# Drives Chromium, and leaves pictures of the pages in bin/screenshots.
test-console: bin/dfd-server chromium
	go run ./internal/cmd/sample data/sample
	mkdir -p bin/screenshots
	SAMPLE_DATA=$(CURDIR)/data/sample SCREENSHOTS=$(CURDIR)/bin/screenshots $(call integration-test,console)

chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null || \
		{ apt-get update -q && apt-get install -qy --no-install-recommends chromium; } || \
		{ echo "install Chromium, and put it on PATH" >&2; exit 2; }

# Checks the types and the style of the console's JavaScript and CSS. It needs npm.
lint-console: console/node_modules
	npm run --silent --prefix console lint

console/node_modules: console/package-lock.json
	npm ci --no-audit --no-fund --prefix console
	touch $@
