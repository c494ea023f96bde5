# Vets the code for Windows and macOS.
.PHONY: test-platforms
test-platforms:
	$(call integration-test,platforms)
